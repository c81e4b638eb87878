//! How often the gate fails, on real runs of the default list with and without a slowdown.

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
    let cost = |steps| null_call(&[measure(steps, &[CASE, "--budget=500ms"], "trial")?]);
    let (bare, empty, long) = (cost(None)?, cost(Some(0.0))?, cost(Some(MANY_STEPS))?);
    let steps = ((bare * SLOWDOWN - empty) / (long - empty) * MANY_STEPS).clamp(0.0, 4000.0);

    let (mut plain, mut slowed) = (Vec::new(), Vec::new());
    for run in 0..bench.runs {
        plain.push(measure(None, &[], &format!("plain-{run}"))?);
        slowed.push(measure(Some(steps), &[], &format!("slowed-{run}"))?);
    }
    let figure = format!("{:.2}×, by {steps:.0} steps", null_call(&slowed)? / null_call(&plain)?);
    scores.context("What the seccomp filter makes a system call cost", figure);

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
    let (mut failed, mut all) = (0, 0);
    for (old, new) in pairs.filter(|(old, new)| old != new) {
        failed += u32::from(fails(&bench.ktoll, old, new)?);
        all += 1;
    }
    let share = f64::from(failed) / f64::from(all);
    Ok((share, format!("{}: {failed} of {all}", percent(share))))
}

fn fails(ktoll: &Path, old: &Path, new: &Path) -> Result<bool> {
    let mut command = Command::new(ktoll);
    command.args(["compare", "--fail-above=10%"]).args([old, new]).stdout(Stdio::null());
    let output = command.output()?;
    match output.status.code() {
        Some(0) => Ok(false),
        Some(1) => Ok(true),
        _ => bail!("{command:?} failed: {}", String::from_utf8_lossy(&output.stderr)),
    }
}
