//! Describe many system calls, dependent ones included, and run them with the fewest crossings
//! into the kernel that the host allows.
//!
//! A [`Builder`] hands out a typed [`Call`] for each call that you add. Later calls take it as an
//! input, and the built [`Batch`] takes it to give you the result. Running never allocates.
//!
//! ```
//! use ktoll_batch::{Builder, OpenFlags};
//!
//! let mut b = Builder::new();
//! let (path, buffer) = (b.path(""), b.buffer(64 * 1024));
//! let file = b.open(path, OpenFlags::READ);
//! let stat = b.stat_fd(file);
//! let text = b.read(file, buffer.first(stat.size()));
//! b.close(file);
//! let mut batch = b.build()?;
//!
//! for name in ["Cargo.toml", "src/lib.rs"] {
//!     batch.set_path(path, name)?;
//!     batch.run();
//!     assert_eq!(batch.get(text)?, std::fs::read(name)?);
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! `docs/batch.md` defines what a run means and when each [`Executor`] is used.

mod batch;
mod builder;
mod check;
mod entries;
mod error;
mod executor;
mod flags;
mod handle;
mod inputs;
pub mod kind;
mod mapping;
mod memory;
mod program;
#[doc(hidden)]
pub mod raw;
mod results;
mod stat;

pub use batch::Batch;
pub use builder::Builder;
pub use entries::{Entries, Entry};
pub use error::{Errno, Error, Failure, Outcome, Problem};
pub use executor::Executor;
pub use flags::{AcceptFlags, MapFlags, MessageFlags, OpenFlags, RenameFlags, StatFlags};
pub use handle::{
    Amount, Buffer, Call, Fd, FdSlot, Label, Location, NumberSlot, PathSlot, Span, When,
};
pub use mapping::Mapping;
pub use program::{MAX_CALLS, MAX_VECTORS};
pub use stat::{FileType, Stat};
