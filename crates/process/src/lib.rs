//! Launches a command, handles signals and reads `/proc` of other processes.
//!
//! To run a command, create a [`Supervisor`], fork a [`HeldChild`], release it, and wait for the
//! [`Child`]. The command gets the streams, signals and job control that it would without ktoll.
//!
//! To time a command with streams of your own, and then end all that it started, use a [`Tree`].

mod alias;
mod child;
mod descriptors;
mod error;
mod inherited;
mod launch;
pub mod proc;
pub mod program;
pub mod signals;
mod stderr;
mod supervisor;
mod tree;
mod warden;
mod witness;

pub use self::alias::Alias;
pub use self::child::Child;
pub use self::error::ProcessError;
pub use self::inherited::Inherited;
pub use self::launch::HeldChild;
pub use self::stderr::StderrPipe;
pub use self::supervisor::Supervisor;
pub use self::tree::{Exit, Tree, Usage};
