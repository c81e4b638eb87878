//! The experiments under a filter, and when a part of them is killed.

mod support;

use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Output, Stdio};

use ktoll_record::{Price, Record};
use rustix::process::Signal;
use seccompiler::SeccompAction::KillProcess;
use support::{eventually, filter, group_members, ktoll, signal};

const RINGS: &str = "switch.ring:count=4,rings=2,bytes=4K,chase";

fn prices(output: Output) -> Vec<Price> {
    assert!(output.status.success(), "{output:?}");
    let record = Record::from_json(str::from_utf8(&output.stdout).unwrap()).unwrap();
    record.prices().unwrap().prices.clone()
}

/// A run in a process group of its own, and one task of its rings.
fn start_rings(command: &mut Command) -> (Child, u32) {
    let run = command.process_group(0).stdout(Stdio::piped()).spawn().unwrap();
    let task = eventually("both rings are built", || {
        let mut tasks = group_members(run.id());
        tasks.retain(|&(pid, parent)| pid != run.id() && parent != run.id());
        (tasks.len() == 8).then(|| tasks[1].0)
    });
    (run, task)
}

#[test]
fn no_task_of_a_ring_outlives_a_kill_even_without_prctl() {
    for denied in [&[][..], &[libc::SYS_prctl]] {
        let mut command = ktoll(&["measure", RINGS, "--budget", "50s"]);
        filter(&mut command, denied, KillProcess);
        let (mut run, _) = start_rings(&mut command);
        run.kill().unwrap();
        run.wait().unwrap();
        eventually("every task ends", || group_members(run.id()).is_empty().then_some(()));
    }
}

#[test]
fn a_ring_that_loses_a_task_says_so() {
    let mut command = ktoll(&["measure", RINGS, "--budget", "4s", "--format", "json"]);
    let (run, task) = start_rings(&mut command);
    signal(task, Signal::KILL);
    let price = prices(run.wait_with_output().unwrap()).remove(0);
    assert_eq!(price.reason.as_deref(), Some("a task of the ring ended early"));
}

#[test]
fn a_filter_that_kills_on_perf_events_costs_only_the_instructions() {
    let mut command = ktoll(&["measure", "file.*-byte", "--repetitions", "2", "--format", "json"]);
    filter(&mut command, &[libc::SYS_perf_event_open], KillProcess);
    for price in prices(command.output().unwrap()) {
        assert!(price.ns.is_some() && price.instructions_per_op.is_none(), "{price:?}");
        assert!(price.notes[0].starts_with("instructions were not counted"), "{price:?}");
    }
}
