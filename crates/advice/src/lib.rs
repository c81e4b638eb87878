//! Advice drawn from ktoll's records by pure functions. Nothing here touches the kernel or prints.

pub mod activity;
mod causes;
pub mod compare;
pub mod counts;
mod findings;
pub mod pricing;

pub use causes::{EXPLAIN_CASES, explain};
pub use findings::findings;
