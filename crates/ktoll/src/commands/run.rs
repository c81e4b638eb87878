//! `ktoll run`: fewer calls, with no rewrite.

use std::ffi::OsString;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use anyhow::Result;
use clap::ValueHint;
use ktoll_process::{HeldChild, Inherited, ProcessError, StderrPipe, Supervisor, program, signals};
use ktoll_record::text;
use ktoll_run::{Merged, Report, Session, Unavailable};

use crate::output::complain;

const EXAMPLES: &str = "\
The summary goes to stderr. The command keeps its streams, and ktoll exits with its status, or
with 2 if the command succeeded but a merged read or write went wrong.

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
    // With no summary to print, ktoll need not hold a pipe that the command has closed.
    let mut stderr = args.quiet.then(StderrPipe::find).flatten();
    let status = match run_command(&args.command, &inherited, session.as_ref().ok(), &mut stderr) {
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
    stderr.filter(|_| !failures.is_empty()).into_iter().for_each(StderrPipe::reopen);
    failures.iter().for_each(|failure| complain("error", &failure.to_string()));
    Ok(if status.success() && !failures.is_empty() { crate::ERROR } else { pass_on(status) })
}

/// Runs the command to its end, with the shim preloaded if the program can take it.
fn run_command(
    command: &[OsString],
    inherited: &Inherited,
    session: Option<&Session>,
    stderr: &mut Option<StderrPipe>,
) -> Result<ExitStatus, ProcessError> {
    let (program, _) = program::resolve(command)?;
    if let Some(list) = session.and_then(|session| session.preload_for(&program)) {
        // SAFETY: ktoll has started no thread.
        #[allow(unsafe_code)]
        unsafe {
            std::env::set_var("LD_PRELOAD", list);
        }
    }
    let mut supervisor = Supervisor::for_command()?;
    let mut child = HeldChild::fork(command, inherited, &supervisor)?.release();
    supervisor.wait_polling(&mut child, |child| stderr.iter_mut().for_each(|it| it.poll(child)))
}

/// Prints the error, and returns the status that a shell gives for a command that cannot start.
pub(super) fn give_up(error: &ProcessError) -> u8 {
    complain("error", &error.to_string());
    match error {
        ProcessError::CommandNotFound { .. } => 127,
        ProcessError::CommandNotRunnable { .. } => 126,
        ProcessError::System { .. } => crate::ERROR,
    }
}

/// Ends as the command did. A shell stops a loop for a death by SIGINT, but not for status 130.
pub(super) fn pass_on(status: ExitStatus) -> u8 {
    match status.signal() {
        Some(signal) => signals::die_by(signal),
        None => status.code().map_or(crate::ERROR, |code| code as u8),
    }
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
