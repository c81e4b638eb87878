//! The cases that price a profile on another host.

use std::collections::BTreeSet;

use ktoll_record::syscall::{self, Family};
use ktoll_record::{CaseId, Price, Prices, Profile};

use super::lookups::FirstLookups;
use super::{events, starts};
use crate::bill::calls::uses;
use crate::pricing::{self, Rate};

/// Globs for every case that a prediction from this profile reads. Each selects one case.
pub fn cases(profile: &Profile) -> Vec<String> {
    let bytes = events::REFILLED_BYTES;
    let refill = format!("{}:call=getuid,bytes={bytes}", CaseId::SyscallPollution);
    let wakes_others = profile.rates.wake_up_ns.map(|_| Rate::WakeUp.globs());
    let optional = [refill, CaseId::ClockMonotonic.into()];
    needed(profile).into_iter().chain(wakes_others.into_iter().flatten()).chain(optional).collect()
}

/// The names of the needed cases that `prices` has no price for.
pub fn missing(profile: &Profile, prices: &Prices) -> Vec<String> {
    let mut missing = BTreeSet::new();
    for glob in needed(profile) {
        let (case, values) = glob.split_once(':').unwrap_or((&glob, ""));
        let is_it = |price: &Price| {
            let has = |value| price.params.0.values().any(|it| it.to_string() == value);
            price.case == case && price.ns.is_some() && values.split_terminator(',').all(has)
        };
        missing.extend((!prices.prices.iter().any(is_it)).then(|| case.to_owned()));
    }
    Vec::from_iter(missing)
}

/// A sandbox makes even a few calls matter, so none is too rare to price.
fn needed(profile: &Profile) -> BTreeSet<String> {
    let mut globs = BTreeSet::from_iter(Rate::NullCall.globs());
    for (name, usage) in uses(&profile.calls) {
        match syscall::family(name) {
            Some(Family::Fork | Family::Exec) => {
                globs.extend(starts::case(name, &usage).map(String::from))
            }
            Some(it) if Family::FUTEXES.contains(&it) => {
                globs.extend([CaseId::CallFutexWake.into()])
            }
            _ => globs.extend(pricing::best_case(name, &usage)),
        }
    }
    globs.extend(FirstLookups::cases(profile).into_iter().map(String::from));
    if profile.counters.page_faults() > 0 {
        globs.extend([CaseId::FaultMinor, CaseId::FaultFresh].map(String::from));
    }
    if events::switch_count(profile) > 0 {
        globs.extend(Rate::Switch.globs());
    }
    globs
}
