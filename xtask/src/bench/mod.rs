//! Benchmarks of ktoll against its targets. Peers run in turn with it, so both see the same drift.

mod measure;
mod memory;
mod scores;

use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;
use tempfile::TempDir;

use self::scores::Scores;
use crate::shell;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Suite {
    Measure,
}

#[derive(clap::Args)]
pub struct Args {
    /// The suites to run [default: all]
    suites: Vec<Suite>,
    /// How many times to run ktoll and each peer
    #[arg(long, default_value_t = 20, value_parser = clap::value_parser!(u32).range(2..))]
    runs: u32,
}

/// What every suite works with.
pub struct Bench {
    /// The release build.
    pub ktoll: PathBuf,
    pub runs: u32,
    pub scratch: TempDir,
}

impl Bench {
    /// Builds one of the C programs in `xtask/programs`.
    pub fn compile(&self, name: &str) -> Result<PathBuf> {
        let program = self.scratch.path().join(name);
        let source = shell::root().join(format!("xtask/programs/{name}.c"));
        shell::run(Command::new("cc").args(["-O2", "-o"]).arg(&program).arg(source))?;
        Ok(program)
    }
}

pub fn run(args: &Args) -> Result<()> {
    shell::run(shell::cargo().args(["build", "--release", "--locked", "--package", "ktoll"]))?;
    let bench = Bench {
        ktoll: shell::target().join("release/ktoll"),
        runs: args.runs,
        scratch: tempfile::tempdir_in(shell::target())?,
    };
    let all = <Suite as clap::ValueEnum>::value_variants();
    let mut scores = Scores::default();
    for suite in if args.suites.is_empty() { all } else { &args.suites } {
        match suite {
            Suite::Measure => measure::run(&bench, &mut scores)?,
        }
    }
    scores.finish()
}
