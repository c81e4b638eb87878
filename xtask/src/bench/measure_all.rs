//! The targets of `ktoll measure --all`.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use ktoll_record::Nanos;

use super::scores::Scores;
use super::{Bench, memory, parse_prices, sample};
use crate::shell;

const ALL: [&str; 2] = ["measure", "--all"];
const MAX_TIME: Nanos = Nanos(45e9);
const MAX_MIB: f64 = 512.0;

pub fn run(bench: &Bench, scores: &mut Scores) -> Result<()> {
    let saved = bench.scratch.path().join("all.json");
    let runs = (0..bench.runs).map(|_| on_a_terminal(bench, &saved)).collect::<Result<Vec<_>>>()?;
    let slowest = Nanos(sample(&runs, |run| run.wall.0)?.max());
    scores.target("`measure --all`", "45 s or less", slowest.to_string(), slowest <= MAX_TIME);

    let prices = parse_prices(&fs::read_to_string(saved)?)?.prices;
    let priced = prices.iter().filter(|price| price.ns.is_some()).count();
    scores.context("Variants with a figure", format!("{priced} of {}", prices.len()));

    let steps = percentages(&runs[0].stdout);
    scores.target("Progress", "shown", format!("{steps} different percentages"), steps >= 20);

    // Sampling memory slows ktoll down, so this is a separate run from the timed one.
    let mib = memory::peak_mib(Command::new(&bench.ktoll).args(ALL))?;
    scores.target("Peak memory", "under 512 MiB", format!("{mib:.0} MiB"), mib < MAX_MIB);

    let (open, files, processes) = kill_with_files_open(bench)?;
    let figure = format!("{files} files and {processes} processes, of {open} files open");
    scores.target("Left by SIGKILL", "nothing", figure, files + processes == 0);
    Ok(())
}

/// Progress is drawn only on a terminal.
fn on_a_terminal(bench: &Bench, saved: &Path) -> Result<shell::Captured> {
    let line = "stty cols 100 rows 40; \"$KTOLL\" measure --all -o \"$SAVED\" >/dev/null";
    let mut command = Command::new("script");
    command.args(["--quiet", "--return", "--command", line, "/dev/null"]).stdin(Stdio::null());
    shell::capture(command.env("KTOLL", &bench.ktoll).env("SAVED", saved).env("TERM", "xterm"))
}

fn percentages(screen: &str) -> usize {
    let bars = screen.split("Measuring").skip(1);
    let shown = bars.filter_map(|bar| bar.split_once('%')?.0.rsplit(' ').next());
    BTreeSet::from_iter(shown).len()
}

/// Kills a run, and returns the counts of temporary files that were open, of files left behind
/// and of processes left behind.
fn kill_with_files_open(bench: &Bench) -> Result<(usize, usize, usize)> {
    let folder = tempfile::tempdir_in(bench.scratch.path())?;
    let mut command = Command::new(&bench.ktoll);
    command.args(ALL).env("TMPDIR", folder.path()).process_group(0);
    // An inherited log in /var/tmp would pass for a file that was left behind.
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    let mut child = command.spawn()?;
    let mut open = Vec::new();
    while open.len() < 3 {
        ensure!(child.try_wait()?.is_none(), "the run ended before it was seen to hold files");
        sleep(Duration::from_millis(20));
        let tables = group(child.id()).into_iter().flat_map(|task| fs::read_dir(task.join("fd")));
        open = tables.flatten().flatten().flat_map(|fd| fs::read_link(fd.path())).collect();
        open.retain(|path| path.starts_with(folder.path()) || path.starts_with("/var/tmp"));
    }
    child.kill()?;
    child.wait()?;
    let killed = Instant::now();
    while !group(child.id()).is_empty() && killed.elapsed() < Duration::from_secs(2) {
        sleep(Duration::from_millis(20));
    }
    let elsewhere = open.iter().filter(|path| !path.starts_with(folder.path()) && path.exists());
    let files = folder.path().read_dir()?.count() + elsewhere.count();
    Ok((open.len(), files, group(child.id()).len()))
}

/// The `/proc` folders of a process group's living members.
fn group(leader: u32) -> Vec<PathBuf> {
    let is_member = |folder: &PathBuf| {
        let stat = fs::read_to_string(folder.join("stat")).unwrap_or_default();
        let fields = Vec::from_iter(stat.rsplit(") ").next().unwrap_or_default().split(' '));
        matches!(fields[..], [state, _, group, ..] if state != "Z" && group == leader.to_string())
    };
    let folders = fs::read_dir("/proc").into_iter().flatten().flatten();
    folders.map(|entry| entry.path()).filter(is_member).collect()
}
