//! Frequency scaling and idle states.

use ktoll_record::{IdleState, Scaling};

use crate::root::{CPUS, Root};

pub(crate) fn governor(root: &Root, cpu: usize) -> Option<String> {
    root.text(format!("{CPUS}/cpu{cpu}/cpufreq/scaling_governor"))
        .or_else(|| lacks_driver(root, cpu, "cpufreq").then(|| "none".to_owned()))
}

pub(crate) fn scaling(root: &Root, cpu: usize) -> Scaling {
    let path = |file| format!("{CPUS}/cpu{cpu}/cpufreq/{file}");
    let mhz = |file| root.parse::<u32>(path(file)).map(|khz| khz / 1000);
    Scaling {
        driver: root.text(path("scaling_driver")),
        min_mhz: mhz("scaling_min_freq"),
        max_mhz: mhz("scaling_max_freq"),
        hardware_max_mhz: mhz("cpuinfo_max_freq"),
    }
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
