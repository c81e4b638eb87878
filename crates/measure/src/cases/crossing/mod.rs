//! The way into the kernel and the way out, between stamps in user space and in eBPF probes.

mod split;
mod stamps;

use std::time::Duration;

pub use split::complete;
pub use stamps::Spans;

use self::stamps::Stamps;
use crate::case::{Case, Per};

const ENTRY: &str = "syscall.entry";
const EXIT: &str = "syscall.exit";

pub fn cases() -> Vec<Case> {
    // Each runs apart: the probes slow every call on the host, and one set would time another.
    let case = |name, about| {
        Case::new(name, Per::Call, about, Stamps::attach).experiment(Duration::from_millis(600))
    };
    vec![
        case(ENTRY, "The way into the kernel, from eBPF timestamps less their own cost"),
        case(EXIT, "The way back out of it, likewise"),
    ]
}
