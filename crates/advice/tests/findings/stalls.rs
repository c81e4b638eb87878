//! Findings whose saving is latency.

use ktoll_record::{
    Frame, Meanwhile, Nanos, Occupant, Party, Profile, Quota, Resource, ResourceKind, RunQueue,
    SavingOf, Stall, WaitingParts, Waker,
};

use crate::build::{MS, attached, only, program, quiet};

/// A run of 2 s, with 20 ms of CPU time.
fn waiting(runnable_ms: f64, throttled_ms: f64, queue: RunQueue) -> Profile {
    let mut profile = program("c", Vec::new());
    (profile.run_ns, profile.traced_ns) = (Some(Nanos(2000.0 * MS)), Some(Nanos(2000.0 * MS)));
    profile.split.waiting_parts = Some(WaitingParts {
        runnable_ns: Some(Nanos(runnable_ms * MS)),
        throttled_ns: Some(Nanos(throttled_ms * MS)),
        ..WaitingParts::default()
    });
    Profile { run_queue: Some(queue), ..profile }
}

/// Three workers wait twice for a lock that `snapshot` holds.
fn behind_lock(ms: f64, call: Option<&str>, of_runtime: bool) -> Profile {
    let (name, address) = (Some("cache_lock".into()), Some(0x4040));
    let waker = Waker {
        frames: vec![Frame { function: Some("snapshot".into()), ..Frame::default() }],
        meanwhile: Some(Meanwhile { call: call.map(Into::into), file: None, share: 0.9 }),
        ..Waker::default()
    };
    let stall = Stall {
        ns: Nanos(ms * MS),
        process: "app".into(),
        resource: Some(Resource { kind: ResourceKind::Lock, name, address, of_runtime }),
        waker: Some(waker),
        ..Stall::default()
    };
    let stall =
        |n: u32| Stall { at_ns: Nanos(f64::from(n / 3) * 1e9), tid: Some(n % 3), ..stall.clone() };
    Profile { stalls: (0..6).map(stall).collect(), ..waiting(0.0, 0.0, RunQueue::default()) }
}

#[test]
fn a_lock_that_is_held_long_saves_each_stall_once_however_many_waited() {
    let finding = only(&behind_lock(200.0, Some("fsync"), false), "lock-held-long", &[]);
    assert_eq!(
        finding.evidence,
        "snapshot held cache_lock across fsync 2 times, and 3 threads waited up to 200 ms"
    );
    assert_eq!(
        (finding.saving_of, finding.saving_ns),
        (Some(SavingOf::Latency), Nanos(400.0 * MS))
    );
    let fixes = [Some("fsync"), Some("clock_nanosleep"), None]
        .map(|call| only(&behind_lock(200.0, call, false), "lock-held-long", &[]).fix);
    assert!(fixes[0] != fixes[1] && fixes[1] != fixes[2] && fixes[0] != fixes[2]);
    let mut waits_for_child = behind_lock(200.0, Some("wait4"), false);
    assert_eq!(only(&waits_for_child, "lock-held-long", &[]).fix, fixes[1]);
    waits_for_child.stalls.iter_mut().for_each(|it| it.call = Some("flock".into()));
    assert!(only(&waits_for_child, "lock-held-long", &[]).fix.contains("file lock"));
}

#[test]
fn a_short_hold_a_preempted_holder_and_a_runtimes_lock_are_not_the_programs_fault() {
    quiet(&behind_lock(20.0, Some("fsync"), false));
    quiet(&behind_lock(200.0, Some(Meanwhile::RUN_QUEUE), false));
    quiet(&behind_lock(200.0, None, true));
}

#[test]
fn throttling_names_the_file_of_its_cgroups_version() {
    let under = |version, throttled_periods| {
        let (quota_ns, period_ns) = (Nanos(50.0 * MS), Nanos(100.0 * MS));
        let quota = Quota {
            version,
            quota_ns,
            period_ns,
            periods: 32,
            throttled_periods,
            ..Quota::default()
        };
        waiting(
            0.0,
            50.0 * throttled_periods as f64,
            RunQueue { quota: Some(quota), ..RunQueue::default() },
        )
    };
    for (version, file) in [(1, "cpu.cfs_quota_us"), (2, "cpu.max")] {
        let finding = only(&under(version, 31), "throttled", &[]);
        assert!(finding.fix.contains(file) && finding.is_about_the_host(), "{finding:?}");
        assert_eq!(finding.saving_ns, Nanos(1550.0 * MS));
        quiet(&under(version, 1));
    }
}

#[test]
fn only_another_program_is_a_neighbour() {
    let beside = |thread: &str, traced, ms: f64| {
        let party = Party { thread: thread.into(), traced, ..Party::default() };
        let occupants = vec![Occupant { party, ns: Nanos(ms * MS) }];
        waiting(ms, 0.0, RunQueue { occupants, ..RunQueue::default() })
    };
    let finding = only(&beside("backup", false, 900.0), "noisy-neighbour", &[]);
    assert!(finding.evidence.starts_with("backup ") && finding.is_about_the_host());
    // The estimate of the untraced run has the delay taken out, so it is no limit.
    let alone = Profile { run_ns: Some(Nanos(20.0 * MS)), ..beside("backup", false, 900.0) };
    assert_eq!(only(&alone, "noisy-neighbour", &[]).saving_ns, Nanos(900.0 * MS));
    let wasteful = Profile {
        stalls: behind_lock(200.0, Some("fsync"), false).stalls,
        ..beside("backup", false, 900.0)
    };
    let first = |profile: &Profile| ktoll_advice::findings(profile).remove(0).rule;
    assert_eq!(
        [first(&wasteful), first(&attached(wasteful))],
        ["lock-held-long", "noisy-neighbour"]
    );
    quiet(&beside("backup", false, 50.0));
    quiet(&beside("worker", true, 900.0));
    quiet(&beside(Party::TRACER, false, 900.0));
    quiet(&beside(Party::IDLE, false, 900.0));
}
