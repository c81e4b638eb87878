use ktoll_record::{Scaling, Tracers};

use super::Tree;

#[test]
fn only_boot_options_that_bear_on_prices_are_kept() {
    let line = "root=UUID=1 pti=off nohz-full=2-7 rd.luks.key=secret nosmt pti=on -- audit=1";
    let options = Tree::with(&[("proc/cmdline", line)]).facts().boot_options.unwrap();
    let pairs: Vec<_> = options.iter().map(|(name, value)| format!("{name}={value}")).collect();
    assert_eq!(pairs, ["nohz_full=2-7", "nosmt=", "pti=on"]);
}

#[test]
fn isolation_is_seen_where_the_processor_is_not_affected() {
    let isolates = |cpuinfo: &str, cmdline| {
        let tree = Tree::with(&[
            ("proc/cpuinfo", &format!("processor\t: 0\n{cpuinfo}")),
            ("proc/cmdline", cmdline),
            ("CPUS/vulnerabilities/meltdown", "Not affected"),
        ]);
        tree.facts().page_table_isolation
    };
    assert_eq!(isolates("flags\t: fpu pti", "quiet"), Some(true));
    assert_eq!(isolates("flags\t: fpu intel_pt", "pti=on"), Some(false));
    assert_eq!(isolates("Features\t: fp", "kpti=1"), Some(true));
    assert_eq!(isolates("Features\t: fp", "quiet"), Some(false));
}

#[test]
fn the_scheduler_is_known_by_its_tunables_before_the_version() {
    let tree = Tree::with(&[("proc/sys/kernel/osrelease", "6.12.0-1")]);
    assert_eq!(tree.facts().scheduler.algorithm.unwrap(), "eevdf");
    tree.put("proc/sys/kernel/osrelease", "5.14.0-600.el9");
    assert_eq!(tree.facts().scheduler.algorithm.unwrap(), "cfs");
    tree.put("sys/kernel/debug/sched/base_slice_ns", "3000000");
    tree.put("sys/kernel/sched_ext/root/ops", "lavd");
    let scheduler = tree.facts().scheduler;
    assert_eq!(scheduler.algorithm.unwrap(), "eevdf");
    assert_eq!(scheduler.extension.unwrap(), "lavd");
    assert_eq!(scheduler.tunables["/sys/kernel/debug/sched/base_slice_ns"], 3_000_000);
}

#[test]
fn only_tracers_on_calls_and_switches_count() {
    let tree = Tree::with(&[
        ("proc/self/status", "TracerPid:\t0"),
        ("sys/kernel/tracing/current_tracer", "nop"),
        ("sys/kernel/tracing/set_event", "ras:mc_event"),
    ]);
    let quiet = Tracers { ptrace: Some(false), ftrace: Some(Vec::new()), ebpf: None };
    assert_eq!(tree.facts().tracers, quiet);
    tree.put("proc/self/status", "TracerPid:\t77");
    tree.put("sys/kernel/tracing/current_tracer", "function");
    tree.put("sys/kernel/tracing/instances/a/set_event", "syscalls:sys_enter_read");
    let tracers = tree.facts().tracers;
    assert_eq!(tracers.ptrace, Some(true));
    assert_eq!(tracers.ftrace.unwrap(), ["function", "sys_enter_read"]);
}

#[test]
fn stand_ins_for_the_kernel_or_the_processor_are_named() {
    for (version, cpuinfo, name) in [
        ("Linux version 4.4.0 #1 SMP Sun Jan 10 15:06:54 PST 2016", "", "gvisor"),
        ("Linux version 4.4.0-19041-Microsoft", "", "wsl1"),
        ("Linux version 5.15.153.1-microsoft-standard-WSL2", "", "none"),
        ("Linux version 6.6.0", "vendor_id\t: VirtualApple", "rosetta"),
        ("Linux version 6.6.0", "CPU implementer\t: 0x00\nCPU part\t: 0x051", "qemu"),
    ] {
        let cpuinfo = format!("processor\t: 0\n{cpuinfo}");
        let tree = Tree::with(&[("proc/version", version), ("proc/cpuinfo", &cpuinfo)]);
        assert_eq!(tree.facts().emulator.unwrap(), name);
    }
}

#[test]
fn scaling_limits_are_in_megahertz() {
    let tree = Tree::with(&[
        ("CPUS/cpu0/cpufreq/scaling_driver", "intel_pstate"),
        ("CPUS/cpu0/cpufreq/scaling_max_freq", "2000000"),
    ]);
    let driver = Some("intel_pstate".into());
    assert_eq!(tree.facts().scaling, Scaling { driver, max_mhz: Some(2000), ..Scaling::default() });
}
