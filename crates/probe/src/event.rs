//! What the probes tell of threads as it happens.

use ktoll_record::{Counters, Nanos};

use crate::Abi;
use crate::wire::{self, Header, SampleBody, ThreadBody, take};

/// One event, about one thread.
pub struct Event<'a> {
    /// Names the thread for the whole run.
    pub thread: u64,
    /// Names its process likewise.
    pub process: u64,
    /// Names its address space.
    pub image: u64,
    /// The process's id, unless it is outside this PID namespace.
    pub pid: Option<u32>,
    /// The thread's id, likewise.
    pub tid: Option<u32>,
    /// What happened.
    pub what: Happening<'a>,
}

/// What an event is.
pub enum Happening<'a> {
    /// Tracing of the thread began.
    Started(Reading),
    /// It became another program.
    Executed(Reading),
    /// It ended, or its tracing did. Its last calls may be in rows not yet drained.
    Ended(Reading),
    /// Its stack was sampled.
    Sampled(StackCopy<'a>),
}

/// A thread's name, and its totals so far.
#[derive(Clone, Copy)]
pub struct Reading(ThreadBody);

impl Reading {
    /// Its name.
    pub fn name(&self) -> &[u8] {
        wire::until_nul(&self.0.name)
    }

    /// When it was taken, by the monotonic clock.
    pub fn time(&self) -> Nanos {
        Nanos(self.0.time_ns as f64)
    }

    /// What was counted since `start`, and the time off the CPU. CPU time includes the probes'.
    pub fn since(&self, start: &Self) -> (Counters, Nanos) {
        let (now, then) = (&self.0, &start.0);
        let count = |at: usize| {
            (now.counts[at] != wire::UNKNOWN)
                .then(|| now.counts[at].saturating_sub(then.counts[at]))
        };
        let off_cpu = now.off_cpu_ns.saturating_sub(then.off_cpu_ns);
        let on_cpu = now.time_ns.saturating_sub(then.time_ns).saturating_sub(off_cpu);
        let counters = Counters {
            cpu_ns: Some(Nanos(on_cpu as f64)),
            run_queue_ns: count(0).map(|ns| Nanos(ns as f64)),
            voluntary_switches: count(1),
            involuntary_switches: count(2),
            migrations: count(3),
            minor_faults: count(4),
            major_faults: count(5),
            ..Counters::default()
        };
        (counters, Nanos(off_cpu as f64))
    }
}

/// A thread's state as a call returned.
pub struct StackCopy<'a> {
    /// The call.
    pub call: (Abi, u32),
    /// The instruction pointer, stack pointer, frame pointer and link register.
    pub registers: [u64; 4],
    /// The stack, from the stack pointer up.
    pub stack: &'a [u8],
    /// The CPU time in calls that the sample stands for.
    pub cpu_ns: u64,
    /// The waiting time that it stands for.
    pub wait_ns: u64,
}

impl<'a> Event<'a> {
    /// `None` for a record that is there only to wake the reader.
    pub(crate) fn parse(record: &'a [u8]) -> Option<Self> {
        let (Header { event, pid, tid, compat, thread, process, image }, body) = take(record)?;
        let reading = || take(body).map(|(body, _)| Reading(body));
        let what = match event {
            wire::STARTED => Happening::Started(reading()?),
            wire::EXECUTED => Happening::Executed(reading()?),
            wire::ENDED => Happening::Ended(reading()?),
            wire::SAMPLED => {
                let (SampleBody { registers, cpu_ns, wait_ns, number, length }, stack) =
                    take(body)?;
                let call = (Abi::of(compat != 0), number);
                let stack = stack.get(..length as usize)?;
                Happening::Sampled(StackCopy { call, registers, stack, cpu_ns, wait_ns })
            }
            _ => return None,
        };
        let [pid, tid] = [pid, tid].map(|id| (id != 0).then_some(id));
        Some(Self { thread, process, image, pid, tid, what })
    }
}
