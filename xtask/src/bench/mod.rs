//! Benchmarks of ktoll against its targets. The tools that it is compared with, its peers, run
//! alternately with it, so that both see the same conditions.

mod batch;
mod compare;
mod explain;
mod measure;
mod measure_all;
mod memory;
mod module;
mod parts;
mod polled;
mod predict;
mod profile;
mod run;
mod scores;
mod strace_log;
mod tune;
mod watch;

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};
use ktoll_record::stats::Sample;
use ktoll_record::{Prices, Record};
use tempfile::TempDir;

use self::scores::Scores;
use crate::shell;

const EXAMPLES: &str = "\
Examples:
  cargo xtask bench --list
  cargo xtask bench measure
  cargo xtask bench profile.start profile.added --runs 3
  cargo xtask bench profile.waste --waste tiny-writes --tracer ptrace";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// What to run: a group such as profile, or a part such as profile.start [default: all]
    #[arg(value_name = "PART")]
    parts: Vec<String>,
    /// Describe each part, without running it
    #[arg(long)]
    list: bool,
    /// How many times to run ktoll and each peer [default: as --list says]
    #[arg(long, value_parser = clap::value_parser!(u32).range(2..))]
    runs: Option<u32>,
    /// A ktoll to measure, in place of a new release build
    #[arg(long, value_name = "PATH")]
    ktoll: Option<PathBuf>,
    #[command(flatten)]
    profile: profile::Args,
    #[command(flatten)]
    tune: tune::Args,
}

/// The settings and the scratch folder of one part of the benchmark.
pub struct Bench<'a> {
    /// The release build.
    pub ktoll: PathBuf,
    pub runs: u32,
    pub scratch: TempDir,
    pub profile: &'a profile::Args,
    pub tune: &'a tune::Args,
}

impl Bench<'_> {
    /// Builds one of the C programs in `xtask/programs`.
    pub fn compile(&self, name: &str) -> Result<PathBuf> {
        let program = self.scratch.path().join(name);
        let source = shell::root().join(format!("xtask/programs/{name}.c"));
        shell::run(Command::new("cc").args(["-O2", "-o"]).arg(&program).arg(source))?;
        Ok(program)
    }
}

pub fn run(args: &Args) -> Result<()> {
    let parts = parts::select(&args.parts)?;
    if args.list {
        for part in parts {
            println!("{:<18} {:>2} runs  {}", part.name, part.runs, part.about);
        }
        return Ok(());
    }
    parts::check_packages(&parts)?;
    if parts.iter().any(|part| part.group() == "profile") {
        args.profile.check()?;
    }
    let needs_root = parts.iter().any(|part| part.group() == "stalls");
    anyhow::ensure!(!needs_root || rustix::process::geteuid().is_root(), "stalls needs root");
    let ktoll = match &args.ktoll {
        Some(path) => path.canonicalize()?,
        None => shell::build_ktoll(false)?,
    };
    let mut scores = Scores::default();
    for part in parts {
        let bench = Bench {
            ktoll: ktoll.clone(),
            runs: args.runs.unwrap_or(part.runs),
            scratch: tempfile::tempdir_in(shell::target())?,
            profile: &args.profile,
            tune: &args.tune,
        };
        scores.begin(part.name);
        // A whole run takes most of an hour, so one part's failure must not end it.
        if let Err(error) = (part.run)(&bench, &mut scores) {
            scores.fail(part.name, &error);
        }
    }
    scores.finish()
}

fn parse_prices(json: &str) -> Result<Prices> {
    Ok(Record::from_json(json)?.prices().context("the record is not a price list")?.clone())
}

fn sample<T>(items: &[T], value: impl Fn(&T) -> f64) -> Result<Sample> {
    Sample::new(items.iter().map(value)).context("no runs")
}
