//! Facts and counters of the Linux machine that ktoll runs on.
//!
//! Nothing here needs root or starts a task. A seccomp filter may kill on any call, so the readers
//! keep to files, `uname` and `sched_getaffinity` unless the kernel says that there is no filter.

mod activity;
mod affinity;
mod arch;
mod audit;
mod boot;
mod cgroup;
mod conditions;
mod cpu_set;
mod cpu_times;
mod emulator;
mod hypervisor;
mod lsm;
mod power;
mod processor;
mod processor_counter;
mod root;
mod scheduler;
mod seccomp;
mod software;
mod speculation;
mod task_state;
#[cfg(test)]
mod tests;
mod timers;
mod topology;
mod tracers;

use std::collections::BTreeMap;

use ktoll_record::Host;

pub use activity::{ActivitySampler, NoCountersError};
pub use affinity::pin_to;
pub use cgroup::{CpuCgroup, Throttling};
pub use conditions::{Conditions, Remedies, Snapshot};
pub use cpu_set::{CpuSet, ParseCpuSetError};
pub use cpu_times::CpuTimes;
pub use processor_counter::{Count, Counted, ProcessorCounter};
use root::Root;
pub use topology::CpuPlace;

/// Describes this machine as this process sees it. What cannot be read is `None`.
///
/// Call it before changing the affinity or the timer slack, as it reports their current values.
pub fn facts() -> Host {
    facts_of(&Root::live())
}

/// The online CPUs that this process's main thread may run on now.
pub fn allowed_cpus() -> Option<CpuSet> {
    affinity::allowed(&Root::live())
}

/// The core and socket of a logical CPU, or `None` if sysfs does not show it.
pub fn cpu_place(cpu: usize) -> Option<CpuPlace> {
    topology::place(&Root::live(), cpu)
}

/// The CPUs that share the outermost cache of a logical CPU, or `None` if sysfs does not show it.
pub fn cpus_sharing_cache(cpu: usize) -> Option<CpuSet> {
    topology::sharing_last_cache(&Root::live(), cpu)
}

/// How each online CPU has spent its time since boot, in steps of 10 ms.
pub fn cpu_times() -> Option<BTreeMap<usize, CpuTimes>> {
    cpu_times::read(&Root::live())
}

/// The throttling so far of this process's cgroup and its visible ancestors. Zero without a quota.
pub fn throttling() -> Option<Throttling> {
    cgroup::throttling(&Root::live())
}

/// The longest that a sandbox which has just started may still need to set up its vDSO's clock.
pub fn start_up_left() -> Option<std::time::Duration> {
    emulator::start_up_left(&Root::live())
}

/// Whether seccomp restricts the calling thread, or `None` if `/proc` does not say.
pub fn under_seccomp() -> Option<bool> {
    seccomp::restricts(&Root::live())
}

/// Whether a thread of this process runs, or waits for a CPU, a disk or a lock in the kernel.
pub fn is_busy(pid: u32) -> Option<bool> {
    task_state::is_busy(&Root::live(), pid)
}

fn facts_of(root: &Root) -> Host {
    let allowed = affinity::allowed(root);
    let first_cpu = allowed.as_ref().and_then(|cpus| cpus.iter().next()).unwrap_or(0);
    let cpu_info = processor::CpuInfo::read(root, first_cpu);
    let topology = topology::read(root, allowed.as_ref());
    let kernel = software::kernel(root);
    Host {
        name: software::host_name(root),
        cpu: processor::describe(root, &cpu_info, first_cpu),
        smt: topology::smt(root, &topology),
        topology,
        caches: topology::caches(root, first_cpu),
        governor: power::governor(root, first_cpu),
        idle_states: power::idle_states(root, first_cpu),
        hypervisor: hypervisor::name(root, &cpu_info),
        hz: timers::hz(root, kernel.as_deref()),
        scheduler: scheduler::describe(root, kernel.as_deref()),
        kernel,
        distribution: software::distribution(root),
        libc: software::libc(root),
        mitigations: processor::mitigations(root),
        clocksource: timers::clocksource(root),
        timer_slack_ns: timers::slack_ns(root),
        seccomp: seccomp::state(root),
        lsms: lsm::active(root),
        audit: audit::enabled(root),
        cgroup_cpu_limit: cgroup::cpu_limit(root),
        emulator: emulator::name(root, &cpu_info),
        boot_options: boot::options(root),
        page_table_isolation: speculation::page_table_isolation(root, &cpu_info),
        speculation: speculation::controls(root),
        available_clocksources: timers::available_clocksources(root),
        scaling: power::scaling(root, first_cpu),
        tracers: tracers::attached(root),
    }
}
