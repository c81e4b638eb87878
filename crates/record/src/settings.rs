//! A host's settings that add to its prices.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The speculation controls of the process that made the record, in the kernel's words.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Speculation {
    /// Speculative store bypass, such as `thread vulnerable` or `thread force mitigated`.
    pub store_bypass: Option<String>,
    /// Indirect branch speculation, such as `conditional enabled` or `always disabled`.
    pub indirect_branch: Option<String>,
}

/// The scheduler of ordinary tasks.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Scheduler {
    /// `cfs` or `eevdf`.
    pub algorithm: Option<String>,
    /// The name of the eBPF scheduler that replaces it (sched_ext), if one is loaded.
    pub extension: Option<String>,
    /// The tunables that could be read, each by the path of its file.
    pub tunables: BTreeMap<String, u64>,
}

/// What watches system calls and context switches.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Tracers {
    /// Whether ktoll ran under ptrace, as it does under strace or a debugger.
    pub ptrace: Option<bool>,
    /// The ftrace tracer, unless it is `nop`, and the enabled events on calls and switches.
    pub ftrace: Option<Vec<String>>,
    /// The tracepoints on calls and switches that eBPF programs are linked to.
    pub ebpf: Option<Vec<String>>,
}

/// The frequency scaling of the first allowed CPU.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Scaling {
    /// The driver, such as `intel_pstate`.
    pub driver: Option<String>,
    /// The lowest rate that the governor may choose.
    pub min_mhz: Option<u32>,
    /// The highest rate that the governor may choose.
    pub max_mhz: Option<u32>,
    /// The highest rate that the processor has.
    pub hardware_max_mhz: Option<u32>,
}
