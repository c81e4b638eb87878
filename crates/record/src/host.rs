//! Facts about the machine that a record belongs to.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Scaling, Scheduler, Speculation, Tracers};

/// The machine, as the process that made the record saw it. What could not be read is null.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Host {
    /// The host name.
    pub name: Option<String>,
    /// The processor.
    pub cpu: Cpu,
    /// How the logical CPUs are arranged.
    pub topology: Topology,
    /// Whether sibling hardware threads are online.
    pub smt: Option<bool>,
    /// The caches of the first allowed CPU, from the innermost out.
    pub caches: Option<Vec<Cache>>,
    /// The frequency governor, or `none` where the kernel does not scale the frequency.
    pub governor: Option<String>,
    /// The idle states of the first allowed CPU. Empty where there is no cpuidle driver.
    pub idle_states: Option<Vec<IdleState>>,
    /// The hypervisor: `none` on bare metal, and `unidentified` under one of unknown make.
    pub hypervisor: Option<String>,
    /// The kernel release.
    pub kernel: Option<String>,
    /// The distribution's name and version.
    pub distribution: Option<String>,
    /// The C library that ktoll ran with, such as `glibc 2.36`.
    pub libc: Option<String>,
    /// The kernel's report on each processor vulnerability.
    pub mitigations: Option<BTreeMap<String, String>>,
    /// The clocksource in use.
    pub clocksource: Option<String>,
    /// The kernel's timer ticks a second (`CONFIG_HZ`).
    pub hz: Option<u32>,
    /// The timer slack that ktoll started with.
    pub timer_slack_ns: Option<u64>,
    /// The seccomp state that ktoll ran under.
    pub seccomp: Option<Seccomp>,
    /// The active Linux security modules.
    pub lsms: Option<Vec<String>>,
    /// Whether kernel auditing is enabled.
    pub audit: Option<bool>,
    /// The tightest CPU quota of ktoll's cgroup and its ancestors.
    pub cgroup_cpu_limit: Option<CpuLimit>,
    /// What stands in for the kernel or the processor, such as `gvisor` or `qemu`, or `none`.
    pub emulator: Option<String>,
    /// The kernel's command-line options that bear on prices. One without a value is empty.
    pub boot_options: Option<BTreeMap<String, String>>,
    /// Whether the kernel keeps its page tables apart from those of programs.
    pub page_table_isolation: Option<bool>,
    /// The speculation controls that ktoll started with.
    pub speculation: Speculation,
    /// The clocksources that the kernel offers.
    pub available_clocksources: Option<Vec<String>>,
    /// The limits within which the governor works.
    pub scaling: Scaling,
    /// The scheduler and its tunables.
    pub scheduler: Scheduler,
    /// What was attached to system calls and context switches.
    pub tracers: Tracers,
}

/// A processor.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Cpu {
    /// The model name.
    pub model: Option<String>,
    /// The architecture, as `uname -m` gives it.
    pub arch: Option<String>,
    /// The clock rate that the kernel reports.
    pub mhz: Option<f64>,
}

/// How the logical CPUs are arranged.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Topology {
    /// Logical CPUs online.
    pub cpus: Option<usize>,
    /// Physical cores online.
    pub cores: Option<usize>,
    /// Sockets.
    pub sockets: Option<usize>,
    /// NUMA nodes.
    pub numa_nodes: Option<usize>,
    /// The CPUs that ktoll was allowed to run on.
    pub allowed_cpus: Option<Vec<usize>>,
}

/// One level of processor cache.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Cache {
    /// 1 for the innermost.
    pub level: u8,
    /// `data`, `instruction` or `unified`.
    pub kind: String,
    /// The size of one instance.
    pub bytes: Option<u64>,
    /// How many logical CPUs share that instance.
    pub shared_by: Option<usize>,
}

/// A state that an idle CPU may enter.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct IdleState {
    /// The driver's name for it, such as `C6`.
    pub name: String,
    /// How long the driver says it takes to leave.
    pub exit_latency_us: Option<u64>,
    /// Whether the kernel may use it.
    pub enabled: Option<bool>,
}

/// A process's seccomp state.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Seccomp {
    /// `off`, `strict` or `filter`.
    pub mode: String,
    /// How many filters are attached.
    pub filters: Option<u32>,
}

/// A cgroup's CPU quota.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CpuLimit {
    /// Whether there is a quota at all.
    pub limited: bool,
    /// The quota in whole CPUs, where there is one.
    pub cpus: Option<f64>,
}
