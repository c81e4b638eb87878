//! Which of the runner's optional system calls a sandbox allows.

use ktoll_host::CpuSet;

use super::child::Child;
use super::usage::Usage;

/// The calls that the runner can do without. Each is tried in a child, as a filter may kill.
#[derive(Clone, Copy, Debug, Default)]
pub struct Permits {
    pub fork: bool,
    pub prctl: bool,
    pub affinity: bool,
    pub usage: bool,
}

impl Permits {
    /// Where no child can be started nothing is permitted, so that cases change no state.
    pub fn probe(cpus: &CpuSet) -> Self {
        let prctl = || rustix::process::set_parent_process_death_signal(None).is_ok();
        let affinity = || ktoll_host::pin_to(cpus).is_ok();
        let usage = || Usage::of_this_thread().is_ok();
        if works(|| prctl() && affinity() && usage()) {
            return Self { fork: true, prctl: true, affinity: true, usage: true };
        }
        Self {
            fork: works(|| true),
            prctl: works(prctl),
            affinity: works(affinity),
            usage: works(usage),
        }
    }
}

fn works(calls: impl FnOnce() -> bool) -> bool {
    let child = Child::fork(Permits::default(), || i32::from(!calls()));
    child.is_ok_and(|mut child| child.wait().is_some_and(|status| status.success()))
}
