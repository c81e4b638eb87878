//! Waking a virtual CPU that has halted, which takes a trip through the hypervisor.

use super::survey::Survey;
use super::verdict::{ABSENT, UNKNOWN, Verdict, likely, needs_an_idle_host};

/// Without the experiment, a hand-off across cores is suspect at this many times one on one CPU.
const SUSPECT: f64 = 3.0;

pub fn judge(survey: &Survey) -> Verdict {
    match survey.is_virtual() {
        None => return UNKNOWN,
        Some(true) if survey.host.topology.cpus != Some(1) => {}
        Some(_) => return ABSENT,
    }
    if survey.was_busy() {
        return needs_an_idle_host();
    }
    let found = |evidence: String| {
        likely(
            evidence,
            "Keep threads that wake each other on one CPU, or let idle CPUs poll: load \
             cpuidle-haltpoll, or boot with idle=poll.",
            "A polling CPU uses the host's time and power while it does nothing.",
        )
    };
    if let Some((idle, awake)) = survey.idle_and_awake() {
        return match idle.above(awake) {
            // The hypervisor polls for a while before it lets a CPU sleep.
            None => Verdict::RuledOut(Some("after brief pauses".into())),
            cost => found(format!(
                "An idle virtual CPU halts, and the hypervisor must restart it. Waking a task \
                 there took {}, against {} on a CPU that was kept awake.",
                idle.ns, awake.ns
            ))
            .costing(cost, "wake-up"),
        };
    }
    match survey.hand_off("other-core").zip(survey.hand_off("same-cpu")) {
        None => UNKNOWN,
        Some((far, near)) if far.ns / near.ns < SUSPECT => ABSENT,
        Some((far, near)) => found(format!(
            "An idle virtual CPU halts, and the hypervisor must restart it. Waking a task on \
             another one took {}, against {} on the same one.",
            far.ns, near.ns
        )),
    }
}
