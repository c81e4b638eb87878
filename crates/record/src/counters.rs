//! What the kernel and the tracer counted for a thread.

use std::ops::{Add, AddAssign};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Nanos;

/// Counts of one thread, or sums over several.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Counters {
    /// Time on a CPU, in and out of system calls.
    pub cpu_ns: Option<Nanos>,
    /// The part of that which was outside calls, and so needs no price.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outside_calls_ns: Option<Nanos>,
    /// The part of `outside_calls_ns` in page faults.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub faults_ns: Option<Nanos>,
    /// Whether `faults_ns` comes from their count and price, because the tracer did not time them.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub faults_estimated: bool,
    /// The most of `outside_calls_ns` that can be user code, by the kernel's clock ticks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_user_ns: Option<Nanos>,
    /// The most of it that can be in the kernel, by those ticks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_system_ns: Option<Nanos>,
    /// The part of `outside_calls_ns` in exiting, if the tracer timed it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exits_ns: Option<Nanos>,
    /// The part of `outside_calls_ns` in interrupts and softirqs, if the tracer timed them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub interrupts_ns: Option<Nanos>,
    /// The interrupts and softirqs that ran during calls. The calls' own times include them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub interrupts_in_calls_ns: Option<Nanos>,
    /// Time spent ready to run, waiting for a CPU.
    pub run_queue_ns: Option<Nanos>,
    /// Switches made by blocking.
    pub voluntary_switches: Option<u64>,
    /// Switches made by preemption or yielding.
    pub involuntary_switches: Option<u64>,
    /// Moves to another CPU.
    pub migrations: Option<u64>,
    /// Page faults served from memory.
    pub minor_faults: Option<u64>,
    /// Page faults that needed I/O.
    pub major_faults: Option<u64>,
    /// Instructions retired, where the host has counters.
    pub instructions: Option<u64>,
    /// Processor cycles, where the host has counters.
    pub cycles: Option<u64>,
}

impl Counters {
    /// The minor and the major faults, as far as they are known.
    pub fn page_faults(&self) -> u64 {
        self.minor_faults.unwrap_or(0).saturating_add(self.major_faults.unwrap_or(0))
    }
}

/// Adds what is known: a figure stays unknown only if it is unknown on both sides.
impl AddAssign<&Self> for Counters {
    fn add_assign(&mut self, other: &Self) {
        fn add<T: Add<Output = T> + Copy>(sum: &mut Option<T>, more: Option<T>) {
            *sum = sum.zip(more).map(|(sum, more)| sum + more).or(*sum).or(more);
        }
        add(&mut self.cpu_ns, other.cpu_ns);
        add(&mut self.outside_calls_ns, other.outside_calls_ns);
        add(&mut self.faults_ns, other.faults_ns);
        self.faults_estimated = self.faults_estimated || other.faults_estimated;
        add(&mut self.max_user_ns, other.max_user_ns);
        add(&mut self.max_system_ns, other.max_system_ns);
        add(&mut self.exits_ns, other.exits_ns);
        add(&mut self.interrupts_ns, other.interrupts_ns);
        add(&mut self.interrupts_in_calls_ns, other.interrupts_in_calls_ns);
        add(&mut self.run_queue_ns, other.run_queue_ns);
        add(&mut self.voluntary_switches, other.voluntary_switches);
        add(&mut self.involuntary_switches, other.involuntary_switches);
        add(&mut self.migrations, other.migrations);
        add(&mut self.minor_faults, other.minor_faults);
        add(&mut self.major_faults, other.major_faults);
        add(&mut self.instructions, other.instructions);
        add(&mut self.cycles, other.cycles);
    }
}
