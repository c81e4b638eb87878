//! One way of a system call: into the kernel, or out of it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Nanos;

/// How the figure of `syscall.entry` or `syscall.exit` was reached, and how far it holds.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Crossing {
    /// The time between the stamp in user space and the probe's.
    pub raw_ns: Nanos,
    /// `raw_ns` less this way's half of the stamps' cost. It may be below 0 if not `resolved`.
    pub corrected_ns: Nanos,
    /// How far the true time may be from `corrected_ns`, to either side.
    pub uncertainty_ns: Nanos,
    /// The call's own work between the two ways, if it could be told from the probes' cost.
    pub body_ns: Option<Nanos>,
    /// The corrected times of both ways and `body_ns` together.
    pub sum_ns: Nanos,
    /// The whole call with the probes detached, which the sum should equal.
    pub untraced_ns: Nanos,
    /// Whether the two ways could be told apart. If not, trust only `low_ns` and `high_ns`.
    pub resolved: bool,
}
