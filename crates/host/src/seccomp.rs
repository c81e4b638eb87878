//! The seccomp state, read from `/proc` because asking with `prctl` can be fatal.

use ktoll_record::Seccomp;

use crate::root::{Root, field};

const OFF: &str = "off";

pub(crate) fn state(root: &Root) -> Option<Seccomp> {
    // A filter can bind one thread alone, and `self` describes the main thread.
    let status = root.text("proc/thread-self/status").or_else(|| root.text("proc/self/status"))?;
    let mode = match field(&status, "Seccomp", ':')? {
        "0" => OFF,
        "1" => "strict",
        "2" => "filter",
        _ => return None,
    };
    let filters = field(&status, "Seccomp_filters", ':').and_then(|count| count.parse().ok());
    Some(Seccomp { mode: mode.to_owned(), filters })
}

pub(crate) fn restricts(root: &Root) -> Option<bool> {
    state(root).map(|seccomp| seccomp.mode != OFF)
}
