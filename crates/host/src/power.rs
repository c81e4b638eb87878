//! Frequency scaling and idle states.

use ktoll_record::IdleState;

use crate::root::{CPUS, Root};

pub(crate) fn governor(root: &Root, cpu: usize) -> Option<String> {
    root.text(format!("{CPUS}/cpu{cpu}/cpufreq/scaling_governor"))
        .or_else(|| lacks_driver(root, cpu, "cpufreq").then(|| "none".to_owned()))
}

pub(crate) fn idle_states(root: &Root, cpu: usize) -> Option<Vec<IdleState>> {
    if lacks_driver(root, cpu, "cpuidle") {
        return Some(Vec::new());
    }
    let state = |folder: &String| {
        Some(IdleState {
            name: root.text(format!("{folder}/name"))?,
            exit_latency_us: root.parse(format!("{folder}/latency")),
            enabled: root.parse::<u8>(format!("{folder}/disable")).map(|disable| disable == 0),
        })
    };
    root.numbered(&format!("{CPUS}/cpu{cpu}/cpuidle"), "state")?.iter().map(state).collect()
}

/// A missing folder is evidence only where sysfs shows the CPU itself.
fn lacks_driver(root: &Root, cpu: usize, driver: &str) -> bool {
    root.has(format!("{CPUS}/cpu{cpu}")) == Some(true)
        && root.has(format!("{CPUS}/cpu{cpu}/{driver}")) == Some(false)
}
