//! How the program was traced, how it ended, and what the tracer missed.

use ktoll_record::{Origin, Profile};

use crate::number::counted;
use crate::report::Options;
use crate::view::{Role, Section, Tone};

pub(super) fn section(profile: &Profile, _: Options) -> Section {
    let ending = match (profile.target.signal, profile.target.exit_code) {
        (Some(signal), _) => Some(format!("Killed by signal {signal}")),
        (_, code) => code.filter(|code| *code != 0).map(|code| format!("Exit status {code}")),
    };
    let estimates = profile.estimated.then(|| {
        let origin = profile.rates.origin.as_ref();
        let prices = origin.map_or("this host's prices".to_owned(), Origin::prices);
        format!("Times are estimates from {prices}. Counts are exact.")
    });
    Section::new("")
        .role(Role::Introduction)
        .text(Tone::Plain, duration(profile))
        .text(Tone::Caution, ending.into_iter().chain(estimates))
}

/// Only the traced time is measured. The untraced time has the tracer's cost taken off it.
fn duration(profile: &Profile) -> Option<String> {
    let traced = match (profile.traced_ns, profile.tracer.as_str()) {
        (None, "") => None,
        (None, tracer) => Some(format!("Traced with {tracer}")),
        (Some(time), "") => Some(format!("Ran {time}")),
        (Some(time), tracer) => Some(format!("Ran {time} under {tracer}")),
    };
    // The user sets the length of an attached profile, so it would be no shorter untraced.
    match (traced, profile.run_ns.filter(|_| !profile.target.is_attached())) {
        (Some(traced), Some(time)) => Some(format!("{traced}; an estimated {time} untraced")),
        (None, Some(time)) => Some(format!("An estimated {time} untraced")),
        (traced, None) => traced,
    }
}

pub(super) fn caveats(profile: &Profile, _: Options) -> Section {
    let lost = profile.lost.filter(|lost| *lost > 0).map(|lost| {
        let lost = counted(lost, "event", "events");
        format!("The tracer missed {lost}, so some figures are too low.")
    });
    Section::new("").role(Role::Conclusion).labelled(Tone::Caution, "Lost:", lost).labelled(
        Tone::Faint,
        "Note:",
        profile.notes.texts(),
    )
}
