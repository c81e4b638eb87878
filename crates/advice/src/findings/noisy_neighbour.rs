//! Another program that takes the CPU which the profiled one is waiting for.

use ktoll_record::{Nanos, Occupant, Party, SavingOf};

use super::bill::Bill;
use super::selection::{heaviest, known};
use super::waste::Waste;

/// Any host runs other things now and then. They matter when they keep threads waiting for this
/// long in all, for this share of the run, and for this share of the time that those threads ran.
const MIN_DELAY_NS: f64 = 200e6;
const MIN_SHARE_OF_RUN: f64 = 0.1;
const MIN_SHARE_OF_CPU: f64 = 0.25;

const FIX: &str = "Give this program CPUs of its own, with taskset or a cpuset. Or, if the other \
    work can wait, lower its priority with renice or its cgroup's cpu.weight.";
const UNSEEN_FIX: &str = "Look for the other programs with top, or profile again as root to have \
    them named. Then give this program CPUs of its own, with taskset or a cpuset.";

pub fn find<'a>(bill: &Bill<'a>) -> Option<Waste<'a>> {
    let profile = bill.profile;
    let parts = profile.split.waiting_parts?;
    let (run_ns, runnable_ns) = (known(profile.traced_ns), known(parts.runnable_ns));
    let occupants = profile.run_queue.iter().flat_map(|queue| &queue.occupants);
    let is_neighbour = |it: &&Occupant| {
        !it.party.traced && ![Party::IDLE, Party::TRACER].contains(&it.party.thread.as_str())
    };
    let neighbours = Vec::from_iter(occupants.filter(is_neighbour));
    let threads: u64 = profile.processes.iter().map(|it| it.threads).fold(0, u64::saturating_add);
    // Without occupants, only a lone thread's delay is sure to be another program's doing.
    let delay_ns = match parts.estimated && threads == 1 {
        true => runnable_ns,
        false => neighbours.iter().map(|it| known(Some(it.ns))).sum(),
    };
    let least = (MIN_SHARE_OF_RUN * run_ns).max(MIN_SHARE_OF_CPU * bill.cpu_ns());
    if run_ns == 0.0 || delay_ns < least.max(MIN_DELAY_NS) {
        return None;
    }
    let main = heaviest(&neighbours, |it| it.ns.0);
    let who = match main.map(|it| (it.party.process.as_ref().unwrap_or(&it.party.thread), it.ns)) {
        Some((name, ns)) if ns.0 >= 0.8 * delay_ns => name.clone(),
        Some((name, _)) => format!("{name} and other programs"),
        None => "Other programs".to_owned(),
    };
    let longest = profile.run_queue.as_ref().and_then(|queue| queue.delay);
    let longest = longest.map(|it| format!(", up to {} at a time", it.max_ns)).unwrap_or_default();
    Some(Waste {
        evidence: format!("{who} kept threads from a CPU for {}{longest}", Nanos(delay_ns)),
        fix: if main.is_some() { FIX } else { UNSEEN_FIX },
        saving_of: Some(SavingOf::Latency),
        // Threads that were ready side by side were delayed side by side.
        waiting_ns: delay_ns / ((bill.cpu_ns() + runnable_ns) / run_ns).max(1.0),
        harms_latency: true,
        is_the_hosts: true,
        keeps_user_code: true,
        ..Waste::default()
    })
}
