//! The subcommands, one to a file.

mod compare;
mod compare_counts;
mod completions;
mod explain;
mod man;
mod measure;
mod predict;
mod profile;
mod report;
mod run;
mod tune;
mod watch;

use std::num::NonZeroUsize;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use ktoll_process::Inherited;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Measure what calls, clocks and context switches cost on this machine
    Measure(measure::Args),
    /// Explain why calls and switches cost what they do on a host, and what would lower that
    Explain(explain::Args),
    /// Say what a program pays for its system calls, and what a fix would save
    Profile(profile::Args),
    /// Show live which processes keep the kernel busy, and what switches and interrupts cost
    Watch(watch::Args),
    /// Run a program with its tiny reads and writes merged into a few large calls
    Run(run::Args),
    /// Try settings such as CPU affinity on a program, and say which makes it faster
    Tune(tune::Args),
    /// Predict how long a profiled program would take on other hosts, from their prices
    Predict(predict::Args),
    /// Show saved records, and price the output of strace -c, perf stat, vmstat and others
    Report(report::Args),
    /// Compare hosts, kernels or versions of a program, and fail on a regression
    Compare(compare::Args),
    /// Print a script that completes commands, flags and cases in your shell
    Completions(completions::Args),
    /// Print or install the manual pages
    Man(man::Args),
}

impl Command {
    /// Gives the exit status. `command_line` is for the record.
    pub fn run(self, command_line: Vec<String>, inherited: Inherited) -> Result<u8> {
        match self {
            Self::Measure(args) => measure::run(args, command_line),
            Self::Compare(args) => compare::run(args, command_line),
            Self::Completions(args) => completions::run(args),
            Self::Man(args) => man::run(args),
            Self::Explain(args) => explain::run(args, command_line),
            Self::Predict(args) => predict::run(args, command_line),
            Self::Profile(args) => profile::run(args, command_line, inherited),
            Self::Report(args) => report::run(args),
            Self::Run(args) => run::run(args, inherited),
            Self::Tune(args) => tune::run(args, command_line),
            Self::Watch(args) => watch::run(args, command_line),
        }
    }
}

pub fn time_span(text: &str) -> Result<Duration> {
    humantime::parse_duration(text).context("expected a time with its unit, such as 500ms or 3s")
}

/// The value of `--budget`. `longest` is the limit, with its name in an error.
fn budget(text: &str, (longest, in_words): (Duration, &str)) -> Result<Duration> {
    let budget = time_span(text)?;
    ensure!(!budget.is_zero(), "the budget must be more than 0");
    ensure!(budget <= longest, "the budget must be at most {in_words}");
    Ok(budget)
}

/// The value of `--top`.
fn rows(text: &str) -> Result<NonZeroUsize> {
    match text {
        "all" => Ok(NonZeroUsize::MAX),
        _ => text.parse().ok().context("expected a whole number from 1 up, or 'all'"),
    }
}
