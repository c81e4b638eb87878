//! Why there is no profile.

use std::io;

/// A cause, and its remedy where there is one.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ProfileError {
    /// There is no such command. Shells exit with 127 for this.
    #[error("cannot run {command:?}: {cause}. {remedy}")]
    CommandNotFound {
        /// The command as it was given.
        command: std::ffi::OsString,
        /// Where it was missed.
        cause: &'static str,
        /// What to do about it.
        remedy: &'static str,
    },
    /// The command exists, but cannot be run. Shells exit with 126 for this.
    #[error("cannot run {program:?}: {cause}. {remedy}")]
    CommandNotRunnable {
        /// The command's file.
        program: std::path::PathBuf,
        /// Why not.
        cause: String,
        /// What to do about it.
        remedy: &'static str,
    },
    /// The tracer may not or cannot follow the subject.
    #[error("cannot trace {subject}: {cause}. {remedy}")]
    Untraceable {
        /// What was to be traced.
        subject: String,
        /// Why not.
        cause: String,
        /// What to do about it.
        remedy: &'static str,
    },
    /// The eBPF tracer cannot be used.
    #[error(transparent)]
    Probe(#[from] ktoll_probe::ProbeError),
    /// A call of ktoll's own failed.
    #[error("cannot {action}: {source}")]
    System {
        /// What ktoll was doing.
        action: &'static str,
        /// The kernel's answer.
        source: io::Error,
    },
}

impl ProfileError {
    /// For `map_err`.
    pub(crate) fn system<E: Into<io::Error>>(action: &'static str) -> impl FnOnce(E) -> Self {
        move |error| Self::System { action, source: error.into() }
    }
}
