//! Advice drawn from ktoll's records by pure functions. Nothing here touches the kernel or prints.

mod findings;
pub mod pricing;

pub use findings::findings;
