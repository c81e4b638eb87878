//! `ktoll predict`: a profile's time on other hosts.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, bail, ensure};
use clap::ValueHint;
use ktoll_advice::predict::Predictor;
use ktoll_record::{Body, Record};
use ktoll_render::Kind;

use crate::input::{self, PriceArgs};
use crate::output::{Output, OutputArgs, Stream, complain, formats_for};

const EXAMPLES: &str = "\
Gives a command's run time on each host, or the CPU time of a program that was attached to.

Examples:
  ktoll profile -o app.json -- ./app              First, here: the program's bill
  ktoll measure --for app.json -o there.json      Then, on the other host: the prices that it needs
  ktoll predict app.json there.json               How much slower it will be, and why
  ktoll measure --for app.json --hosts hosts.txt  The prices of a whole fleet
  ktoll predict app.json ktoll-fleet -o all.html  One page for all of its hosts";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES, mut_arg("format", formats_for(Kind::Prediction)))]
pub struct Args {
    /// A saved profile, or strace's output; - is standard input
    #[arg(value_hint = ValueHint::FilePath)]
    profile: PathBuf,

    /// The price lists of the other hosts, or folders of them
    #[arg(required = true, value_hint = ValueHint::AnyPath)]
    prices: Vec<PathBuf>,

    /// How many hosts to explain, and how many costs to list for each
    #[arg(long, value_name = "N|all", value_parser = super::rows, allow_negative_numbers = true)]
    top: Option<NonZeroUsize>,

    #[command(flatten)]
    output: OutputArgs,
}

pub fn run(args: Args, command_line: Vec<String>) -> Result<u8> {
    let inputs = args.prices.iter().chain([&args.profile]).map(PathBuf::as_path);
    input::check_stdin(inputs.clone())?;
    args.output.spare(inputs)?;
    let output =
        Output::prepare(args.output.clone(), Stream::Stdout, Kind::Prediction)?.top(args.top);
    let mut source = [profile_record(&args.profile, ", which comes before the price lists")?];
    PriceArgs::default().price_all(None, &mut source)?;
    let [source] = source;
    let profile = source.profile().expect("pricing keeps a record's kind");
    let mut predictor = Predictor::new(profile, &source.host)
        .with_context(|| format!("cannot predict from {}", input::name(&args.profile)))?;
    for path in &args.prices {
        add_lists(&mut predictor, path, &args.output)?;
    }
    let body = Body::Prediction(Box::new(predictor.finish()));
    let record = Record::new(source.host, SystemTime::now(), command_line, body);
    // The tracer's speed is of no concern here, but a log that was cut off is.
    let warnings = if source.source.is_some() { source.warnings } else { Vec::new() };
    output.record(&Record { warnings, ..record })?;
    Ok(crate::DONE)
}

/// The record at `path`, which must be a profile. `hint` adds to the error if it is not.
pub(super) fn profile_record(path: &Path, hint: &str) -> Result<Record> {
    let record = input::record(path)?;
    ensure!(
        record.profile().is_some(),
        "{} holds {}, where a profile is needed{hint}; save one with `ktoll profile -o app.json -- CMD`",
        input::name(path),
        Kind::of(&record)
    );
    Ok(record)
}

fn add_lists(predictor: &mut Predictor, path: &Path, output: &OutputArgs) -> Result<()> {
    let mut found = false;
    input::each(path, |file, record| {
        let Some(prices) = record.prices() else {
            // The profile, or an earlier prediction, may lie in the same folder.
            if file != path {
                return Ok(());
            }
            bail!(
                "{} holds {}, where a price list is needed; save one on the other host with \
                 `ktoll measure --for PROFILE -o prices.json`",
                input::name(file),
                Kind::of(&record)
            );
        };
        output.spare([file])?;
        match predictor.add(&record, prices, &input::label(file)) {
            Ok(()) => found = true,
            Err(error) if file != path => {
                complain("warning", &format!("{} is left out, as {error}", input::name(file)));
            }
            Err(error) => bail!("cannot predict with {}: {error}", input::name(file)),
        }
        Ok(())
    })?;
    ensure!(found, "{} holds no price list to predict with", input::name(path));
    Ok(())
}
