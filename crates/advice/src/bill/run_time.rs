//! How long the run would have taken untraced, with the CPUs to itself.

use ktoll_record::{Nanos, Party, Profile};

use super::calls::cpu_time;

/// The scheduler's slices last 0.7 ms or more. Threads that switch far more often than that are
/// handing work to each other.
const HAND_OFF: Nanos = Nanos(200e3);

pub fn estimate(profile: &Profile) -> Option<Nanos> {
    let timed = profile.timed_run_ns?;
    let run = if profile.estimated {
        timed + untimed_calls(profile, timed)?
    } else {
        timed - [delay_by_others(profile), delay_by_tracer(profile)].into_iter().flatten().sum()
    };
    // No run is shorter than its work on all its CPUs. ptrace's clock lets all threads run at once.
    let on_all_cpus = || {
        let shared = profile.counters.cpu_ns? / profile.target.cpus?;
        Some(shared.0.min(if profile.estimated { profile.traced_ns? } else { timed }.0))
    };
    Some(Nanos(run.0.max(on_all_cpus().unwrap_or_default())))
}

/// What the calls that were priced add to the run. They are taken to overlap as the timed work did.
fn untimed_calls(profile: &Profile, timed_run: Nanos) -> Option<Nanos> {
    let uses = profile.calls.iter().flat_map(|call| &call.uses);
    let timed: Nanos = uses.map(|usage| usage.timed_cpu_ns).sum();
    let timed_work = timed + profile.counters.outside_calls_ns.unwrap_or_default();
    let overlap = (timed_work / timed_run).min(profile.target.cpus.unwrap_or(1.0)).max(1.0);
    Some((cpu_time(&profile.calls)? - timed) / overlap)
}

/// How much longer the run took because its threads queued behind other programs.
fn delay_by_others(profile: &Profile) -> Option<Nanos> {
    // The user sets the length of an attached profile, whatever the threads wait for.
    let traced = profile.traced_ns.filter(|time| time.0 > 0.0 && !profile.target.is_attached())?;
    let counters = &profile.counters;
    let probes = (traced - profile.timed_run_ns?).0.max(0.0);
    let (cpu, queued) = (counters.cpu_ns?.0 + probes, counters.run_queue_ns?.0);
    let switches = [counters.voluntary_switches?, counters.involuntary_switches?];
    let hands_off = cpu < HAND_OFF.0 * switches.iter().map(|&count| count as f64).sum::<f64>();
    // Beyond the length of the run, several of the threads were ready at once.
    let behind_each_other = if hands_off { (cpu + queued - traced.0).max(0.0) } else { 0.0 };
    let lost = (queued - behind_each_other - behind_tracer(profile).0)
        .min(profile.others_cpu_ns?.0)
        .max(0.0);
    let side_by_side = ((cpu + queued) / traced.0).min(profile.target.cpus?).max(1.0);
    Some(Nanos(lost / side_by_side))
}

/// How much longer the run took because its threads queued behind ktoll's, as they do on one CPU.
fn delay_by_tracer(profile: &Profile) -> Option<Nanos> {
    let traced = profile.traced_ns.filter(|time| time.0 > 0.0 && !profile.target.is_attached())?;
    // Threads that were ready at once each counted the same delay.
    let ready = (profile.counters.cpu_ns? + profile.counters.run_queue_ns?) / traced;
    Some(behind_tracer(profile) / ready.max(1.0))
}

fn behind_tracer(profile: &Profile) -> Nanos {
    let occupants = profile.run_queue.iter().flat_map(|queue| &queue.occupants);
    occupants.filter(|it| it.party.thread == Party::TRACER).map(|it| it.ns).sum()
}
