//! ktoll's eBPF programs and their loader.

mod shape;
mod tally;
mod variant;

pub use shape::{Abi, Operand, Role, Shape};
pub use tally::{LATENCY_BUCKETS, SIZE_BUCKETS, Tally};
pub use variant::Variant;
