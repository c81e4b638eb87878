//! The records that pass between ktoll's stages: their types, units, statistics and JSON.
//!
//! Nothing here touches the kernel or prints. An unknown value is `None`, never 0.

mod host;
mod json;
mod params;
mod prices;
mod record;
pub mod stats;
mod units;
mod warning;

pub use host::{Cache, Cpu, CpuLimit, Host, IdleState, Seccomp, Topology};
pub use json::{ReadError, json_schema};
pub use params::{Param, Params};
pub use prices::{Method, Price, Prices, Status};
pub use record::{Body, FORMAT, Record};
pub use units::Nanos;
pub use warning::Warning;
