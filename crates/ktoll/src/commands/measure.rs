//! `ktoll measure`: the price list.

use std::num::NonZeroU64;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use clap::ValueHint;
use ktoll_host::CpuSet;
use ktoll_measure::{Case, Options};
use ktoll_record::{Body, Record};
use ktoll_render::{Entry, Kind};

use crate::fleet::{self, FleetArgs, Request};
use crate::input;
use crate::output::{Output, OutputArgs, Stream, formats_for};
use crate::progress::Progress;

const MAX_BUDGET: Duration = Duration::from_secs(3600);
const MAX_REPETITIONS: u64 = 1_000_000;

const EXAMPLES: &str = "\
Examples:
  ktoll measure                             The default list, in about 3 s
  ktoll measure --list                      What each case measures
  ktoll measure 'clock.*' syscall.getuid    Some cases only
  ktoll measure 'switch.*' --cpus 2,3       On CPUs of your choice
  ktoll measure --all                       Every experiment too, in about 30 s
  ktoll measure switch.ring:count=8,bytes=96K/3M
                                            A sweep, with values of your choice
  ktoll measure --budget 30s -o host.json   Measure for longer, and save the record
  ktoll measure --for app.json -o b.json    The cases that price a profile, for ktoll predict
  ktoll measure --hosts hosts.txt           Every host in the file, through ssh";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES, mut_arg("format", formats_for(Kind::Prices)))]
pub struct Args {
    /// Cases to measure, by name or by a quoted pattern such as 'clock.*'; to choose variants, add
    /// a colon and their parameters
    #[arg(value_name = "GLOB")]
    globs: Vec<String>,

    /// Include the cases that the default list leaves out
    #[arg(long)]
    all: bool,

    /// Measure the cases that price this saved profile, for `ktoll predict`; - is standard input
    #[arg(long = "for", value_name = "PROFILE", value_hint = ValueHint::FilePath)]
    #[arg(conflicts_with = "all")]
    profile: Option<PathBuf>,

    /// Describe each case, without measuring
    #[arg(long)]
    list: bool,

    /// Time for the whole run, such as 500ms or 10s, up to 1h [default: about 0.1 s a case]
    #[arg(long, value_name = "TIME", value_parser = budget, allow_hyphen_values = true)]
    budget: Option<Duration>,

    /// Take exactly N timings of each case, unless --budget runs out first
    #[arg(long, value_name = "N", value_parser = repetitions, allow_negative_numbers = true)]
    repetitions: Option<NonZeroU64>,

    /// CPUs to use, such as 2,3 or 4-7; cases run on the lowest, and use the others for partners
    #[arg(long, value_name = "LIST")]
    cpus: Option<CpuSet>,

    #[command(flatten)]
    output: OutputArgs,

    #[command(flatten)]
    fleet: FleetArgs,
}

pub fn run(mut args: Args, command_line: Vec<String>) -> Result<u8> {
    if let Some(path) = &args.profile {
        input::check_stdin(args.fleet.hosts.iter().chain([path]).map(PathBuf::as_path))?;
        args.output.spare([path.as_path()])?;
        let record = super::predict::profile_record(path, "")?;
        args.globs.extend(record.profile().into_iter().flat_map(ktoll_advice::predict::cases));
    }
    let cases = ktoll_measure::select(&args.globs, args.all)?;
    let options = Options { budget: args.budget, repetitions: args.repetitions, cpus: args.cpus };
    if let Some(list) = &args.fleet.hosts {
        let request =
            Request { globs: &args.globs, all: args.all, cases: &cases, options: &options };
        return fleet::run(list, &args.fleet, &request, args.output);
    }
    let kind = if args.list { Kind::Listing } else { Kind::Prices };
    let output = Output::prepare(args.output, Stream::Stdout, kind)?;
    if args.list {
        output.listing(&entries(&cases))?;
    } else {
        output.record(&measure(&cases, &options, command_line)?)?;
    }
    Ok(crate::DONE)
}

pub(super) fn measure(
    cases: &[Case],
    options: &Options,
    command_line: Vec<String>,
) -> Result<Record> {
    let (host, start) = (ktoll_host::facts(), SystemTime::now());
    let mut progress = Progress::new("Measuring");
    let measurement = ktoll_measure::measure(cases, options, &mut |share| progress.show(share))?;
    let body = Body::Prices(measurement.prices);
    let record = Record::new(host, start, command_line, body);
    Ok(Record { warnings: measurement.warnings, ..record })
}

/// One entry a case, however many variants it has.
fn entries(cases: &[Case]) -> Vec<Entry<'static>> {
    let mut entries: Vec<_> =
        cases.iter().map(|case| Entry { name: case.id.name(), description: case.about }).collect();
    entries.dedup();
    entries
}

pub(super) fn budget(text: &str) -> Result<Duration> {
    super::budget(text, (MAX_BUDGET, "1 hour"))
}

fn repetitions(text: &str) -> Result<NonZeroU64> {
    let count = text.parse().ok().filter(|count: &NonZeroU64| count.get() <= MAX_REPETITIONS);
    count.with_context(|| format!("expected a whole number from 1 to {MAX_REPETITIONS}"))
}
