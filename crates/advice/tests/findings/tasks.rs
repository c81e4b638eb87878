//! Starting processes and threads.

use ktoll_record::{Call, Counters, Nanos, Process, Profile};

use crate::build::*;

/// A parent that forks 300 children of one name, each of which spends this long outside calls.
fn parent_of(name: &str, fork_ns: f64, each_ns: f64, own: Vec<Call>) -> Profile {
    let own = [vec![call("clone", 300, fork_ns)], own].concat();
    let theirs = vec![call("execve", 300, 200_000.0 + fork_ns)];
    let mut profile = program("shell", [own.clone(), theirs.clone()].concat());
    let outside = Nanos(300.0 * each_ns);
    let counters = Counters {
        outside_calls_ns: Some(outside),
        cpu_ns: theirs[0].cpu_ns.map(|ns| ns + outside),
        ..Counters::default()
    };
    profile.processes[0].calls = own;
    profile.processes.push(Process {
        name: name.into(),
        instances: 300,
        counters,
        calls: theirs,
        ..Process::default()
    });
    profile.split.user_ns = profile.split.user_ns.map(|ns| ns + outside);
    Profile { run_ns: profile.run_ns.map(|ns| ns + outside), ..profile }
}

#[test]
fn a_short_process_is_billed_with_its_whole_life() {
    let finding = only(
        &parent_of("basename", 1e5, 0.6 * MS, Vec::new()),
        "process-per-item",
        &["clone", "execve"],
    );
    assert!((270.0 * MS..320.0 * MS).contains(&finding.saving_ns.0), "{finding:?}");
    assert!(finding.fix.contains("built-ins"));
}

#[test]
fn a_process_that_works_or_compiles_is_the_job() {
    quiet(&parent_of("convert", 1e5, 50.0 * MS, Vec::new()));
    quiet(&parent_of("as", 1e5, 0.6 * MS, Vec::new()));
}

#[test]
fn a_process_that_is_given_many_files_is_the_job() {
    let is_found = |files: u64, mappings: u64| {
        let mut profile = parent_of("md5sum", 1e5, 0.6 * MS, Vec::new());
        let theirs = [call("openat", 300 * files, 10.0), call("mmap", 300 * mappings, 10.0)];
        profile.processes[1].calls.extend(theirs);
        ktoll_advice::findings(&profile).iter().any(|it| it.rule == "process-per-item")
    };
    assert!(!is_found(104, 12));
    assert!(is_found(4, 12) && is_found(80, 300));
}

#[test]
fn postgres_is_told_to_keep_its_connections() {
    let profile = parent_of("postgres", 3e5, 2.0 * MS, vec![call("accept", 300, 9000.0)]);
    let finding =
        only(&attached(named("postgres", profile)), "process-per-item", &["clone", "execve"]);
    assert!(finding.fix.contains("PgBouncer"));
}

#[test]
fn a_large_parent_is_told_to_spawn() {
    let found = ktoll_advice::findings(&parent_of("true", 3.0 * MS, 0.3 * MS, Vec::new()));
    assert_eq!(found[0].rule, "fork-of-a-large-process");
    assert!(found[0].fix.contains("posix_spawn"));
}

#[test]
fn a_thread_takes_its_stack_and_its_join_with_it() {
    let starting = |threads| {
        let life = ["mmap", "mprotect", "futex"].map(|name| call(name, threads, 5000.0));
        program("c", [&life[..], &[call("clone3", threads, 20_000.0).variant("thread")]].concat())
    };
    let finding = only(&starting(3000), "thread-per-item", &["clone3"]);
    assert_eq!(finding.repeat_ns, Some(Nanos(35_000.0)));
    quiet(&starting(64));
}
