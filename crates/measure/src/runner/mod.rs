//! The runner: sets cases up, interleaves their slices, and summarises them.

mod breakdown;
mod case_timer;
mod interval;
mod rounds;
mod summary;
mod worker;

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroU64;
use std::time::{Duration, Instant};

use ktoll_host::{CpuSet, Remedies, Snapshot};
use ktoll_record::stats::Sample;
use ktoll_record::{Method, Nanos, Prices, Warning, WarningKind};

use self::case_timer::CaseTimer;
use self::rounds::{CaseLog, Limits, RunningCase};
use crate::case::Case;
use crate::context::Context;
use crate::os::{child, entry, permits::Permits, usage::own_cpu_time};
use crate::outcome::Outcome;
use crate::readings::Results;

/// The default time for one case. More adds little, because a host drifts over seconds and that
/// drift outweighs the noise between slices.
const BUDGET_PER_CASE: Duration = Duration::from_millis(115);
/// The cap on one variant's time, so that a few variants do not take the budget of a whole sweep.
const MAX_BUDGET_PER_VARIANT: Duration = Duration::from_millis(400);
/// The memory that the variants of one wave may hold together.
const MAX_BYTES_PER_WAVE: u64 = 256 << 20;

const REMEDIES: Remedies = Remedies {
    busy: "stop them, or choose idle CPUs with --cpus",
    steal: "rerun later, or sample more with a longer --budget",
    throttled: "raise the quota, or distrust the tails",
};

/// How long and where to measure.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The time for all cases together. Without either limit it is about 0.1 s a case.
    pub budget: Option<Duration>,
    /// The number of slices of each case. With a budget too, the first limit reached holds.
    pub repetitions: Option<NonZeroU64>,
    /// The CPUs to use, of which the lowest is the main one. By default, all that are allowed.
    pub cpus: Option<CpuSet>,
}

/// A price list, and what may have disturbed it.
#[derive(Clone, Debug)]
pub struct Measurement {
    /// One price for each case given, in order.
    pub prices: Prices,
    /// Conditions seen during the run.
    pub warnings: Vec<Warning>,
}

/// Why nothing could be measured. A single case that cannot run is no error.
#[derive(Debug, thiserror::Error)]
pub enum MeasureError {
    /// Neither `/proc` nor `sched_getaffinity` names a CPU.
    #[error("cannot tell which CPUs this process may use; mount /proc or allow sched_getaffinity")]
    NoCpus,
    /// A chosen CPU is offline, absent or outside the process's affinity.
    #[error("CPU {cpu} is not among those that this process may use ({allowed})")]
    CpuNotAllowed {
        /// The first such CPU.
        cpu: usize,
        /// The CPUs that could be chosen.
        allowed: CpuSet,
    },
}

/// Measures `cases`, and with them `reference`, whose time the method gives as a function call's.
pub fn run(
    cases: &[Case],
    reference: Case,
    options: &Options,
    progress: &mut dyn FnMut(f64),
) -> Result<Measurement, MeasureError> {
    child::keep_exit_statuses();
    let context = choose_context(options)?;
    await_vdso(context.permits);
    let started = Instant::now();
    let pinned =
        Vec::from_iter([context.main].into_iter().chain(context.partners.other_core.clone()));

    let mut with_reference = cases.to_vec();
    let reference_at = cases.iter().position(|case| case.id == reference.id);
    with_reference.extend(reference_at.is_none().then_some(reference));

    let times = default_times(&with_reference, cases);
    let limits = Limits {
        time: options.budget.or(options.repetitions.is_none().then(|| times.iter().sum())),
        rounds: options.repetitions.map(NonZeroU64::get),
    };
    let own_time = || context.permits.usage.then(own_cpu_time).and_then(Result::ok);
    let (before, own_before) = (Snapshot::take(), own_time());
    let (logs, rounds) = collect(&with_reference, &times, &context, limits, progress);
    let own = own_time().zip(own_before).map(|(now, then)| now.saturating_sub(then));
    let chosen = Vec::from_iter(context.chosen.iter());
    let conditions = Snapshot::take().since(&before, &[&pinned, &chosen], own);

    let host = summary::Host {
        was_idle: conditions.host_was_idle(),
        keeps_counts: !context.permits.usage || crate::os::usage::Usage::is_kept(),
    };
    let price = |(case, log)| summary::price(case, log, host);
    let mut prices: Vec<_> = with_reference.iter().zip(&logs).map(price).collect();
    let slices = logs.iter().flatten().flat_map(|log| &log.slices);
    let can_pin = context.permits.affinity || context.allowed.len() == 1;
    let method = Method {
        cpus: if can_pin { pinned } else { Vec::new() },
        rounds,
        elapsed_ns: Some(started.elapsed().into()),
        calibration_ns: Sample::new(slices.map(|timed| timed.calibration.0))
            .map(|passes| Nanos(passes.quantile(interval::UNDISTURBED))),
        function_call_ns: prices[reference_at.unwrap_or(cases.len())].ns,
    };
    prices.truncate(cases.len());
    let mut warnings = conditions.warnings(&REMEDIES);
    if !can_pin {
        let why = context.permits.require_workers().err();
        let remedy = why.map_or("allow sched_setaffinity".into(), |why| why.remedy);
        let remedy = format!("{remedy}, or start ktoll under taskset");
        warnings.push(WarningKind::Unpinned.warning("cases could not be kept on one CPU", remedy));
    }
    let mut results = Results {
        prices: Prices { method: Some(method), prices, ..Prices::default() },
        readings: logs
            .into_iter()
            .map(|log| log.map(CaseLog::into_readings).unwrap_or_default())
            .collect(),
    };
    for (id, finish) in BTreeMap::from_iter(cases.iter().map(|case| (case.id, case.finish))) {
        finish(id, &mut results);
    }
    Ok(Measurement { prices: results.prices, warnings })
}

