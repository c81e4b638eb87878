//! The one source of prices: a saved price list, or this machine.

use std::collections::BTreeSet;
use std::num::NonZeroU64;
use std::path::Path;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use ktoll_advice::bill;
use ktoll_advice::pricing::{self, SAVE_PRICES};
use ktoll_measure::{Case, Options};
use ktoll_record::{Host, Origin, Price, Prices, Profile, Warning, WarningKind};
use ktoll_render::Kind;

use crate::input;
use crate::output::complain;

/// Short enough to go unnoticed. A prediction's range is far wider than the noise that is left.
const BUDGET_PER_CASE: Duration = Duration::from_millis(5);
/// On a busy host that budget gives five slices, and a moment's disturbance can spoil most of them.
const SLICES_OF_A_SECOND_TRY: Option<NonZeroU64> = NonZeroU64::new(25);
const BUDGET_OF_A_SECOND_TRY: Duration = Duration::from_millis(20);

/// With this many calls, a disturbed price of the null call moves the whole bill. Just after eBPF's
/// probes were detached, 5 of 42 such prices were 1.6 times too high.
const MANY_CALLS: f64 = 500.0;

pub struct PriceSource {
    pub prices: Prices,
    pub origin: Origin,
    /// How many CPUs the prices' host has.
    pub cpus: Option<usize>,
    /// The globs that were measured, or found unavailable.
    tried: BTreeSet<String>,
}

impl PriceSource {
    /// This machine. Nothing is measured until it is asked for.
    pub fn this_host(host: &Host) -> Self {
        let now = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
        Self {
            prices: Prices::default(),
            origin: Origin::new(host, Some(now), None),
            cpus: host.topology.cpus,
            tried: BTreeSet::new(),
        }
    }

    pub fn saved(path: &Path) -> Result<Self> {
        let record = input::record(path)?;
        let prices = record.prices().with_context(|| {
            let (name, kind) = (input::name(path), Kind::of(&record));
            format!("{name} holds {kind}, not a price list; save one with `{SAVE_PRICES}`")
        })?;
        // A list that was cut off or misread would otherwise be used with no warning.
        for warning in record.warnings.iter().filter(|_| record.source.is_some()) {
            complain("warning", &warning.to_string());
        }
        Ok(Self {
            prices: prices.clone(),
            origin: input::origin(&record, path),
            cpus: record.host.topology.cpus,
            tried: BTreeSet::new(),
        })
    }

    pub fn is_saved(&self) -> bool {
        self.origin.file.is_some()
    }

    /// Measures the null call, a switch and the cases that `globs` name, unless the list is saved.
    pub fn fetch(&mut self, globs: Vec<String>) -> &Self {
        let wanted = pricing::rate_cases().into_iter().chain(globs);
        let untried = Vec::from_iter(wanted.filter(|glob| self.tried.insert(glob.clone())));
        let cases = self.cases_to_measure(&untried);
        let budget = Some(BUDGET_PER_CASE * cases.len() as u32);
        let measured = measure(&cases, &Options { budget, ..Options::default() });
        let disturbed =
            cases.into_iter().zip(&measured).filter(|it| pricing::looks_disturbed(it.1));
        let disturbed = Vec::from_iter(disturbed.map(|(case, _)| case));
        self.prices.prices.extend(measured);
        self.measure_again(&disturbed);
        self
    }

    /// Fetches the prices that `profile` needs, and tries again those that weigh most or that its
    /// times contradict.
    pub fn fetch_for(&mut self, profile: &Profile) -> &Self {
        self.fetch(bill::cases(profile));
        let mut doubtful = bill::contradicted_cases(profile, &self.prices);
        if profile.calls.iter().map(|call| call.count as f64).sum::<f64>() >= MANY_CALLS {
            doubtful.extend(pricing::Rate::NullCall.globs());
        }
        self.measure_again(&self.cases_to_measure(&doubtful));
        self
    }

    fn cases_to_measure(&self, globs: &[String]) -> Vec<Case> {
        // No glob at all would choose the whole default list.
        let is_due = !self.is_saved() && !globs.is_empty();
        is_due.then(|| ktoll_measure::select(globs, true).ok()).flatten().unwrap_or_default()
    }

    /// A disturbance only ever adds time, so the lower of two tries is kept.
    fn measure_again(&mut self, cases: &[Case]) {
        let budget = Some(BUDGET_OF_A_SECOND_TRY * cases.len() as u32);
        let options = Options { budget, repetitions: SLICES_OF_A_SECOND_TRY, ..Options::default() };
        for new in measure(cases, &options).into_iter().filter(|new| new.ns.is_some()) {
            let mut known = self.prices.prices.iter_mut();
            let Some(old) = known.find(|old| old.case == new.case && old.params == new.params)
            else {
                continue;
            };
            let rank = |price: &Price| (price.ns.is_none(), price.net_ns.is_none(), price.ns);
            if rank(&new) < rank(old) {
                *old = new;
            }
        }
    }

    /// A warning if the list was saved on another host.
    pub fn warning_if_foreign(&self, host: &Host) -> Option<Warning> {
        foreign("price list", &self.origin, host, "leave out --prices to measure this one")
    }

    /// The error for a missing price of `what`.
    pub fn lacks(&self, what: &str) -> String {
        match &self.origin.file {
            Some(file) => format!("{file} has no price for {what}; save one with `{SAVE_PRICES}`"),
            None => format!(
                "the price of {what} cannot be measured here; `ktoll measure` says why, and \
                 --prices takes a saved price list"
            ),
        }
    }
}

/// A warning if `what` is from another host.
pub fn foreign(what: &str, origin: &Origin, host: &Host, remedy: &str) -> Option<Warning> {
    let (theirs, ours) = (origin.host.as_ref()?, host.name.as_ref()?);
    let message = format!("the {what} is from {theirs}, and this host is {ours}");
    (theirs != ours).then(|| WarningKind::OtherHost.warning(message, remedy))
}

/// One price for each case, or none. A bill then still has its counts, and says what is missing.
fn measure(cases: &[Case], options: &Options) -> Vec<Price> {
    let measured = (!cases.is_empty()).then(|| ktoll_measure::measure(cases, options, &mut |_| ()));
    measured.and_then(Result::ok).map_or(Vec::new(), |measured| measured.prices.prices)
}
