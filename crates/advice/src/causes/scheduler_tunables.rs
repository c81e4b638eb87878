//! Scheduler settings that make switches more frequent, or dearer.

use super::survey::Survey;
use super::verdict::{Verdict, likely};

/// The kernel's defaults for one CPU, in nanoseconds. With more CPUs it chooses more.
const SMALLEST_DEFAULTS: [(&str, u64, &str); 4] = [
    ("base_slice_ns", 700_000, "tasks take shorter turns"),
    ("min_granularity_ns", 750_000, "tasks take shorter turns"),
    ("wakeup_granularity_ns", 1_000_000, "a waking task preempts sooner"),
    ("migration_cost_ns", 500_000, "tasks leave their warm caches sooner"),
];

pub fn judge(survey: &Survey) -> Verdict {
    let scheduler = &survey.host.scheduler;
    let tunable = |name| scheduler.tunables.iter().find(|(path, _)| path.ends_with(name));
    let mut found = Vec::new();
    if let Some(name) = &scheduler.extension {
        let evidence = format!("The eBPF scheduler {name} runs at every switch.");
        found.push((evidence, "Stop the program that loaded it.".to_owned()));
    }
    for (name, default, effect) in SMALLEST_DEFAULTS {
        if let Some((path, value)) = tunable(name).filter(|(_, value)| **value < default) {
            let evidence = format!("{name} is {value}, below any default, so {effect}.");
            found.push((evidence, format!("Write {default} or more to {path}.")));
        }
    }
    if let Some((path, 1..)) = tunable("schedstats") {
        let evidence = "The scheduler gathers statistics at every switch.".to_owned();
        found.push((evidence, format!("Write 0 to {path}.")));
    }
    let algorithm = scheduler.algorithm.as_deref().map(str::to_uppercase);
    if found.is_empty() {
        return match tunable("migration_cost_ns") {
            Some(_) => Verdict::RuledOut(algorithm),
            None => {
                Verdict::Undecided(algorithm.map(|name| format!("{name}; needs root and debugfs")))
            }
        };
    }
    let (evidence, remedy): (Vec<_>, Vec<_>) = found.into_iter().unzip();
    let named =
        algorithm.map_or(String::new(), |name| format!(" The kernel's scheduler is {name}."));
    let risk = "Whatever this was set for, such as a quick response or monitoring, gets worse.";
    likely(evidence.join(" ") + &named, remedy.join(" "), risk)
}
