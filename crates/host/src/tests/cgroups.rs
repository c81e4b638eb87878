use std::time::Duration;

use ktoll_record::CpuLimit;

use super::Tree;
use crate::{Throttling, cgroup};

const V2_MOUNT: &str = "30 20 0:26 / /cg rw shared:4 - cgroup2 cgroup2 rw";

fn assert_limited(tree: &Tree, cpus: f64, periods: u64, ms: u64) {
    assert_eq!(tree.facts().cgroup_cpu_limit, Some(CpuLimit { limited: true, cpus: Some(cpus) }));
    let time = Duration::from_millis(ms);
    assert_eq!(cgroup::throttling(&tree.root()), Some(Throttling { periods, time }));
}

#[test]
fn v2_takes_the_tightest_ancestor_and_sums_throttling() {
    let tree = Tree::with(&[
        ("proc/self/cgroup", "0::/pod/a:b/leaf"),
        ("proc/self/mountinfo", V2_MOUNT),
        ("cg/pod/cpu.max", "50000 100000"),
        ("cg/pod/cpu.stat", "nr_throttled 3\nthrottled_usec 4000"),
        ("cg/pod/a:b/cpu.max", "200000 100000"),
        ("cg/pod/a:b/cpu.stat", "nr_throttled 2\nthrottled_usec 1000"),
        ("cg/pod/a:b/leaf/cpu.stat", "usage_usec 7"),
    ]);
    assert_limited(&tree, 0.5, 5, 5);
}

#[test]
fn hybrid_container_sees_its_v1_cgroup_at_the_mount_point() {
    let v1_mount = r"31 20 0:27 /docker/x /v\0401 ro - cgroup cgroup rw,cpu,cpuacct";
    let tree = Tree::with(&[
        ("proc/self/cgroup", "3:cpuset:/other\n2:cpu,cpuacct:/docker/x\n0::/"),
        ("proc/self/mountinfo", &format!("{V2_MOUNT}\n{v1_mount}")),
        ("cg/cgroup.procs", "1"),
        ("v 1/cpu.cfs_quota_us", "150000"),
        ("v 1/cpu.cfs_period_us", "100000"),
        ("v 1/cpu.stat", "nr_throttled 9\nthrottled_time 2000000"),
    ]);
    assert_limited(&tree, 1.5, 9, 2);
}

#[test]
fn namespace_root_can_be_limited_unlimited_or_unknown() {
    let tree = Tree::with(&[
        ("proc/self/cgroup", "0::/"),
        ("proc/self/mountinfo", V2_MOUNT),
        ("cg/cpu.max", "25000 100000"),
        ("cg/cpu.stat", "nr_throttled 1\nthrottled_usec 1000"),
    ]);
    assert_limited(&tree, 0.25, 1, 1);
    for odd in ["", "5 0", "lots 100000"] {
        tree.put("cg/cpu.max", odd);
        assert_eq!(tree.facts().cgroup_cpu_limit, None, "{odd:?}");
    }
    tree.put("cg/cpu.max", "max 100000");
    assert_eq!(tree.facts().cgroup_cpu_limit, Some(CpuLimit { limited: false, cpus: None }));
    assert_eq!(cgroup::throttling(&tree.root()), Some(Throttling::default()));
    tree.put("proc/self/cgroup", "0::/..");
    assert_eq!(tree.facts().cgroup_cpu_limit, None);
}
