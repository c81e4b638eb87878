//! How often the gate fails, on real runs of the default list with and without a slowdown.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail};
use ktoll_record::Record;
use ktoll_record::stats::median;

use crate::bench::Bench;
use crate::bench::scores::{Scores, percent};
use crate::shell;

const CASE: &str = "syscall.getuid";
const SLOWDOWN: f64 = 1.3;
/// The filter's length for finding the cost of a step.
const MANY_STEPS: f64 = 200.0;
const TRIALS: usize = 7;
const RUNS_IN_A_FOLDER: usize = 3;

pub fn run(bench: &Bench, scores: &mut Scores) -> Result<()> {
    let filter = bench.compile("costly_filter")?;
    let measure = |steps: Option<f64>, cases: &[&str], name: &str| -> Result<PathBuf> {
        let mut command = Command::new(if steps.is_some() { &filter } else { &bench.ktoll });
        if let Some(steps) = steps {
            command.arg(format!("{steps:.0}")).arg(&bench.ktoll);
        }
        let file = bench.scratch.path().join(format!("{name}.json"));
        shell::capture(command.arg("measure").args(cases).arg("-o").arg(&file))?;
        Ok(file)
    };
    let mut trials = [const { Vec::new() }; 3];
    for trial in 0..TRIALS {
        for (nth, steps) in [None, Some(0.0), Some(MANY_STEPS)].into_iter().enumerate() {
            let name = format!("trial-{trial}-{nth}");
            trials[nth].push(measure(steps, &[CASE, "--budget=200ms"], &name)?);
        }
    }
    let [bare, empty, long] = trials.map(|files| null_call(&files));
    let (bare, empty, long) = (bare?, empty?, long?);
    let steps = ((bare * SLOWDOWN - empty) / (long - empty) * MANY_STEPS).clamp(0.0, 4000.0);

    let (mut plain, mut slowed) = (Vec::new(), Vec::new());
    for run in 0..bench.runs {
        plain.push(measure(None, &[], &format!("plain-{run}"))?);
        slowed.push(measure(Some(steps), &[], &format!("slowed-{run}"))?);
    }
    let slowdown = null_call(&slowed)? / null_call(&plain)?;
    let (figure, is_fair) = (format!("{slowdown:.2}×"), (slowdown - SLOWDOWN).abs() <= 0.05);
    scores.target("A system call under the seccomp filter", "1.25 to 1.35×", figure, is_fair);

    let (share, figure) = failures(bench, &plain, &plain)?;
    scores.target("The gate at 10% fails on reruns", "5% of pairs or fewer", figure, share <= 0.05);
    let (share, figure) = failures(bench, &plain, &slowed)?;
    scores.target("It fails under the filter", "95% of pairs or more", figure, share >= 0.95);
    if plain.len() >= 2 * RUNS_IN_A_FOLDER {
        let (plain, slowed) = (folders(&plain)?, folders(&slowed)?);
        scores.context("With 3 runs a side, on reruns", failures(bench, &plain, &plain)?.1);
        scores.context("With 3 runs a side, under the filter", failures(bench, &plain, &slowed)?.1);
    }
    Ok(())
}

/// The median cost of a null call, in passes of the calibration loop.
fn null_call(files: &[PathBuf]) -> Result<f64> {
    let cost = |file: &PathBuf| -> Result<f64> {
        let record = Record::from_json(&fs::read_to_string(file)?)?;
        record.prices().and_then(|it| it.find(CASE, &[])?.relative).context("no null call")
    };
    median(files.iter().map(cost).collect::<Result<Vec<_>>>()?).context("no runs")
}

fn folders(files: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let folder = |files: &[PathBuf]| -> Result<PathBuf> {
        let folder = files[0].with_extension("runs");
        fs::create_dir(&folder)?;
        for (nth, file) in files.iter().enumerate() {
            fs::copy(file, folder.join(format!("{nth}.json")))?;
        }
        Ok(folder)
    };
    files.chunks_exact(RUNS_IN_A_FOLDER).map(folder).collect()
}

/// The share of all ordered pairs in which the gate fails, and that in words.
fn failures(bench: &Bench, old: &[PathBuf], new: &[PathBuf]) -> Result<(f64, String)> {
    let pairs = old.iter().flat_map(|old| new.iter().map(move |new| (old, new)));
    let (mut by_row, mut all) = (BTreeMap::<String, u32>::new(), 0);
    for (old, new) in pairs.filter(|(old, new)| old != new) {
        if let Some(row) = worst_failure(&bench.ktoll, old, new)? {
            *by_row.entry(row).or_default() += 1;
        }
        all += 1;
    }
    let failed: u32 = by_row.values().sum();
    let share = f64::from(failed) / f64::from(all);
    let usual = by_row.iter().max_by_key(|(_, count)| **count);
    let usual = usual.map(|(row, _)| format!(", most often on {row}")).unwrap_or_default();
    Ok((share, format!("{}: {failed} of {all}{usual}", percent(share))))
}

/// The first row that the gate names, if it fails.
fn worst_failure(ktoll: &Path, old: &Path, new: &Path) -> Result<Option<String>> {
    let mut command = Command::new(ktoll);
    command.args(["compare", "--fail-above=10%"]).args([old, new]).stdout(Stdio::null());
    let output = command.output()?;
    let errors = String::from_utf8_lossy(&output.stderr);
    let row = errors.lines().find_map(|line| line.strip_prefix("regression: ")?.split(':').next());
    match (output.status.code(), row) {
        (Some(0), None) | (Some(1), Some(_)) => Ok(row.map(str::to_owned)),
        _ => bail!("{command:?} failed: {errors}"),
    }
}
