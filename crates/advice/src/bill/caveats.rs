//! Notes on the prices that a bill lacks, and on where its estimates are known to be far off.

use ktoll_record::{NoteKind, Prices, Profile};

use super::calls;
use crate::pricing::{self, MIN_CALLS, SAVE_PRICES};

/// Fewer sleeps than this change nothing that matters.
const MANY_SLEEPS: u64 = 1000;
/// A larger share of calls that are priced as a null call gets a note.
const MAX_QUIET_FLOOR_SHARE: f64 = 0.05;

const ASSUMED_USES: &str = "A count does not show what a call worked on. Reads and writes are \
    priced as one byte of a cached file, and failures as a missing path, a closed descriptor or \
    nothing to read.";
const NO_RATE: &str = "Some times lack a price from this host; `ktoll measure` says why.";
const NO_LISTED_SWITCH: &str =
    "The price list has no price for a switch, so switching has no time.";

pub fn add(profile: &mut Profile, prices: &Prices) {
    let is_counts_only = profile.timed_run_ns.is_none();
    let floor_share = share_at_the_floor(profile, prices);
    if is_counts_only && floor_share.is_none_or(|share| share >= 1.0) {
        // Prices at the floor say nothing of the work.
        (profile.split.kernel_ns, profile.split.kernel_parts) = (None, None);
    }

    let estimates = [
        profile.calls.iter().any(|it| is_counts_only && it.uses.is_empty()).then_some(ASSUMED_USES),
        slowed_go_runtime(profile),
        unseen_wake_ups(profile),
    ];
    let estimates = estimates.into_iter().flatten().filter(|_| profile.estimated);
    profile.notes.replace(NoteKind::Estimate, estimates);

    let rates = &profile.rates;
    let lacks_a_rate = rates.null_call_ns.is_none() || rates.switch_ns.is_none();
    let fuller = format!(" `{SAVE_PRICES}` saves a fuller list.");
    let no_rate = (lacks_a_rate && !is_counts_only).then(|| match rates.origin {
        Some(_) => format!("{NO_LISTED_SWITCH}{fuller}"),
        None => NO_RATE.to_owned(),
    });
    let many_at_the_floor = floor_share.filter(|share| *share > MAX_QUIET_FLOOR_SHARE);
    let too_low = many_at_the_floor.zip(rates.origin.as_ref()).map(|(share, origin)| {
        let uses = calls::uses(&profile.calls);
        let remedy = match origin.file {
            _ if uses.iter().all(|(name, it)| pricing::has_best_case(prices, name, it)) => {
                String::new()
            }
            Some(_) => fuller,
            None => {
                format!(" ktoll measures prices only for calls that were made {MIN_CALLS} times.")
            }
        };
        format!(
            "{:.0}% of the calls have no price of their own, and are priced as the crossing \
             alone, which is too low.{remedy}",
            share * 100.0,
        )
    });
    profile.notes.replace(NoteKind::NoPrice, no_rate.into_iter().chain(too_low));
}

/// The share of the calls that were not timed, and got only the price of a null call.
fn share_at_the_floor(profile: &Profile, prices: &Prices) -> Option<f64> {
    let floor = profile.rates.null_call_ns.filter(|_| profile.estimated)?;
    let (mut all, mut at_the_floor) = (0.0, 0.0);
    for (name, usage) in calls::uses(&profile.calls) {
        all += usage.count as f64;
        if pricing::price(prices, name, &usage)? == floor
            && usage.sampled_work_ns.is_none()
            && !pricing::is_own_price(prices, name, &usage)
        {
            at_the_floor += usage.untimed as f64;
        }
    }
    (all > 0.0).then(|| at_the_floor / all)
}

fn slowed_go_runtime(profile: &Profile) -> Option<&'static str> {
    let go = profile.processes.iter().filter(|process| process.language.as_deref() == Some("go"));
    let mut calls = go.flat_map(|process| &process.calls);
    calls.any(|call| call.name == "nanosleep" && call.count >= MANY_SLEEPS).then_some(
        "Go's runtime answers slow calls with nanosleep and futex calls of its own, so tracing \
         inflates those two. The findings allow for that.",
    )
}

fn unseen_wake_ups(profile: &Profile) -> Option<&'static str> {
    let unseen_ns = profile.counters.voluntary_switches? as f64 * profile.rates.wake_up_ns?.0;
    (unseen_ns > profile.run_ns?.0 && profile.target.cpus? > 1.0).then_some(
        "Threads woke each other often, and ptrace cannot see how long a wake-up on another CPU \
         takes. The run time and the savings may be several times too low.",
    )
}
