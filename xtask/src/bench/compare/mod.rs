//! The targets of `ktoll compare`.

pub mod fleet;
pub mod gate;
