//! The parts of a price whose operation includes work in user space.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Nanos;

/// What a price is made of. Each part is a median, so they add up to `ns` only roughly.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Breakdown {
    /// The work by itself, undisturbed and with warm caches.
    pub work_ns: Nanos,
    /// The hand-off or the system call by itself. Null where there is neither.
    pub direct_ns: Option<Nanos>,
    /// The rest: refilling caches and TLBs, or sharing a core. Noise can make it negative.
    pub indirect_ns: Nanos,
    /// The low end of `indirect_ns`. At 0 or below, it cannot be told from nothing.
    pub indirect_low_ns: Nanos,
    /// The high end of `indirect_ns`.
    pub indirect_high_ns: Nanos,
}

impl Breakdown {
    /// The indirect cost, if it stands clear of the noise.
    pub fn resolved(&self) -> Option<Nanos> {
        (self.indirect_low_ns.0 > 0.0).then_some(self.indirect_ns)
    }
}
