//! The ways to run a batch.

mod arch;
mod engine;
mod files;
mod merge;
mod module;
mod ring;
mod run;
mod stage;
mod uring;

use std::fmt;
use std::ops::Range;
use std::str::FromStr;

pub(crate) use engine::Engine;
pub(crate) use run::Run;

use crate::Error;

/// A way to run a batch. All give the same results, and each leaves to `Loop` the calls that it
/// cannot serve: [`Batch::choices`](crate::Batch::choices) says which.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Executor {
    /// The best of the others for each stretch of the batch.
    #[default]
    Auto,
    /// Plain system calls.
    Loop,
    /// Adjacent reads, writes or sends become one call.
    Merge,
    /// io_uring overlaps independent calls that wait for storage.
    Uring,
    /// The ktoll kernel module runs many calls in one entry.
    Module,
}

impl Executor {
    /// Every executor.
    pub const ALL: &[Self] = &[Self::Auto, Self::Loop, Self::Merge, Self::Uring, Self::Module];

    /// The name in lower case, as [`str::parse`] takes it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Auto => "auto",
            Self::Loop => "loop",
            Self::Merge => "merge",
            Self::Uring => "uring",
            Self::Module => "module",
        }
    }
}

impl fmt::Display for Executor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Executor {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let known = Self::ALL.iter().find(|executor| executor.name() == name);
        known.copied().ok_or_else(|| Error::UnknownExecutor(name.to_owned()))
    }
}

/// An executor other than `loop`.
pub(crate) trait Execute: fmt::Debug + Send + Sync {
    /// Serves the first calls of `calls`, which is not empty, exactly as [`Run::plain`] would:
    /// it sets their `results` and `served_by`, and moves `resume`. It must not allocate.
    ///
    /// Returns the first call that it did not serve. The engine offers that one and the rest to
    /// the next executor.
    fn run(&mut self, run: &mut Run<'_>, calls: Range<usize>) -> usize;

    /// Notes that a descriptor slot now holds another file.
    fn forget_fd(&mut self, _slot: usize) {}
}
