//! `ktoll report`: saved records and other tools' output, priced and in any form.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::ValueHint;
use ktoll_formats::Kind;
use ktoll_record::Record;

use crate::appraiser::{Appraiser, PriceArgs};
use crate::input;
use crate::output::{Output, OutputArgs, Stream};

const EXAMPLES: &str = "\
Reads ktoll's records, and the output of strace -c, perf stat, vmstat, Google Benchmark, lmbench's
lat_ctx and lat_syscall, and tsuna/contextswitch, also inside a mail, a ticket or a log.

Examples:
  ktoll report host.json                        A saved record, as a table
  ktoll report strace.txt                       A bill and findings, at this machine's prices
  ktoll report strace.txt --prices db1.json     At the prices of the host that it ran on
  vmstat 1 10 | ktoll report -                  The share of the CPUs that switching takes
  ktoll report bench.csv -o bench.json          Another tool's results as a ktoll record";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Records or other tools' output; - is standard input
    #[arg(value_name = "FILE", required = true, value_hint = ValueHint::FilePath)]
    files: Vec<PathBuf>,

    #[command(flatten)]
    prices: PriceArgs,

    /// How many rows each list of the table shows
    #[arg(long, value_name = "N|all", value_parser = super::profile::rows, allow_negative_numbers = true)]
    top: Option<NonZeroUsize>,

    #[command(flatten)]
    output: OutputArgs,
}

pub fn run(args: Args) -> Result<u8> {
    let paths = args.files.iter().map(PathBuf::as_path).chain(args.prices.path());
    ensure!(paths.filter(|path| *path == "-").count() < 2, "standard input can be read only once");
    let mut appraiser = Appraiser::prepare(&args.prices)?;
    let mut records = Vec::new();
    for path in &args.files {
        records.extend(input::records(path)?);
    }
    let outputs = outputs(&records, &args)?;
    appraiser.price_all(&mut records)?;
    for (nth, (record, output)) in records.iter().zip(outputs).enumerate() {
        if nth > 0 && output.format().name() == "table" {
            Stream::Stdout.write("\n")?;
        }
        output.record(record)?;
    }
    Ok(crate::DONE)
}

/// A place for each record, checked before anything is measured or printed.
fn outputs(records: &[Record], args: &Args) -> Result<Vec<Output>> {
    ensure!(
        records.len() == 1 || !args.output.saves(),
        "-o takes one record, and there are {}; redirect the output instead",
        records.len()
    );
    let prepare = |record| Output::prepare(args.output.clone(), Stream::Stdout, Kind::of(record));
    records.iter().map(|record| Ok(prepare(record)?.top(args.top))).collect()
}