/// In a sandbox that has just started, the clock is not yet as cheap as it will be.
fn await_vdso(permits: Permits) {
    let Some(deadline) = ktoll_host::start_up_left().map(|left| Instant::now() + left) else {
        return;
    };
    while Instant::now() < deadline && entry::makes_call(permits, Instant::now) == Some(true) {
        std::thread::sleep(Duration::from_millis(50));
    }
}

fn choose_context(options: &Options) -> Result<Context, MeasureError> {
    let allowed = ktoll_host::allowed_cpus().ok_or(MeasureError::NoCpus)?;
    let chosen = options.cpus.clone().unwrap_or_else(|| allowed.clone());
    if let Some(cpu) = chosen.iter().find(|&cpu| !allowed.contains(cpu)) {
        return Err(MeasureError::CpuNotAllowed { cpu, allowed });
    }
    Context::new(Permits::probe(&chosen), allowed, chosen).ok_or(MeasureError::NoCpus)
}

/// Cases with the same key are set up together and timed in one interleaved group, called a wave.
fn wave_key(case: &Case) -> Option<&str> {
    case.separate_budget.map(|_| case.wave.as_deref().unwrap_or(case.id.name()))
}

/// The default time for each of `cases`. `chosen` leaves out a reference that was only added.
fn default_times(cases: &[Case], chosen: &[Case]) -> Vec<Duration> {
    let together = chosen.iter().filter(|case| case.separate_budget.is_none());
    let names: BTreeSet<_> = together.map(|case| case.id).collect();
    let time = |case: &Case| {
        let sharing = cases.iter().filter(|other| wave_key(other) == wave_key(case)).count();
        let shared = case.separate_budget.unwrap_or(BUDGET_PER_CASE * names.len().max(1) as u32);
        let share = shared / sharing as u32;
        if (case.axes)().is_empty() { share } else { share.min(MAX_BUDGET_PER_VARIANT) }
    };
    cases.iter().map(time).collect()
}

/// Runs the cases wave by wave. A wave also ends where memory, tasks or descriptors run short.
fn collect(
    cases: &[Case],
    times: &[Duration],
    context: &Context,
    limits: Limits,
    progress: &mut dyn FnMut(f64),
) -> (Vec<Outcome<CaseLog>>, u64) {
    let slice = case_timer::slice_length();
    let (mut logs, mut min_rounds) = (Vec::new(), None);
    while logs.len() < cases.len() {
        let started = Instant::now();
        let mut running = start_wave(&cases[logs.len()..], context, slice);
        let share_of =
            |some: &[Duration]| some.iter().sum::<Duration>().div_duration_f64(times.iter().sum());
        let (past, coming) = times.split_at(logs.len());
        let (done, share) = (share_of(past), share_of(&coming[..running.len()]));
        let limits = Limits { time: limits.time.map(|time| time.mul_f64(share)), ..limits };
        let report = |of_wave| progress(done + share * of_wave);
        let rounds = rounds::run(&mut running, limits, || started.elapsed(), report);
        if rounds > 0 {
            min_rounds = Some(rounds.min(min_rounds.unwrap_or(rounds)));
        }
        logs.extend(running.into_iter().map(|case_state| case_state.map(|(_, log)| log)));
    }
    (logs, min_rounds.unwrap_or(0))
}

/// Sets up as many of `cases` as fit, and at least one.
fn start_wave(cases: &[Case], context: &Context, slice: Nanos) -> Vec<RunningCase> {
    let (mut running, mut bytes) = (Vec::new(), 0);
    for case in cases.iter().take_while(|case| wave_key(case) == wave_key(&cases[0])) {
        bytes += (case.memory)(&case.params);
        if bytes > MAX_BYTES_PER_WAVE && !running.is_empty() {
            break;
        }
        let case_state = start(case, context, slice);
        if case_state.as_ref().is_err_and(|why| why.hit_limit)
            && running.iter().any(RunningCase::is_ok)
        {
            break;
        }
        running.push(case_state);
    }
    running
}

fn start(case: &Case, context: &Context, slice: Nanos) -> RunningCase {
    if !context.permits.has_workers() {
        // Without workers no call that changes state is permitted, so the case leaves this process
        // as it was.
        let (timer, observed) = CaseTimer::set_up(case, context, slice)?;
        return Ok((Box::new(timer), CaseLog::new(observed)));
    }
    let (worker, observed) = worker::start(case, context, slice)?;
    Ok((Box::new(worker), CaseLog::new(observed)))
}
