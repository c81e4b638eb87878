//! Every suite that runs in guests. `docs/guests.md` says how to add one.

use super::profile;
use super::suite::Suite;

pub const SUITES: &[Suite] = &[
    // One entry for each test target and way of booting it.
    Suite::new("ktoll", "guest_measure"),
    Suite {
        with: profile::FILES,
        prepare: Some(profile::prepare),
        ..Suite::new("ktoll", "guest_profile")
    },
];
