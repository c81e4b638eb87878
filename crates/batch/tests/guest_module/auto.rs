//! When `auto` picks the module, and when it does without.

use std::fs::{self, File};

use ktoll_batch::Executor::{Loop, Merge, Module};
use ktoll_batch::{Batch, Builder, Label, When};

use crate::calls::entries_during;
use crate::support::*;

fn getuids(count: usize) -> Builder<'static> {
    let mut b = Builder::new();
    (0..count).for_each(|_| _ = b.getuid());
    b
}

fn ioctls_in_100_runs(batch: &mut Batch) -> usize {
    let entries = entries_during(|| (0..100).for_each(|_| batch.run()));
    entries.into_iter().filter(|&number| number == libc::SYS_ioctl).count()
}

#[test]
fn each_stretch_gets_its_own_executor() {
    in_scratch(|| {
        fs::write("file", [0; 64]).unwrap();
        let file = File::open("file").unwrap();
        let mut b = getuids(8);
        let fd = b.fd(&file);
        for buffer in [(); 16].map(|()| b.buffer(4)) {
            b.read(fd, buffer);
        }
        (0..7).for_each(|_| _ = b.getuid());
        let mut batch = b.build().unwrap();
        batch.run();
        let choices: Vec<_> = batch.choices().collect();
        assert_eq!(choices, [(0..8, Module), (8..24, Merge), (24..31, Loop)]);
    });
}

#[test]
fn the_module_is_kept_only_while_it_saves_crossings() {
    in_scratch(|| {
        assert_eq!(ioctls_in_100_runs(&mut getuids(8).build().unwrap()), 100);

        let mut handed_back = Builder::new();
        let missing = handed_back.path("missing");
        (0..16).for_each(|_| _ = handed_back.rmdir(missing));
        let mut skipped = Builder::new();
        let first = skipped.getuid();
        skipped.skip(first, When::Success, Label::END);
        (0..16).for_each(|_| _ = skipped.getuid());
        for builder in [handed_back, skipped] {
            let ioctls = ioctls_in_100_runs(&mut builder.build().unwrap());
            assert!((1..=12).contains(&ioctls), "{ioctls}");
        }
    });
}

#[test]
fn without_the_module_calls_are_plain() {
    in_scratch(|| {
        command(&["rmmod", "ktoll"]);
        let mut batch = getuids(64).build().unwrap();
        batch.run();
        assert_eq!(batch.choices().collect::<Vec<_>>(), [(0..64, Loop)]);
        let error = getuids(1).build_for(Module).unwrap_err().to_string();
        assert!(error.contains("modprobe ktoll"), "{error}");
    });
}
