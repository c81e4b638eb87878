//! `ktoll predict` against real runs on the other host.

mod place;
mod programs;

use std::fs;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use ktoll_record::stats::median;
use ktoll_record::{Forecast, Record};
use serde_json::Value;

use self::place::Place;
use super::Bench;
use super::scores::Scores;
use crate::shell;

struct Trial {
    name: &'static str,
    real: f64,
    forecast: Forecast,
}

impl Trial {
    fn error(&self) -> f64 {
        self.forecast.ratio / self.real - 1.0
    }
}

pub fn filter(bench: &Bench, scores: &mut Scores) -> Result<()> {
    let trials = on_this_machine(bench, Place::Filter, &programs::ALL)?;
    score("under a costly seccomp filter", &trials, (10, 0.10), None, scores);
    Ok(())
}

pub fn gvisor(bench: &Bench, scores: &mut Scores) -> Result<()> {
    ensure!(rustix::process::geteuid().is_root(), "runsc needs root");
    let trials = on_this_machine(bench, Place::Gvisor, &programs::ALL)?;
    score("under gVisor", &trials, (8, 0.35), Some(9), scores);
    Ok(())
}

pub fn guests(bench: &Bench, scores: &mut Scores) -> Result<()> {
    set_up(bench)?;
    let places = [Place::Guest("mitigations=off"), Place::Guest("pti=on")];
    let trials = trials(bench, places, &programs::ALL)?;
    score("emulated, from mitigations=off to pti=on", &trials, (8, 0.20), None, scores);
    Ok(())
}

fn set_up(bench: &Bench) -> Result<()> {
    bench.compile("wall_time")?;
    bench.compile("costly_filter")?;
    programs::set_up(bench)
}

/// One program at a time, so that the host has less time to drift between its two sides.
fn on_this_machine(
    bench: &Bench,
    there: Place,
    programs: &[(&'static str, &str)],
) -> Result<Vec<Trial>> {
    set_up(bench)?;
    let each = programs.chunks(1).map(|one| trials(bench, [Place::Host, there], one));
    Ok(each.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
}

/// Profiles and times the programs in one place, then measures for them and times them in the other.
fn trials(
    bench: &Bench,
    [here, there]: [Place; 2],
    programs: &[(&'static str, &str)],
) -> Result<Vec<Trial>> {
    let folder = bench.scratch.path();
    let [mut timings, mut profiling, mut measuring, mut once] = [const { String::new() }; 4];
    for (name, line) in programs {
        fs::write(folder.join(format!("{name}.sh")), line)?;
        // Only the program is pinned, so that the tracer does not take its CPU.
        let command = format!("taskset -c $cpu dash {name}.sh");
        let time = |runs| format!("./wall_time {runs} {command}");
        let profile = format!("\"$ktoll\" profile -o p.json -- {command} >/dev/null; cat p.json");
        // The kernel frees a tracer's probes some time after it, so every timing comes first.
        timings += &format!("{}\n", time(bench.runs));
        profiling += &format!("{profile}\n");
        let measure = format!("measure --for {name}.json --cpus $cpu --budget 700ms --format json");
        let timing = if matches!(there, Place::Gvisor) { String::new() } else { time(bench.runs) };
        measuring += &format!("\"$ktoll\" {measure}; {timing}\n");
        once = time(1);
    }
    let profiled = here.run(bench, &(timings + &profiling))?;
    ensure!(profiled.len() == 2 * programs.len(), "a profile is missing");
    let (times_here, profiles) = profiled.split_at(programs.len());
    for ((name, _), profile) in programs.iter().zip(profiles) {
        fs::write(folder.join(format!("{name}.json")), profile.to_string())?;
    }
    let measured = match there {
        // A sandbox remembers paths, so each run of the one program gets a new sandbox.
        Place::Gvisor => {
            let times = (0..bench.runs).map(|_| Ok(there.run(bench, &once)?[0][0].clone()));
            let times = times.collect::<Result<Value>>()?;
            vec![there.run(bench, &measuring)?.remove(0), times]
        }
        _ => there.run(bench, &measuring)?,
    };
    ensure!(measured.len() == profiled.len(), "a price list is missing");
    let sides = times_here.iter().zip(measured.chunks(2));
    let trial = |(&(name, _), (here, there)): (&(&'static str, &str), (&Value, &[Value]))| {
        fs::write(folder.join("prices.json"), there[0].to_string())?;
        let mut predict = Command::new(&bench.ktoll);
        predict.args(["predict", &format!("{name}.json"), "prices.json", "--format", "json"]);
        let record = Record::from_json(&shell::capture(predict.current_dir(folder))?.stdout)?;
        let forecast =
            record.prediction().and_then(|it| it.targets.first()).context("no target")?;
        Ok(Trial { name, real: typical(&there[1])? / typical(here)?, forecast: forecast.clone() })
    };
    programs.iter().zip(sides).map(trial).collect()
}

fn typical(times: &Value) -> Result<f64> {
    median(times.as_array().into_iter().flatten().filter_map(Value::as_f64)).context("no times")
}

fn score(
    place: &str,
    trials: &[Trial],
    (min_close, limit): (usize, f64),
    min_inside: Option<usize>,
    scores: &mut Scores,
) {
    for trial in trials {
        let Forecast { ratio, ratio_low, ratio_high, .. } = trial.forecast;
        let (real, error) = (trial.real, trial.error() * 100.0);
        let figure = format!(
            "{ratio:.2}× ({ratio_low:.2}–{ratio_high:.2}) against a real {real:.2}×: {error:+.0}%"
        );
        scores.context(&format!("{place}: {}", trial.name), figure);
    }
    let of_all = |count: usize| format!("{count} of {}", trials.len());
    let close = trials.iter().filter(|trial| trial.error().abs() <= limit).count();
    let what = format!("{place}: within {:.0}%", limit * 100.0);
    scores.target(&what, &of_all(min_close), of_all(close), close >= min_close);
    let is_inside =
        |it: &&Trial| (it.forecast.ratio_low..=it.forecast.ratio_high).contains(&it.real);
    let (inside, what) =
        (trials.iter().filter(is_inside).count(), format!("{place}: inside the range"));
    match min_inside {
        Some(least) => scores.target(&what, &of_all(least), of_all(inside), inside >= least),
        None => scores.context(&what, of_all(inside)),
    }
}
