//! From wasted calls to a saving with a range.

use ktoll_record::{Finding, Nanos, SavingOf};

use super::bill::Bill;
use super::selection::known;
use super::waste::Waste;

/// The user code that goes with the calls, as a multiple of their own time, by language. The
/// factors and ranges in this file are estimates. They were adjusted on 74 pairs of slow and fixed
/// programs and on the benchmark's first set, so only its later sets test them.
const USER_CODE: &[(&str, f64)] =
    &[("python node ruby php java", 0.6), ("perl shell lua awk", 0.25)];
/// A compiled wrapper costs less than tracing slows the call by, so next to nothing is added.
const COMPILED_USER_CODE: f64 = 0.01;
/// A thread, a connection or a file object brings along more code than a call's wrapper.
const REDESIGN_FACTOR: f64 = 2.5;
/// Calls that are a small part of the time say little of the rest, whatever a rule supposes.
const MAX_USER_FACTOR: f64 = 4.0;
/// The program's own work takes at least the rest of its user time.
const MAX_USER_SHARE: f64 = 0.7;

/// The low and high ends, as multiples of the saving.
const MEASURED_RANGE: (f64, f64) = (0.49, 1.9);
/// The same where the calls were priced, not timed. Calls that ptrace samples run with cold caches.
const ESTIMATED_RANGE: (f64, f64) = (0.42, 1.6);
/// A wider range tells nothing, so a rule's upside ends here, as a multiple of the low end.
const WIDEST_RANGE: f64 = 3.9;

const MATERIAL_SHARE: f64 = 0.05;
const REDESIGN_SHARE: f64 = 0.15;
/// Below this share of the run, the program is idle, whatever its CPU time goes on.
const IDLE_SHARE: f64 = 0.005;
const FLOOR_NS: f64 = 2e6;

pub struct Saving {
    pub of: SavingOf,
    pub low_ns: f64,
    pub point_ns: f64,
    pub high_ns: f64,
    /// What the wasteful loop costs now, on and off the CPU.
    pub cost_ns: f64,
}

/// What the fix would save, if that is material.
pub fn predict(waste: &Waste, bill: &Bill) -> Option<Saving> {
    let gone = bill.unclaimed(waste.calls.clone().and(waste.companions.clone())).total();
    let calls_ns = (gone.cpu_ns - waste.kept_ns).max(0.0);
    let switches_ns = waste.switches * known(bill.profile.rates.switch_ns);
    let outside_ns = (waste.outside_ns + user_code_ns(waste, bill, calls_ns)).min(outside_ns(bill));
    let all_cpu_ns = bill.cpu_ns();
    let cpu_ns = (calls_ns + switches_ns + outside_ns).min(all_cpu_ns);

    let run_ns = bill.run_ns().unwrap_or(all_cpu_ns + waste.waiting_ns);
    // CPU time that was spent on several CPUs at once shortens a run by less.
    let busy_cpus = (all_cpu_ns / run_ns).max(1.0);
    let work_left_ns =
        (all_cpu_ns - cpu_ns) / bill.profile.target.cpus.unwrap_or(1.0).max(busy_cpus);
    let shorter_ns = (cpu_ns / busy_cpus + waste.waiting_ns).min(run_ns - work_left_ns);
    let least = if waste.needs_redesign { REDESIGN_SHARE } else { MATERIAL_SHARE };
    let of = waste.saving_of.clone().unwrap_or(match bill.serves() {
        true if waste.waiting_ns > cpu_ns => SavingOf::Latency,
        false if bill.run_ns().is_some() && shorter_ns >= least * run_ns => SavingOf::Run,
        false if waste.waiting_ns > cpu_ns => SavingOf::Run,
        _ => SavingOf::Cpu,
    });
    let traced_ns = known(bill.profile.traced_ns).max(run_ns);
    let (point_ns, whole_ns) = match of {
        SavingOf::Cpu => (cpu_ns, all_cpu_ns),
        SavingOf::Run => (shorter_ns, run_ns),
        // `run_ns` leaves out the delay that the host caused.
        _ if waste.is_the_hosts => (waste.waiting_ns.min(traced_ns), traced_ns),
        _ => (waste.waiting_ns.min(run_ns), run_ns),
    };

    let (low, high) = if bill.profile.estimated { ESTIMATED_RANGE } else { MEASURED_RANGE };
    let high_ns = (point_ns * high + waste.upside_ns).min(point_ns * low * WIDEST_RANGE);
    // A bill from counts shows no time outside the calls, so its whole is no limit.
    let limit_ns = if bill.run_ns().is_some() { whole_ns } else { f64::INFINITY };
    let is_material =
        waste.harms_latency || point_ns >= (least * whole_ns).max(IDLE_SHARE * run_ns);
    (is_material && point_ns >= FLOOR_NS).then(|| Saving {
        of,
        low_ns: if waste.unsure { 0.0 } else { point_ns * low },
        point_ns,
        high_ns: high_ns.min(limit_ns),
        cost_ns: gone.cpu_ns + switches_ns + waste.outside_ns + waste.waiting_ns,
    })
}

