//! Runs seeded random programs on executors and on `loop`, and compares all that can be seen.
//!
//! It needs only `mod common;` beside it and a folder to write in, so guest suites can use it.

mod program;
mod world;

use std::cell::RefCell;
use std::collections::HashSet;
use std::path::Path;

use ktoll_batch::Executor;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::common::{pattern, results, under_signals};
use program::{Item, Written, programs};
use world::World;

#[derive(Clone, Copy)]
pub struct Trial<'a> {
    pub executors: &'a [Executor],
    pub folder: &'a Path,
    pub cases: u32,
    pub seed: u64,
    /// Whether another thread keeps interrupting the runs.
    pub signals: bool,
}

/// What a trial came across, so that a test can tell that it tried what it meant to.
#[derive(Debug, Default)]
pub struct Coverage {
    /// Pairs of the executor asked for and one that served a call.
    pub served: HashSet<(Executor, Executor)>,
    /// The programs that filled the disk, once for each executor.
    pub full_disks: usize,
}

#[derive(Default)]
struct Seen {
    results: Vec<Vec<Option<i64>>>,
    buffers: Vec<Vec<u8>>,
    world: Vec<(String, Vec<u8>)>,
}

impl Trial<'_> {
    /// Panics with a shrunk program if any of the executors differs from `loop`.
    pub fn agree_with_loop(&self) -> Coverage {
        if self.signals { under_signals(|| self.compare()) } else { self.compare() }
    }

    fn compare(&self) -> Coverage {
        let config = Config {
            cases: self.cases,
            rng_seed: RngSeed::Fixed(self.seed),
            failure_persistence: None,
            max_shrink_iters: 400,
            ..Config::default()
        };
        let coverage = RefCell::default();
        let verdict = TestRunner::new(config).run(&programs(), |items| {
            let coverage = &mut coverage.borrow_mut();
            let expected = self.observe(&items, Executor::Loop, coverage);
            for &executor in self.executors {
                let seen = self.observe(&items, executor, coverage);
                prop_assert_eq!(&seen.results, &expected.results, "results of {}", executor);
                prop_assert!(seen.buffers == expected.buffers, "buffers of {}", executor);
                prop_assert!(seen.world == expected.world, "files of {}", executor);
            }
            Ok(())
        });
        verdict.unwrap_or_else(|error| panic!("{error}"));
        coverage.into_inner()
    }

    /// Three runs, the last with other offsets and descriptors, so that stale knowledge shows.
    fn observe(&self, items: &[Item], executor: Executor, coverage: &mut Coverage) -> Seen {
        let world = World::new(self.folder, self.signals);
        let Written { b, slots, buffers, numbers, arbitrary, .. } = Written::new(items, &world);
        let mut batch = b.build_for(executor).unwrap();
        for &buffer in &buffers {
            batch.bytes_mut(buffer).copy_from_slice(&pattern(buffer.len()));
        }
        let mut seen = Seen::default();
        for run in 0..3 {
            if run == 2 {
                numbers.iter().for_each(|&number| batch.set_number(number, 512));
                batch.set_fd(slots[2], &world.files[8]);
                batch.set_fd(slots[9], &world.files[0]);
            }
            batch.run();
            let mut results = results(&batch);
            for &call in &arbitrary {
                results[call] = results[call].map(|value| value.min(0));
            }
            seen.results.push(results);
            seen.buffers.extend(buffers.iter().map(|&buffer| batch.bytes(buffer).to_vec()));
            coverage.served.extend(batch.choices().map(|(_, by)| (executor, by)));
        }
        coverage.full_disks += usize::from(world.disk_is_full());
        seen.world = world.state();
        seen
    }
}
