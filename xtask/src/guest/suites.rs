//! Every suite that runs in guests. `docs/guests.md` says how to add one.

use super::suite::Suite;
use super::{module, profile};

pub const SUITES: &[Suite] = &[
    // One entry for each test target and way of booting it.
    Suite::new("ktoll", "guest_measure"),
    Suite { arguments: &["--skip=both::launch", "--skip=both::waste"], ..profile::SUITE },
    // These do not depend on the kernel's version.
    Suite { arguments: &["both::launch", "both::waste"], kernels: &["6.12"], ..profile::SUITE },
    Suite {
        append: "audit=1",
        arguments: &["--test-threads=1", "--nocapture"],
        prepare: Some(module::build),
        ..Suite::new("ktoll-batch", "guest_module")
    },
];
