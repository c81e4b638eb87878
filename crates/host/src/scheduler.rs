//! The scheduler and its tunables.

use std::collections::BTreeMap;

use ktoll_record::Scheduler;

use crate::root::Root;

/// Each was a sysctl until Linux 5.13 moved most of them to debugfs.
const TUNABLES: &str = "autogroup_enabled base_slice_ns latency_ns migration_cost_ns \
                        min_granularity_ns nr_migrate schedstats wakeup_granularity_ns";
const FIRST_WITH_EEVDF: (u32, u32) = (6, 6);

pub(crate) fn describe(root: &Root, kernel: Option<&str>) -> Scheduler {
    let paths = TUNABLES.split(' ').flat_map(|name| {
        [format!("proc/sys/kernel/sched_{name}"), format!("sys/kernel/debug/sched/{name}")]
    });
    let tunables: BTreeMap<_, _> =
        paths.filter_map(|path| Some((format!("/{path}"), root.parse(&path)?))).collect();
    // Distributions backport EEVDF, so its tunable outranks the version.
    let has = |name| tunables.keys().any(|path| path.ends_with(name));
    let eevdf = match (has("base_slice_ns"), has("min_granularity_ns")) {
        (false, false) => kernel.and_then(version).map(|version| version >= FIRST_WITH_EEVDF),
        (eevdf, _) => Some(eevdf),
    };
    Scheduler {
        algorithm: eevdf.map(|eevdf| if eevdf { "eevdf" } else { "cfs" }.to_owned()),
        extension: root.text("sys/kernel/sched_ext/root/ops"),
        tunables,
    }
}

fn version(release: &str) -> Option<(u32, u32)> {
    let mut numbers = release.split(|c: char| !c.is_ascii_digit()).map(str::parse);
    Some((numbers.next()?.ok()?, numbers.next()?.ok()?))
}
