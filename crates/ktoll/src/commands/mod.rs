//! The subcommands, one to a file.

mod measure;
mod profile;

use std::time::Duration;

use anyhow::{Context, Result};
use ktoll_profile::Inherited;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Measure what calls, clocks and context switches cost on this machine
    Measure(measure::Args),
    /// Say what a program pays for its system calls, and what a fix would save
    Profile(profile::Args),
}

impl Command {
    /// Gives the exit status. `command_line` is for the record.
    pub fn run(self, command_line: Vec<String>, inherited: Inherited) -> Result<u8> {
        match self {
            Self::Measure(args) => measure::run(args, command_line),
            Self::Profile(args) => profile::run(args, command_line, inherited),
        }
    }
}

fn time_span(text: &str) -> Result<Duration> {
    humantime::parse_duration(text).context("expected a time with its unit, such as 500ms or 3s")
}
