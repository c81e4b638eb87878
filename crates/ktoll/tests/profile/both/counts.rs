//! Counts and errors equal those of `strace -c -f`.

use assert_cmd::prelude::*;
use ktoll_record::Profile;

use crate::harness::{Folder, marks, program};
use crate::reference::{STRACE_ARGUMENTS, counts, strace_counts};
use crate::{TRACER, support};

#[track_caller]
fn agrees_with_strace(scenario: &str, expected_marks: u64) -> Profile {
    let (folder, command) = (Folder::new(), [&program("calls"), scenario]);
    folder.command("strace").args(STRACE_ARGUMENTS).args(command).assert().success();
    let profile = folder.profile(&command);
    assert_eq!(counts(&profile), strace_counts(&folder.read("strace.txt")));
    assert_eq!(marks(&profile.calls), expected_marks);
    profile
}

#[test]
fn a_static_program() {
    let profile = agrees_with_strace("plain", 100);
    // It may have gone before ktoll has read its first event.
    assert_eq!(profile.processes[0].language.as_deref(), Some("c"));
}

#[test]
fn threads_are_billed_one_by_one() {
    let profile = agrees_with_strace("threads", 100);
    let mut threads: Vec<_> = profile.threads.iter().map(|t| (&*t.name, marks(&t.calls))).collect();
    threads.sort();
    let workers = [("worker-1", 10), ("worker-2", 20), ("worker-3", 30), ("worker-4", 40)];
    assert_eq!((threads[0], &threads[1..]), (("calls", 0), &workers[..]));
    let [process] = &profile.processes[..] else { panic!("{:?}", profile.processes) };
    assert_eq!((&*process.name, process.threads, process.pid), ("calls", 5, profile.target.pid));
    assert!(profile.threads.iter().all(|thread| thread.pid == process.pid));
}

#[test]
fn fork_vfork_and_exec_are_billed_by_process() {
    let profile = agrees_with_strace("children", 250);
    let mut processes: Vec<_> =
        profile.processes.iter().map(|p| (&*p.name, marks(&p.calls))).collect();
    processes.sort();
    // Two of them ran /proc/self/exe last.
    assert_eq!(processes, [("exe", 100), ("exe", 100), ("forked", 50)]);
}

#[test]
fn exec_from_a_thread() {
    assert_eq!(agrees_with_strace("exec-from-thread", 100).processes.len(), 1);
}

#[test]
fn a_call_that_never_returns() {
    agrees_with_strace("abandoned-thread", 100);
}

#[test]
#[cfg(target_arch = "x86_64")]
fn calls_of_32_bits() {
    let profile = agrees_with_strace("compat", 100);
    assert_eq!(profile.call("write").unwrap().errnos["EBADF"].count, 1);
    let polls = profile.call("ppoll_time64").unwrap();
    assert_eq!((polls.count, polls.variants[ktoll_record::variant::EMPTY_POLL].count), (3, 1));
}

#[test]
fn a_new_pid_namespace() {
    let profile = agrees_with_strace("pid-namespace", 100);
    let inner = profile.processes.iter().find(|process| process.name == "inner").unwrap();
    assert!(inner.pid.is_some_and(|pid| pid != 1), "not the id that ktoll sees: {:?}", inner.pid);
}

#[test]
fn a_call_that_seccomp_denies() {
    let profile = agrees_with_strace("denied", 100);
    assert_eq!(profile.call("getppid").unwrap().errnos["EPERM"].count, 100);
}

#[test]
fn interrupted_and_restarted_calls() {
    assert_eq!(agrees_with_strace("interrupted", 100).call("openat").unwrap().errors, Some(2));
}

#[test]
fn ktoll_works_inside_a_pid_namespace() {
    let folder = Folder::new();
    let mut unshare = folder.command("unshare");
    unshare.args((!rustix::process::geteuid().is_root()).then_some("--map-root-user"));
    unshare.args([
        "--pid",
        "--fork",
        "--mount-proc",
        support::KTOLL,
        "profile",
        "--tracer",
        TRACER,
    ]);
    unshare.args(["-o", "bill.json", &program("calls"), "threads"]).assert().success();
    let profile = folder.bill();
    assert_eq!(marks(&profile.calls), 100);
    assert_eq!(profile.processes[0].pid, profile.target.pid);
}

#[test]
fn a_go_program_is_followed() {
    let profile = Folder::new().profile(&[&program("goroutines")]);
    let each = profile.threads.iter().map(|thread| marks(&thread.calls));
    assert_eq!(each.filter(|&marks| marks > 0).collect::<Vec<_>>(), [100; 4]);
    assert_eq!(profile.processes[0].language.as_deref(), Some("go"));
}

#[test]
fn short_processes_lose_nothing() {
    let profile = Folder::new().profile(&[&program("calls"), "short-lives", "2000"]);
    assert_eq!(marks(&profile.calls), 2000);
    let brief = profile.processes.iter().filter(|process| process.name == "brief");
    assert_eq!(brief.map(|process| process.instances).sum::<u64>(), 2000);
}
