//! What a prediction cannot know, and what it had to assume.

use ktoll_record::{CaseId, Host, Nanos, NoteKind, Notes, PredictedTime, Profile, Record};

use super::hosts::Hosts;

const UNKNOWABLE: &str = "It cannot know the speed of the other host's disks and networks, or how \
    fast user code runs there. Those times, and all waiting, are taken to stay as they are.";
const ONLY_CALLS: &str = "These counts came with no run time, so only the time in calls is \
    predicted. `ktoll profile` also gives faults, switches and user code.";
const ESTIMATED: &str = "The profile's own times are estimates, so the ratio is less sure than \
    the time that is added. As root, `ktoll profile` times each call.";
const FAILED: &str = "The profiled command failed, so it may not have done its usual work.";
const LOST: &str = "The tracer lost some events, which the prediction leaves out.";
const MANY_SWITCHES: &str = "Much of the program's time is switching. How often tasks wake each \
    other depends on timing, so there the time may fall outside the range.";
const OWN_COUNTS: &str = "That kernel counts no faults or switches. They are priced by the pages \
    touched and the hand-offs made, and the profile's counts are taken to hold there.";
const OTHER_KERNEL: &str = "Only one of the hosts runs Linux itself. The cost of files in a \
    sandbox depends on how they are mounted, and its own start is not included.";
const NO_VDSO: &str = "Reading a clock enters the kernel there. A profile cannot count the reads \
    that stay in the vDSO, so a program that makes many will be slower than predicted.";
const EMULATED: &str = "The processor there is emulated, so its times are good for ratios at most.";

/// A pipeline of one-byte writes with 29% of its CPU time in switches made twice as many under a filter.
const MUCH_SWITCHING: f64 = 0.15;

pub fn of_profile(profile: &Profile, time_of: &PredictedTime) -> Notes {
    let target = &profile.target;
    let notes = [
        (true, UNKNOWABLE),
        (*time_of == PredictedTime::Calls, ONLY_CALLS),
        (*time_of != PredictedTime::Calls && profile.estimated, ESTIMATED),
        (target.signal.is_some() || target.exit_code.is_some_and(|code| code != 0), FAILED),
        (switching_share(profile) >= Some(MUCH_SWITCHING), MANY_SWITCHES),
        (profile.lost.is_some_and(|lost| lost > 0), LOST),
    ];
    let origin = profile.rates.origin.as_ref().filter(|_| profile.estimated);
    let priced =
        origin.map(|it| format!("The profile's time is itself an estimate, at {}.", it.prices()));
    let fixed = notes.into_iter().filter(|it| it.0).map(|(_, text)| text.to_owned());
    fixed.chain(priced).map(|text| NoteKind::Estimate.note(text)).collect()
}

fn switching_share(profile: &Profile) -> Option<f64> {
    Some(profile.split.switching_ns? / profile.counters.cpu_ns?)
}

/// `there` is the time that is predicted.
pub fn of_target(
    profile: &Profile,
    hosts: &Hosts,
    list: &Record,
    missing: &[String],
    there: Nanos,
) -> Notes {
    let clock = hosts.prices.find(CaseId::ClockMonotonic, &[]);
    let leaves_vdso = clock.is_some_and(|price| price.vdso == Some(false))
        && hosts.here.clocksource != hosts.there.clocksource;
    let fixed = [
        (hosts.prices.prices.iter().any(|price| price.counted_by_case), OWN_COUNTS),
        (hosts.kernels_differ(), OTHER_KERNEL),
        (leaves_vdso, NO_VDSO),
        (hosts.there.emulator.as_deref() == Some("qemu"), EMULATED),
    ];
    let fixed = fixed.into_iter().filter(|it| it.0).map(|(_, text)| text.to_owned());
    let disturbed = list.warnings.iter().map(|it| format!("The price list has a warning: {it}."));
    let assumed = fixed.chain(other_processor(hosts)).chain(disturbed);
    let lacks = (!missing.is_empty()).then(|| {
        format!(
            "The price list lacks {}, so the range is wider. `ktoll measure --for PROFILE` on \
             that host measures them, or says why it cannot.",
            missing.join(", ")
        )
    });
    let lacks = lacks.map(|text| NoteKind::NoPrice.note(text));
    let cpus = fewer_cpus(profile, hosts)
        .or_else(|| overload(profile, hosts, there))
        .map(|text| NoteKind::CpuCount.note(text));
    lacks.into_iter().chain(cpus).chain(assumed.map(|it| NoteKind::Estimate.note(it))).collect()
}

fn other_processor(hosts: &Hosts) -> Option<String> {
    // gVisor hides the model.
    let model = |host: &Host| host.cpu.model.clone().filter(|model| model != "unknown");
    let (here, there) = (model(hosts.here)?, model(hosts.there)?);
    (here != there).then(|| {
        format!("Its processor is {there}, and the profile's was {here}. The range does not allow for user code that runs at another speed.")
    })
}

fn fewer_cpus(profile: &Profile, hosts: &Hosts) -> Option<String> {
    let run = profile.run_ns.filter(|_| !profile.target.is_attached())?;
    let (used, there) = (profile.counters.cpu_ns? / run, hosts.cpus_there()?);
    (used > there * 1.05).then(|| {
        format!("The program kept {used:.1} CPUs busy, but the price list was measured with {there}, so the run is taken to be limited to that.")
    })
}

fn overload(profile: &Profile, hosts: &Hosts, cpu_there: Nanos) -> Option<String> {
    let is_server = profile.target.is_attached() && profile.counters.cpu_ns.is_some();
    let window = profile.traced_ns.filter(|time| is_server && time.0 > 0.0)?;
    let (needed, there) = (cpu_there / window, hosts.cpus_there()?);
    (needed > there).then(|| {
        format!("The profile's work took {window}. At that rate it would need {needed:.1} CPUs, but the price list was measured with {there}.")
    })
}
