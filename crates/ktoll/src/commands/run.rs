//! `ktoll run`: fewer calls, with no rewrite.

use std::ffi::OsString;
use std::path::Path;

use anyhow::Result;
use clap::ValueHint;
use ktoll_profile::Inherited;
use ktoll_record::text;
use ktoll_run::{Merged, Report, Session, Unavailable};

use super::profile::{give_up, pass_on};
use crate::output::complain;

const EXAMPLES: &str = "\
The summary goes to stderr. The command keeps its streams, and ktoll exits with its status, or
with 2 if the command succeeded but a buffered write failed.

Examples:
  ktoll run -- sh count.sh < big.txt                Read ahead for a shell's `read` loop
  ktoll run --writes -- dd if=in of=out bs=1        Merge tiny writes to files as well
  ktoll run --writes --quiet -- perl log.pl > log   Print only errors";

#[derive(clap::Args)]
#[command(override_usage = "ktoll run [OPTIONS] [--] <CMD>...", after_help = EXAMPLES)]
pub struct Args {
    /// The command to run, and its arguments
    #[arg(required = true, value_name = "CMD", trailing_var_arg = true)]
    #[arg(value_hint = ValueHint::CommandWithArguments)]
    command: Vec<OsString>,

    /// Merge tiny writes to files too. Other processes see them up to 50 ms later
    #[arg(long)]
    writes: bool,

    /// Print no summary
    #[arg(short, long)]
    quiet: bool,
}

pub fn run(args: Args, inherited: Inherited) -> Result<u8> {
    let session = Session::start(args.writes);
    let prepare = |program: &Path| {
        if let Some(list) = session.as_ref().ok().and_then(|session| session.preload_for(program)) {
            // SAFETY: ktoll has started no thread.
            #[allow(unsafe_code)]
            unsafe {
                std::env::set_var("LD_PRELOAD", list);
            }
        }
    };
    let status = match ktoll_profile::run_untraced(&args.command, inherited, prepare) {
        Ok(status) => status,
        Err(error) => {
            session.into_iter().for_each(Session::abandon);
            return Ok(give_up(&error));
        }
    };
    let report = session.map(Session::finish);
    if !args.quiet {
        summary(report.as_ref()).iter().for_each(|line| complain("ktoll run", line));
    }
    let failures = report.map(|report| report.failures).unwrap_or_default();
    failures.iter().for_each(|failure| complain("error", &failure.to_string()));
    Ok(if status.success() && !failures.is_empty() { crate::ERROR } else { pass_on(status) })
}

fn summary(report: Result<&Report, &Unavailable>) -> Vec<String> {
    let report = match report {
        Ok(report) => report,
        Err(why) => return vec![format!("stood aside, as {}; {}", why.reason, why.remedy)],
    };
    let merged = [(report.reads, "reads"), (report.writes, "writes")];
    let merged = merged.iter().filter(|(calls, _)| calls.served > calls.made);
    let avoided: u64 = merged.clone().map(|(calls, _)| calls.served - calls.made).sum();
    let became = |(calls, noun): &(Merged, &str)| {
        format!("{} {noun} became {}", text::count(calls.served), text::count(calls.made))
    };
    let first = match (avoided, report.asides.is_empty() && report.failures.is_empty()) {
        (0, true) => "avoided no calls, as it saw no long run of tiny reads or writes".to_owned(),
        (0, false) => "avoided no calls".to_owned(),
        _ => {
            let parts = Vec::from_iter(merged.map(became)).join(", and ");
            format!("avoided {} calls: {parts}", text::count(avoided))
        }
    };
    let asides = report.asides.iter();
    let asides = asides.map(|it| format!("stood aside for {}: {}", it.program, it.reason));
    [first].into_iter().chain(asides).collect()
}