/// The CPU time outside calls that no finding has claimed.
fn outside_ns(bill: &Bill) -> f64 {
    let in_calls_ns: f64 = bill.profile.calls.iter().map(|call| known(call.cpu_ns)).sum();
    (bill.cpu_ns() - in_calls_ns - bill.claimed_outside_ns).max(0.0)
}

/// The user time that would go with the calls.
fn user_code_ns(waste: &Waste, bill: &Bill, calls_ns: f64) -> f64 {
    if waste.keeps_user_code {
        return 0.0;
    }
    let mut user_ns = known(bill.profile.split.user_ns);
    if let Some(program) = bill.program(waste.calls.process)
        && let Some(outside) = program.counters.outside_calls_ns
    {
        user_ns = user_ns.min(known(Some(outside)) - known(program.counters.faults_ns)).max(0.0);
    }
    let speaks =
        |languages: &str| languages.split(' ').any(|it| Some(it) == waste.calls.language());
    let factor = USER_CODE.iter().find(|it| speaks(it.0)).map_or(COMPILED_USER_CODE, |it| it.1);
    let factor = if waste.needs_redesign { REDESIGN_FACTOR * factor } else { factor };
    // What a rule supposes of the user time never makes a finding by itself.
    let user_share =
        if calls_ns >= MATERIAL_SHARE * bill.cpu_ns() { waste.user_share } else { 0.0 };
    let claimed_ns = (user_share * user_ns).min(MAX_USER_FACTOR * calls_ns);
    (factor * calls_ns).min(MAX_USER_SHARE * user_ns).max(claimed_ns)
}

/// Sorts the findings, and cuts the smaller ones down to what the larger leave of the whole.
pub fn rank_within_the_whole(mut findings: Vec<Finding>, bill: &Bill) -> Vec<Finding> {
    let by_saving = |a: &Finding, b: &Finding| b.saving_ns.0.total_cmp(&a.saving_ns.0);
    findings.sort_by(by_saving);
    let mut cpu_left_ns = bill.cpu_ns();
    let mut run_left_ns = bill.run_ns().unwrap_or(f64::INFINITY);
    let mut any_left_ns = cpu_left_ns.max(run_left_ns);
    findings.retain_mut(|finding| {
        if finding.is_about_the_host() {
            return true;
        }
        let is_cpu = finding.saving_of == Some(SavingOf::Cpu);
        let left_ns = if is_cpu { &mut cpu_left_ns } else { &mut run_left_ns };
        let saving_ns = finding.saving_ns.0.min(*left_ns).min(any_left_ns);
        finding.saving_low_ns = finding.saving_low_ns * (saving_ns / finding.saving_ns.0);
        finding.saving_high_ns = finding.saving_high_ns * (saving_ns / finding.saving_ns.0);
        finding.saving_ns = Nanos(saving_ns.min(finding.saving_high_ns.0));
        *left_ns -= saving_ns;
        any_left_ns -= saving_ns;
        saving_ns >= FLOOR_NS
    });
    findings.sort_by(by_saving);
    // A command's next run may have the host to itself, but will have its own waste again.
    if !bill.profile.target.is_attached() {
        findings.sort_by_key(|finding| finding.rule == "noisy-neighbour");
    }
    findings
}
