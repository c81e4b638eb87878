//! `ktoll explain` names the cause that a guest was booted with. Run by `cargo xtask guest`.

#[path = "support/explained.rs"]
mod explained;
mod support;

use explained::{Explained, QUICKLY};

/// The causes that boot arguments turn on or off.
const BY_BOOT: [&str; 4] = ["audit", "clocksource", "mitigations", "page-table-isolation"];

fn in_a_guest() {
    std::env::var("KTOLL_GUEST").expect("this test runs only under `cargo xtask guest`");
}

/// Checks that of `BY_BOOT` just `expected` are causes, and that the rest are ruled out.
fn explain(expected: &[&str]) -> Explained {
    in_a_guest();
    let explained = Explained::by(&mut support::ktoll(QUICKLY));
    for name in BY_BOOT {
        let is_named = explained.causes().iter().any(|cause| cause.cause == name);
        let is_expected = expected.contains(&name);
        assert_eq!((is_named, explained.rules_out(name)), (is_expected, !is_expected), "{name}");
    }
    assert!(explained.cause("emulator").evidence.contains("QEMU"));
    explained
}

#[test]
fn pti_on() {
    let explained = explain(&["mitigations", "page-table-isolation"]);
    assert!(explained.cause("page-table-isolation").remedy.contains("pti=off"));
}

#[test]
fn mitigations_off() {
    let explained = explain(&[]);
    let mut notes = explained.prices().explanation.ruled_out.iter().flat_map(|it| &it.note);
    assert!(notes.any(|note| note.contains("mitigations=off")));
}

#[test]
fn audit_on() {
    explain(&["audit", "mitigations"]);
}

#[test]
fn slow_clocksource() {
    let explained = explain(&["clocksource", "mitigations"]);
    let cause = explained.cause("clocksource");
    // Whether it is sized too depends on two timings, which a busy host can blur.
    assert!(cause.evidence.contains("was seen to enter the kernel"), "{cause:?}");
    assert!(cause.remedy.contains("without clocksource=acpi_pm"), "{cause:?}");
}

#[test]
fn plain_boot_and_then_changes_at_run_time() {
    let plain = explain(&["mitigations"]);
    for name in ["tracers", "cpu-quota", "seccomp"] {
        assert!(plain.rules_out(name), "{name}");
    }
    for name in ["ebpf-tracer", "ptrace-tracer", "io-uring"] {
        assert!(plain.feature(name).works, "{:?}", plain.feature(name));
    }
    assert!(!plain.feature("processor-counters").works && !plain.feature("batch-module").works);

    let slice = if plain.0.host.scheduler.algorithm.unwrap() == "eevdf" {
        "base_slice_ns"
    } else {
        "min_granularity_ns"
    };
    let script = format!(
        r#"set -e
        cd /sys/kernel; mount -t debugfs none debug; mount -t tracefs none tracing
        echo 100000 >debug/sched/{slice}
        echo sched:sched_switch >tracing/set_event
        cd /sys/fs/cgroup; echo +cpu >cgroup.subtree_control; mkdir small
        echo 90000 100000 >small/cpu.max; echo $$ >small/cgroup.procs
        exec "$@""#
    );
    let mut command = support::ktoll(&["profile", "--tracer", "ebpf", "--no-stacks", "--"]);
    command.args(["sh", "-c", &script, "sh", support::KTOLL]).args(QUICKLY);
    let changed = Explained::by(&mut command);
    assert!(changed.cause("scheduler-tunables").evidence.contains(slice));
    assert!(changed.cause("cpu-quota").evidence.contains("90%"));
    let tracers = &changed.cause("tracers").evidence;
    assert!(tracers.contains("sys_enter") && tracers.contains("ftrace"), "{tracers}");
}
