//! Why eBPF cannot be used.

use std::error::Error;
use std::io;

use rustix::thread::{CapabilitySet, capabilities};

pub(crate) const BTF: &str = "/sys/kernel/btf/vmlinux";
const LOCKDOWN: &str = "/sys/kernel/security/lockdown";
/// A verifier's log can run to megabytes, and ends with the reason.
const MAX_LOG_LINES: usize = 4;
/// The starts of the lines that the verifier prints after its reason.
const STATISTICS: [&str; 3] = ["verification time ", "stack depth ", "processed "];

/// A cause and its remedy.
#[derive(Debug, thiserror::Error)]
#[error("{cause}. {remedy}")]
#[non_exhaustive]
pub struct ProbeError {
    /// What stands in the way.
    pub cause: String,
    /// What to do about it.
    pub remedy: &'static str,
}

/// Whether this process has what eBPF tracing needs, as far as that shows without loading anything.
pub fn check_requirements() -> Result<(), ProbeError> {
    let held = capabilities(None).map_or(CapabilitySet::empty(), |sets| sets.effective);
    let enough = [CapabilitySet::SYS_ADMIN, CapabilitySet::BPF | CapabilitySet::PERFMON];
    if !enough.into_iter().any(|needed| held.contains(needed)) {
        return Err(ProbeError {
            cause: "eBPF needs privileges".into(),
            remedy: "Run ktoll as root, or give it CAP_BPF and CAP_PERFMON",
        });
    }
    if std::fs::read_to_string(LOCKDOWN).is_ok_and(|modes| modes.contains("[confidentiality]")) {
        return Err(ProbeError {
            cause: "the kernel is locked down in confidentiality mode, which keeps eBPF from \
                    reading its memory"
                .into(),
            remedy: "Boot with lockdown=integrity, which allows tracing",
        });
    }
    std::fs::metadata(BTF).map(drop).map_err(|error| ProbeError {
        cause: format!("eBPF needs {BTF}: {error}"),
        remedy: "Mount /sys, or boot a kernel built with CONFIG_DEBUG_INFO_BTF",
    })
}

/// For `map_err`: says which action failed, and picks a remedy by the error number.
pub(crate) fn failed<E: Error + 'static>(action: &str) -> impl FnOnce(E) -> ProbeError {
    move |error| {
        let chain = || std::iter::successors(Some(&error as &dyn Error), |&error| error.source());
        let errno = chain().find_map(|error| error.downcast_ref::<io::Error>()?.raw_os_error());
        // Some of aya's errors quote their source.
        let text = chain().map(|error| error.to_string()).fold(String::new(), |text, next| {
            if text.ends_with(&next) { text } else { format!("{text}: {next}") }
        });
        let text = text.trim_start_matches(": ");
        let is_statistic = |line: &str| STATISTICS.iter().any(|start| line.starts_with(start));
        let lines: Vec<_> = text.lines().filter(|line| !is_statistic(line)).collect();
        let detail = lines[lines.len().saturating_sub(MAX_LOG_LINES)..].join(" ");
        let remedy = match errno {
            Some(libc::EPERM | libc::ENOSYS) => {
                "Run ktoll as the host's root, outside any sandbox that denies the bpf call. On \
                 Linux 5.10, another user also needs `ulimit -l unlimited`"
            }
            Some(libc::EMFILE | libc::ENFILE) => "Raise the limit on open files (ulimit -n)",
            Some(libc::ENOMEM) => "Allow ktoll 100 MiB of memory",
            // Where securityfs is not mounted, lockdown shows only as a refused program.
            _ => {
                "Use Linux 5.10 or later, with system-call tracepoints and without \
                 lockdown=confidentiality"
            }
        };
        ProbeError { cause: format!("cannot {action}: {detail}"), remedy }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_quotes_the_reason_from_the_verifiers_log() {
        let log = "0: one\n1: two\n2: three\n3: four\nR1 is wrong\nverification time 6 usec\n\
            stack depth 8\nprocessed 4 insns\n: Permission denied";
        let cause = failed("load")(io::Error::other(log)).cause;
        assert_eq!(cause, "cannot load: 2: three 3: four R1 is wrong : Permission denied");
    }
}
