//! The tests that run with each tracer.

mod attach;
mod bill;
mod counts;
mod launch;
mod stacks;
pub mod waste;
