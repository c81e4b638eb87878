//! Drives the probes of `bpf/softirq.c`.

use aya::maps::{Array, MapData};
use ktoll_record::Nanos;

use crate::error::{ProbeError, failed};
use crate::object::Object;

const OBJECT: &[u8] = crate::arch::object!("softirq");

/// Sums over NET_RX softirqs.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct SoftirqTotals {
    /// How many ran.
    pub softirqs: u64,
    /// The time between their tracepoints.
    pub raw: Nanos,
    /// The part of `raw` that is the probes' own.
    pub probes: Nanos,
}

/// Attached probes that time the NET_RX softirqs which run on top of one thread.
pub struct SoftirqProbes {
    _object: Object,
    state: Array<MapData, [u64; 5]>,
    seen: [u64; 5],
}

impl SoftirqProbes {
    /// Loads and attaches the probes for the calling thread.
    pub fn attach() -> Result<Self, ProbeError> {
        let mut object = Object::load(OBJECT, |_| ())?;
        object.visit_tasks("claim")?;
        object.attach()?;
        Ok(Self { state: object.map(".bss")?, _object: object, seen: [0; 5] })
    }

    /// The sums since the last time.
    pub fn take(&mut self) -> Result<SoftirqTotals, ProbeError> {
        let now = self.state.get(&0, 0).map_err(failed("read the softirq times"))?;
        let before = std::mem::replace(&mut self.seen, now);
        let [softirqs, raw, probes] = std::array::from_fn(|field| now[field] - before[field]);
        Ok(SoftirqTotals { softirqs, raw: Nanos(raw as f64), probes: Nanos(probes as f64) })
    }
}
