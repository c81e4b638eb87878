//! Every top finding for `waste.toml` is right, and healthy programs raise no alarm.

use assert_cmd::prelude::*;

use crate::harness::Folder;
use crate::reference::{SYSTEM_PATH, Waste};

/// Shorter loops keep the suite to seconds. The benchmark runs them at full length.
const SHORTER: [(&str, &str); 4] =
    [("100000000", "20000000"), ("200000", "40000"), ("100000", "20000"), ("30000", "10000")];

fn shortened(script: &str) -> String {
    let found = SHORTER.iter().find(|(long, _)| script.contains(long));
    found.map_or(script.to_owned(), |(long, short)| script.replace(long, short))
}

pub fn check(test: &str) {
    let (folder, waste) = (Folder::new(), &Waste::all()[&test.replace('_', "-")]);
    let shells = [(folder.command("dash"), &waste.setup), (folder.ktoll(&["dash"]), &waste.slow)];
    for (mut shell, script) in shells {
        shell.args(["-c", &shortened(script)]).env("PATH", SYSTEM_PATH).assert().success();
    }
    let profile = folder.bill();
    let (run, findings) = (profile.run_ns, &profile.findings);
    assert!(waste.is_judged_rightly(&profile), "in a run of {run:?}: {findings:#?}");
}

macro_rules! entries {
    ($($name:ident)*) => {
        $(#[test]
        fn $name() {
            check(stringify!($name));
        })*

        #[test]
        fn no_entry_is_left_out() {
            // `sync-per-record` needs a disk, which a guest lacks: `main.rs` has its test.
            assert_eq!(Waste::all().len(), [$(stringify!($name)),*].len() + 1);
        }
    };
}

entries! {
    tiny_reads tiny_writes byte_copy same_path_again closing_every_descriptor
    searching_missing_paths clock_outside_the_vdso yield_spin poll_spin thread_hand_off
    mapping_churn send_send_receive already_buffered only_waiting
}
