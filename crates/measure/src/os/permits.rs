//! Which of the runner's optional system calls a sandbox allows.

use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::time::Duration;

use ktoll_host::CpuSet;

use super::child::Child;
use super::usage::Usage;
use crate::experiment::{ALLOW_THE_CALL, Unavailable};

/// The calls that the runner can do without. Each is tried in a child, as a filter may kill.
#[derive(Clone, Copy, Debug, Default)]
pub struct Permits {
    /// Whether a case can have a process of its own: start it, talk to it and end it.
    pub workers: bool,
    pub prctl: bool,
    pub affinity: bool,
    pub usage: bool,
}

impl Permits {
    /// Without workers nothing that changes state is permitted, as it would change the caller's.
    pub fn probe(cpus: &CpuSet) -> Self {
        let workers = || worker_calls().is_ok();
        let prctl = || rustix::process::set_parent_process_death_signal(None).is_ok();
        let affinity = || ktoll_host::pin_to(cpus).is_ok();
        let usage = || Usage::of_this_thread().is_ok();
        if works(|| workers() && prctl() && affinity() && usage()) {
            return Self { workers: true, prctl: true, affinity: true, usage: true };
        }
        let workers = works(workers);
        Self {
            workers,
            prctl: workers && works(prctl),
            affinity: workers && works(affinity),
            usage: works(usage),
        }
    }

    /// Why a case that needs `call` cannot run, and the `consequence` of lacking it.
    pub fn denial(self, call: &str, consequence: &str) -> Unavailable {
        if self.workers {
            Unavailable::new(format!("{call} is denied, so {consequence}"), ALLOW_THE_CALL)
        } else {
            no_workers()
        }
    }
}

pub fn no_workers() -> Unavailable {
    Unavailable::new(
        "it needs a process of its own, and none could be started",
        "raise the limit on processes, or allow clone, wait4, kill and the Unix socket calls",
    )
}

/// The calls by which the runner and a worker talk, and a `kill` that sends no signal.
fn worker_calls() -> io::Result<()> {
    let (mut near, mut far) = UnixStream::pair()?;
    near.set_read_timeout(Some(Duration::from_secs(1)))?;
    far.write_all(&[0])?;
    near.read_exact(&mut [0])?;
    near.shutdown(Shutdown::Write)?;
    Ok(rustix::process::test_kill_current_process_group()?)
}

/// Whether `calls` return true in a child.
pub fn works(calls: impl FnOnce() -> bool) -> bool {
    let child = Child::fork(Permits::default(), || i32::from(!calls()));
    child.is_ok_and(|mut child| child.wait().is_some_and(|status| status.success()))
}
