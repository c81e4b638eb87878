//! Random programs give the results of `loop`, on the module and with `auto` free to pick it.

use std::path::Path;
use std::sync::atomic::Ordering::SeqCst;

use ktoll_batch::Executor::{self, Auto, Merge, Module, Polled, Uring};

use crate::common::{CAUGHT, limit_file_size};
use crate::random::{Coverage, Trial};
use crate::support::{enter_tmpfs, in_scratch};

fn agree(executors: &[Executor], cases: u32, seed: u64, signals: bool) -> Coverage {
    let folder = Path::new("/tmp");
    let coverage = Trial { executors, folder, cases, seed, signals }.agree_with_loop();
    for pair in [(Module, Module), (Auto, Module), (Auto, Merge)] {
        assert!(coverage.served.contains(&pair), "{pair:?} was never tried: {coverage:?}");
    }
    coverage
}

#[test]
fn on_random_programs() {
    in_scratch(|| _ = agree(&[Module, Auto], 60, 11, false));
}

#[test]
fn under_a_hail_of_signals() {
    in_scratch(|| {
        agree(&[Module, Auto], 20, 12, true);
        assert!(CAUGHT.load(SeqCst) > 0);
    });
}

#[test]
fn when_files_reach_their_size_limit() {
    in_scratch(|| {
        limit_file_size(8192);
        agree(&[Module, Auto], 20, 13, false);
        assert!(CAUGHT.load(SeqCst) > 0);
    });
}

#[test]
fn when_the_disk_fills_up() {
    in_scratch(|| {
        // One page more than the files start with.
        enter_tmpfs("size=24k");
        let coverage = agree(&[Merge, Uring, Module, Auto], 30, 14, false);
        assert!(coverage.full_disks >= 25, "{coverage:?}");
    });
}

#[test]
fn when_the_disk_fills_up_under_polling() {
    in_scratch(|| {
        enter_tmpfs("size=24k");
        // Each of its rounds is slow on emulated CPUs that take turns.
        let (executors, folder) = (&[Polled], Path::new("/tmp"));
        let coverage =
            Trial { executors, folder, cases: 5, seed: 14, signals: false }.agree_with_loop();
        assert!(coverage.full_disks > 0 && coverage.served.contains(&(Polled, Polled)));
    });
}
