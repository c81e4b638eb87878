//! Prices a call by its own cost on a host, where only counts are known.
//!
//! [`cases`] says what to measure for a program, and [`price`] reads the result.

mod mapping;
mod rates;
mod sizes;

use std::cmp::Reverse;

use ktoll_record::{CaseId, Nanos, Prices, Use};

use self::mapping::{CaseMapping, Source};
pub use self::rates::{Rate, looks_disturbed, null_call, rates, switch};

/// The globs of the cases that [`null_call`] and [`switch`] read.
pub fn rate_cases() -> Vec<String> {
    [Rate::NullCall.globs(), Rate::Switch.globs()].concat()
}

/// Saves a list that prices any profile. The other `syscall` cases attach probes, which slow the host.
pub const SAVE_PRICES: &str =
    "ktoll measure syscall.getuid syscall.close-bad-fd call switch.futex -o prices.json";

/// Fewer calls than this take well under a millisecond, whatever their price.
pub(crate) const MIN_CALLS: u64 = 200;
/// Moving this much weighs about as much as one more call.
const BYTES_PER_CALL: u64 = 4096;
const MAX_CASES: usize = 8;

/// Globs for the cases that price the uses that matter, the most used first.
///
/// Each glob selects one case. The null call is always among them, so the list is never empty.
pub fn cases(uses: &[(&str, Use)]) -> Vec<String> {
    let mut wanted: Vec<(Vec<String>, u64)> = Vec::new();
    for (name, usage) in uses {
        let Some(source) = CaseMapping::of(name, usage).sources().next() else { continue };
        let globs = source.globs(sizes::mean_bytes(usage));
        let weight = usage.count.saturating_add(usage.bytes.unwrap_or(0) / BYTES_PER_CALL);
        match wanted.iter_mut().find(|(known, _)| *known == globs) {
            Some((_, total)) => *total = total.saturating_add(weight),
            None => wanted.push((globs, weight)),
        }
    }
    wanted.sort_by_key(|&(_, weight)| Reverse(weight));

    let mut chosen = Vec::new();
    for (mut globs, _) in wanted.into_iter().filter(|&(_, weight)| weight >= MIN_CALLS) {
        globs.retain(|glob| !chosen.contains(glob) && *glob != CaseId::SyscallGetuid);
        if chosen.len() + globs.len() <= MAX_CASES {
            chosen.extend(globs);
        }
    }
    chosen.push(CaseId::SyscallGetuid.into());
    chosen
}

/// The CPU time of one such call, the crossing included.
///
/// Where `prices` lacks the call's own case this is the price of the case most like it, and at last that
/// of the null call, which is also the floor. A futex wake and a wait that blocks each get half of
/// a hand-off, its switch included. `None` only if no system call has a price.
pub fn price(prices: &Prices, name: &str, usage: &Use) -> Option<Nanos> {
    let floor = null_call(prices)?;
    let quote =
        CaseMapping::of(name, usage).sources().find_map(|source| quote(prices, source, usage));
    Some(quote.map_or(floor, |quote| Nanos(quote.ns.0.max(floor.0))))
}

/// Whether [`price`] comes from measuring this very use, and not from a fallback or the floor.
///
/// A read or write of unknown size is priced as one byte, which is not its own price.
pub fn is_own_price(prices: &Prices, name: &str, usage: &Use) -> bool {
    let quote = CaseMapping::of(name, usage).own.and_then(|source| quote(prices, source, usage));
    quote.is_some_and(|quote| quote.is_close)
}

/// Globs for the case that is most like this use. There are none if only the null call is.
pub(crate) fn best_case(name: &str, usage: &Use) -> Vec<String> {
    let source = CaseMapping::of(name, usage).sources().next();
    source.map(|source| source.globs(sizes::mean_bytes(usage))).unwrap_or_default()
}

/// Whether `prices` has that case, so that no other list could price the use better.
pub(crate) fn has_best_case(prices: &Prices, name: &str, usage: &Use) -> bool {
    let source = CaseMapping::of(name, usage).sources().next();
    source.is_none_or(|source| quote(prices, source, usage).is_some())
}

/// A price read from a list.
struct Quote {
    ns: Nanos,
    /// False if no size near the one in question was measured.
    is_close: bool,
}

fn quote(prices: &Prices, source: Source, usage: &Use) -> Option<Quote> {
    let ns = match source {
        Source::Case(case) => prices.find(case, &[])?.ns?,
        Source::Clock(clock) => prices.find(CaseId::CallClockGettime, &[("clock", clock)])?.ns?,
        Source::Transfer { case, on } => return sizes::quote(prices, case, on, usage),
        Source::HalfHandOff => rates::hand_off(prices, "same-cpu")? / 2.0,
    };
    Some(Quote { ns, is_close: true })
}

#[cfg(test)]
mod tests;
