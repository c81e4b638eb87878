//! Lines through the prices of a case at several sizes.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Nanos;

/// The cost of a whole batch, as `fixed_ns + size × each_ns`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Fit {
    /// The case, as `family.name`.
    pub case: String,
    /// The value of the prices' `executor` parameter.
    pub executor: String,
    /// The calls in one unit of `size`: 3 for an open, a read and a close.
    pub calls_each: u64,
    /// What a batch costs whatever its size. It is never below 0.
    pub fixed_ns: Nanos,
    /// What one more unit of `size` costs.
    pub each_ns: Nanos,
    /// How far the furthest price is from the line, as a share of that price.
    pub worst_error: f64,
    /// The least size at which this line is under that of plain calls; null if it saves nothing.
    pub break_even_size: Option<u64>,
    /// What a call saves by not entering the kernel itself. For `merge` it is an upper bound.
    pub mode_switch_ns: Option<Nanos>,
}
