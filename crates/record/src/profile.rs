//! Records of kind `profile`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    Call, CallSite, Cgroup, Counters, Faults, Finding, Nanos, Notes, Program, Rates, RingOperation,
    RunQueue, Split, Stack, Stall, Subsystem, Timeline, Transition, Wakeups,
};

/// What a program paid to cross into the kernel.
///
/// Times are the program's own: the tracer's cost has been taken out.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Profile {
    /// `ebpf` or `ptrace`, or the other tool whose output this is.
    pub tracer: String,
    /// Events that a full map or buffer dropped.
    pub lost: Option<u64>,
    /// Whether times are estimates from this host's prices. Counts are always exact.
    pub estimated: bool,
    /// What was traced.
    pub target: Target,
    /// How long tracing lasted by the clock, the tracer's cost included.
    pub traced_ns: Option<Nanos>,
    /// An estimate of how long that would have taken untraced, with the CPUs to itself.
    pub run_ns: Option<Nanos>,
    /// The part of `run_ns` that the tracer timed, before the prices of untimed calls are added.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timed_run_ns: Option<Nanos>,
    /// The time that other programs took meanwhile of the CPUs that it could use.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub others_cpu_ns: Option<Nanos>,
    /// Where the threads' time went.
    pub split: Split,
    /// The host's prices and the tracer's cost, as used for this bill.
    pub rates: Rates,
    /// What the scheduler and the memory system did, over all threads.
    pub counters: Counters,
    /// The bill by system call, the most CPU time first.
    pub calls: Vec<Call>,
    /// The bill by process, the most CPU time in calls first.
    pub processes: Vec<Process>,
    /// A whole machine's bill by program, the most paid first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub programs: Vec<Program>,
    /// The same by cgroup.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub cgroups: Vec<Cgroup>,
    /// The bill by thread, the most CPU time in calls first.
    pub threads: Vec<Thread>,
    /// The bill by file, in the same order.
    pub files: Vec<File>,
    /// The page faults of user code by program, kind and mapping, the most CPU time first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub faults: Vec<Faults>,
    /// The operations that were submitted to io_uring, the most frequent first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ring_operations: Vec<RingOperation>,
    /// What the kernel was doing, from samples of its stack, the most time first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub subsystems: Vec<Subsystem>,
    /// Whether the tracer sampled stacks.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub sampled_stacks: bool,
    /// Where the costly calls came from.
    pub stacks: Vec<Stack>,
    /// The same for the kernel's time outside calls. Their `call` is `[page fault]`, `[exit]` or
    /// `[interrupt]`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub other_stacks: Vec<Stack>,
    /// Under ptrace, where the first call of each name came from, or with `counted_sites` all.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sites: Vec<CallSite>,
    /// Whether every call was traced to its site, as `--count-sites` asks.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub counted_sites: bool,
    /// The longest waits that were not idle, the longest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub stalls: Vec<Stall>,
    /// How many stalls there were, listed or not. Null if the tracer did not look for any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stall_count: Option<u64>,
    /// How long threads waited for a CPU, and why.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run_queue: Option<RunQueue>,
    /// Who woke whom, the most frequent first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub wakeups: Vec<Wakeups>,
    /// The figures over time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeline: Option<Timeline>,
    /// What is worth fixing, the largest saving first. For a command, `noisy-neighbour` comes last.
    pub findings: Vec<Finding>,
    /// Why figures are missing or partial, and what would supply them.
    #[serde(flatten)]
    pub notes: Notes,
}

impl Profile {
    /// The bill of one system call.
    pub fn call(&self, name: &str) -> Option<&Call> {
        self.calls.iter().find(|call| call.name == name)
    }

    /// The stacks of calls, then those of page faults, exits and interrupts.
    pub fn all_stacks(&self) -> impl Iterator<Item = &Stack> + Clone {
        self.stacks.iter().chain(&self.other_stacks)
    }
}

/// What was traced: a command, a process, a cgroup or the whole machine.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Target {
    /// The command that ktoll started.
    pub command: Option<Vec<String>>,
    /// The process that ktoll started or attached to.
    pub pid: Option<u32>,
    /// Whether ktoll also attached to the descendants that the process had already.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub children: bool,
    /// How many such descendants it left out, because it was not asked to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub untraced_children: Option<u64>,
    /// The cgroup that ktoll followed.
    pub cgroup: Option<String>,
    /// Whether ktoll followed every process of its PID namespace.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub all: bool,
    /// The command's exit code, if it exited.
    pub exit_code: Option<i32>,
    /// The signal that killed the command, if one did.
    pub signal: Option<i32>,
    /// How many CPUs it could use, by affinity and quota.
    pub cpus: Option<f64>,
}

impl Target {
    /// Whether it was running already, so that the user and not its work set the profile's length.
    pub fn is_attached(&self) -> bool {
        self.command.is_none() && (self.pid.is_some() || self.cgroup.is_some() || self.all)
    }
}

/// One process, or the many small ones of one name.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Process {
    /// Its id in ktoll's PID namespace. Null where the entry stands for several.
    pub pid: Option<u32>,
    /// The name of the last program that it ran.
    pub name: String,
    /// How many processes the entry stands for.
    pub instances: u64,
    /// How many threads they had in all.
    pub threads: u64,
    /// What the program is written in, such as `c`, `go`, `python` or `shell`.
    pub language: Option<String>,
    /// Whether `ktoll run` can preload its shim: not into a static, setuid or 32-bit program.
    pub preloadable: Option<bool>,
    /// Sums over its threads.
    pub counters: Counters,
    /// Its system calls.
    pub calls: Vec<Call>,
    /// Which call followed which, the most frequent first. Rare ones are left out.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub transitions: Vec<Transition>,
}

impl Process {
    /// Whether its native stacks show an interpreter or a virtual machine, and not the program.
    pub fn is_interpreted(&self) -> bool {
        const INTERPRETED: &[&str] =
            &["python", "perl", "shell", "ruby", "php", "node", "java", "lua", "awk"];
        self.language.as_deref().is_some_and(|language| INTERPRETED.contains(&language))
    }
}

/// One thread, or the many small ones of one name.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Thread {
    /// Its id. Null where the entry stands for several.
    pub tid: Option<u32>,
    /// Its process, if the entry has only one.
    pub pid: Option<u32>,
    /// Its name.
    pub name: String,
    /// How many threads the entry stands for.
    pub instances: u64,
    /// What the kernel counted for it.
    pub counters: Counters,
    /// Its system calls.
    pub calls: Vec<Call>,
}

/// What calls were made on: a descriptor's file, or a path as the program spelled it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct File {
    /// The path, or a description in brackets. Bytes that are not UTF-8 are written as `\xNN`.
    pub name: String,
    /// What sort of file it is.
    pub kind: FileKind,
    /// The system calls made on it.
    pub calls: Vec<Call>,
}

/// The sorts of file that need different advice.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
pub enum FileKind {
    /// A regular file.
    Regular,
    /// An open directory.
    Directory,
    /// Pipes and FIFOs.
    Pipe,
    /// TCP sockets.
    Tcp,
    /// UDP sockets.
    Udp,
    /// Unix and other sockets.
    Socket,
    /// A terminal or another device.
    Device,
    /// A path that was looked up, whether or not it exists.
    Path,
    /// The files that were too many to list one by one.
    Many,
    /// Anything else, such as an eventfd.
    #[default]
    #[serde(other)]
    Other,
}
