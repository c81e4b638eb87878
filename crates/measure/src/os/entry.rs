//! Observes whether a function enters the kernel.
//!
//! A throwaway child installs a seccomp filter that makes one system call fail, then runs the
//! function. Killing the child instead would leave a line in the audit log.

use std::collections::BTreeMap;

use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};

use super::child::Child;
use super::permits::Permits;

/// The note for a case whose path could not be observed.
pub const UNOBSERVED: &str =
    "whether it enters the kernel is unknown: seeing that needs the seccomp and prctl calls";

/// Whether `succeeds` makes the system call `number`. `None` if no filter can be installed.
pub fn makes_call(permits: Permits, number: i64, succeeds: impl Fn() -> bool) -> Option<bool> {
    const UNAFFECTED: i32 = 0;
    const DENIED: i32 = 1;
    const NO_FILTER: i32 = 2;

    let filter = deny(number)?;
    let body = || match seccompiler::apply_filter(&filter) {
        Ok(()) if succeeds() => UNAFFECTED,
        Ok(()) => DENIED,
        Err(_) => NO_FILTER,
    };
    match Child::fork(permits, body).ok()?.wait()?.code()? {
        UNAFFECTED => Some(false),
        DENIED => Some(true),
        _ => None,
    }
}

fn deny(number: i64) -> Option<BpfProgram> {
    let rules = BTreeMap::from([(number, Vec::new())]);
    let arch = std::env::consts::ARCH.try_into().ok()?;
    let denial = SeccompAction::Errno(libc::EPERM as u32);
    SeccompFilter::new(rules, SeccompAction::Allow, denial, arch).ok()?.try_into().ok()
}
