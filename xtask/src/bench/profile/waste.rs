//! Findings for `waste.toml`, and their predictions against what the real fixes save.

use std::process::Command;

use anyhow::Result;
use ktoll_record::{Finding, Nanos, Profile};

use super::reference::Waste;
use crate::bench::scores::{Scores, percent};
use crate::bench::{Bench, sample};
use crate::shell::{self, Captured};

/// What a fix saved, without any tracer.
struct Real {
    slow: Nanos,
    saving: Nanos,
    /// Whether the slow program spent under half of its time in user code. This comes from the
    /// kernel's accounts and not from a bill, so that ktoll does not choose its own target.
    calls_dominate: bool,
}

pub fn run(bench: &Bench, scores: &mut Scores) -> Result<()> {
    let only = &bench.profile.waste;
    for (name, waste) in Waste::all() {
        if !only.is_empty() && !only.contains(&name) {
            continue;
        }
        script(bench.command("env"), &waste.setup)?;
        let real = waste.fixed.as_ref().map(|fixed| real(bench, &waste.slow, fixed)).transpose()?;
        for tracer in bench.profile.tracers() {
            script(bench.ktoll_profile(tracer), &waste.slow)?;
            let (bill, what) = (bench.bill()?, format!("`{name}`, {tracer}"));
            score_finding(&what, &waste, &bill, scores);
            if let (Some(real), Some(top)) = (&real, bill.findings.first()) {
                score_saving(&what, top, real, scores);
            }
        }
    }
    Ok(())
}

fn script(mut launcher: Command, script: &str) -> Result<Captured> {
    shell::capture(launcher.args(["dash", "-c", script]))
}

/// Medians of alternating runs.
fn real(bench: &Bench, slow: &str, fixed: &str) -> Result<Real> {
    let run = |text: &str| script(bench.command("env"), text);
    let mut pairs = Vec::new();
    for _ in 0..bench.runs {
        pairs.push([run(&format!("{slow}\ntimes"))?, run(&format!("{fixed}\ntimes"))?]);
    }
    let slow = sample(&pairs, |[slow, _]| slow.wall.0)?.median();
    let fixed = sample(&pairs, |[_, fixed]| fixed.wall.0)?.median();
    let user = sample(&pairs, |[slow, _]| user_time(&slow.stdout).0)?.mean();
    Ok(Real { slow: Nanos(slow), saving: Nanos(slow - fixed), calls_dominate: user < slow / 2.0 })
}

/// From the shell's `times`, which has a line such as `0m0.04s 0m0.15s` for itself and its children.
fn user_time(times: &str) -> Nanos {
    let seconds = |line: &str| {
        let (minutes, seconds) = line.split_once("s ")?.0.split_once('m')?;
        Some(60.0 * minutes.parse::<f64>().ok()? + seconds.parse::<f64>().ok()?)
    };
    Nanos(times.lines().filter_map(seconds).sum::<f64>() * 1e9)
}

fn score_finding(what: &str, waste: &Waste, bill: &Profile, scores: &mut Scores) {
    let target = match &waste.calls[..] {
        [] => "no false alarm".to_owned(),
        calls => format!("top finding names {}", calls.join(", ")),
    };
    let run = bill.run_ns.map_or("an unknown time".to_owned(), |run| run.to_string());
    let figure = bill.findings.first().map_or("no finding".to_owned(), |top| {
        format!("{} ({}): {} of {run}", top.rule, top.calls.join(", "), top.saving_ns)
    });
    scores.target(what, &target, figure, waste.is_judged_rightly(bill));
}

fn score_saving(what: &str, top: &Finding, real: &Real, scores: &mut Scores) {
    let (low, high, ratio) =
        (top.saving_low_ns, top.saving_high_ns, top.saving_ns.0 / real.saving.0);
    let (target, met) = if real.calls_dominate {
        ("saving within 25%", (ratio - 1.0).abs() <= 0.25)
    } else {
        ("range holds the saving", (low.0..=high.0).contains(&real.saving.0))
    };
    let predicted = format!("{} ({low} to {high})", top.saving_ns);
    let figure =
        format!("{predicted}: {} of a real {} in {}", percent(ratio), real.saving, real.slow);
    scores.target(what, target, figure, met);
}

#[cfg(test)]
mod tests {
    #[test]
    fn reads_the_user_time_of_the_shell_and_its_children() {
        assert_eq!(
            super::user_time("0m0.250000s 0m9.000000s\n1m0.500000s 0m7.000000s\n").0,
            60.75e9
        );
    }
}
