//! Keeps tasks that wake each other, or share memory, on CPUs that are close together.

use ktoll_host::CpuSet;

use super::{Knob, Proposal, Setting, require};
use crate::change::Change;
use crate::evidence::Evidence;
use crate::machine::Machine;

pub const ONE_CPU: Setting = Setting {
    name: "one-cpu",
    about: "Runs on one CPU",
    knob: Knob::Cpus,
    propose: |evidence, machine| {
        confine(evidence, machine, machine.allowed.iter().last().into_iter().collect())
    },
};

pub const SIBLINGS: Setting = Setting {
    name: "siblings",
    about: "Runs on the hardware threads of one core",
    knob: Knob::Cpus,
    propose: |evidence, machine| {
        require(machine.core.len() > 1, "no two of its CPUs share a core")?;
        confine(evidence, machine, machine.core.clone())
    },
};

pub const ONE_CACHE: Setting = Setting {
    name: "one-cache",
    about: "Runs on the CPUs that share one last-level cache",
    knob: Knob::Cpus,
    propose: |evidence, machine| confine(evidence, machine, machine.cache.clone()),
};

pub const ONE_SOCKET: Setting = Setting {
    name: "one-socket",
    about: "Runs on the CPUs of one socket",
    knob: Knob::Cpus,
    propose: |evidence, machine| confine(evidence, machine, machine.socket.clone()),
};

/// Threads that spin, or fight over a cache line, keep CPUs busy without a switch.
const PARALLEL: f64 = 1.2;
/// With more user code than this for each CPU that is left, the trial would be slow and hopeless.
const MAX_SQUEEZE: f64 = 4.0;

const CAVEAT: &str = "The command can then use no other CPU, however its work grows. Give each \
                      copy that runs at the same time CPUs of its own.";

fn confine(evidence: &Evidence, machine: &Machine, cpus: CpuSet) -> Proposal {
    require(!cpus.is_empty(), "the kernel does not say which CPUs those are")?;
    require(cpus != machine.allowed, "it is confined to those CPUs already")?;
    let busy = evidence.busy_cpus();
    let parallel = format!("user code that keeps {busy:.1} CPUs busy");
    require(busy <= MAX_SQUEEZE * cpus.len() as f64, &format!("it has {parallel}"))?;
    let reason =
        evidence.switches().or_else(|why| if busy > PARALLEL { Ok(parallel) } else { Err(why) })?;
    Ok((reason, Change::cpus(cpus).caveat(CAVEAT)))
}
