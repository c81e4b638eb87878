//! Runs a command with no tracer, for `ktoll run`.

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitStatus;

use crate::launch::{self, Held};
use crate::watch::Watch;
use crate::{Inherited, Options, ProfileError, Subject};

/// Runs `command` to its end, with streams, signals and job control as [`profile`](crate::profile)
/// gives it. `prepare` first gets the file that will run, and may change this process's environment.
pub fn run_untraced(
    command: &[OsString],
    inherited: Inherited,
    prepare: impl FnOnce(&Path),
) -> Result<ExitStatus, ProfileError> {
    prepare(&launch::resolve(command)?.0);
    let mut watch = Watch::new(&Subject::Command(command.to_vec()), &Options::default())?;
    Held::fork(command, &inherited, &watch)?.release().wait(&mut watch)
}
