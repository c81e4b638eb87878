//! ktoll's eBPF programs and their loader. `docs/ebpf.md` gives the method.

mod error;
mod event;
mod object;
mod row;
mod shape;
mod sys;
mod tally;
mod trace;
mod variant;
mod wire;

pub use error::{ProbeError, check_requirements};
pub use event::{Event, Happening, Reading, StackCopy};
pub use row::Row;
pub use shape::{Abi, Operand, Role, Shape};
pub use tally::{LATENCY_BUCKETS, SIZE_BUCKETS, Tally};
pub use trace::{Calibration, MOST_THREADS, SyscallProbes};
pub use variant::Variant;
