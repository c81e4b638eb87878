//! Each CPU's time, from `/proc/stat`.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::root::Root;

/// `USER_HZ`, the unit of `/proc/stat`, is fixed by the ABI on x86-64 and aarch64.
const TICK_MS: u64 = 10;

/// How one CPU has spent its time since boot.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CpuTimes {
    /// Running tasks, guests and interrupts.
    pub busy: Duration,
    /// Idle, including waits for I/O. It can step back a little, so subtract with saturation.
    pub idle: Duration,
    /// Ready to run while the hypervisor ran something else.
    pub steal: Duration,
}

pub(crate) fn read(root: &Root) -> Option<BTreeMap<usize, CpuTimes>> {
    let stat = root.text("proc/stat")?;
    let times: BTreeMap<_, _> = stat.lines().filter_map(parse_line).collect();
    (!times.is_empty()).then_some(times)
}

fn parse_line(line: &str) -> Option<(usize, CpuTimes)> {
    let mut words = line.split_whitespace();
    let cpu = words.next()?.strip_prefix("cpu")?.parse().ok()?;
    let time = |word: &str| word.parse::<u64>().ok()?.checked_mul(TICK_MS);
    // The guest columns that follow are already counted in `user` and `nice`.
    let times: Vec<_> =
        words.take(8).map(|word| time(word).map(Duration::from_millis)).collect::<Option<_>>()?;
    let [user, nice, system, idle, iowait, irq, softirq, steal] = times[..] else { return None };
    Some((cpu, CpuTimes { busy: user + nice + system + irq + softirq, idle: idle + iowait, steal }))
}
