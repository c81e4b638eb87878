//! Drives the probes of `bpf/crossing.c`.

use std::hash::{BuildHasher, RandomState};

use aya::maps::{Array, MapData};
use aya::programs::tp_btf::BtfTracePointLink;

use crate::error::{ProbeError, failed};
use crate::object::Object;

const OBJECT: &[u8] = crate::arch::object!("crossing");

/// Sums over marked calls. Stamps are on `CLOCK_MONOTONIC`, and their sums wrap.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct CrossingTotals {
    /// Calls stamped on the way in.
    pub entries: u64,
    /// The sum of those stamps.
    pub entered_ns: u64,
    /// Calls stamped on the way out.
    pub exits: u64,
    /// The sum of those stamps.
    pub left_ns: u64,
    /// Calls that timed the probes' clock.
    pub clock_reads: u64,
    /// What those reads took.
    pub clock_ns: u64,
}

/// Probes that stamp one thread's marked calls. While attached they slow every call on the host.
pub struct CrossingProbes {
    links: Vec<BtfTracePointLink>,
    object: Object,
    totals: Array<MapData, [u64; 6]>,
    seen: [u64; 6],
    stamp_mark: u64,
    clock_mark: u64,
}

impl CrossingProbes {
    /// Loads the probes, and leaves them detached.
    pub fn load() -> Result<Self, ProbeError> {
        let stamp_mark = RandomState::new().hash_one(std::process::id());
        let clock_mark = !stamp_mark;
        let mut object = Object::load(OBJECT, |loader| {
            loader.override_global("stamp_mark", &stamp_mark, true);
            loader.override_global("clock_mark", &clock_mark, true);
        })?;
        let totals = object.map(".bss")?;
        Ok(Self { links: Vec::new(), object, totals, seen: [0; 6], stamp_mark, clock_mark })
    }

    /// A call with this first argument is stamped on its way in and out.
    pub fn stamp_mark(&self) -> u64 {
        self.stamp_mark
    }

    /// A call with this first argument times one read of the probes' clock.
    pub fn clock_mark(&self) -> u64 {
        self.clock_mark
    }

    /// Runs `untraced` with the probes detached, and then attaches them.
    pub fn attach_after<T>(&mut self, untraced: impl FnOnce() -> T) -> Result<T, ProbeError> {
        self.links.clear();
        let result = untraced();
        self.links = self.object.attach_while_held()?;
        Ok(result)
    }

    /// The sums since the last time.
    pub fn take(&mut self) -> Result<CrossingTotals, ProbeError> {
        let now = self.totals.get(&0, 0).map_err(failed("read the probes' stamps"))?;
        let before = std::mem::replace(&mut self.seen, now);
        let [entries, entered_ns, exits, left_ns, clock_reads, clock_ns] =
            std::array::from_fn(|field| now[field].wrapping_sub(before[field]));
        Ok(CrossingTotals { entries, entered_ns, exits, left_ns, clock_reads, clock_ns })
    }
}
