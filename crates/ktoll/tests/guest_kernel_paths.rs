//! The cases that attach eBPF probes, on the guest kernels. Run by `cargo xtask guest`.

mod support;

use std::process::Command;

use assert_cmd::prelude::*;
use ktoll_record::{Price, Record, Status};
use support::{Unprivileged, eventually, ktoll};

const MEASURE: [&str; 5] = ["measure", "--repetitions", "9", "--format", "json"];

fn require_guest() {
    std::env::var("KTOLL_GUEST").expect("this test runs only under `cargo xtask guest`");
}

fn prices(mut command: Command, globs: &[&str]) -> Vec<Price> {
    require_guest();
    let output = command.args(globs).assert().success().get_output().stdout.clone();
    Record::from_json(str::from_utf8(&output).unwrap()).unwrap().prices().unwrap().prices.clone()
}

fn a_probe_is_loaded() -> bool {
    std::fs::read_to_string("/proc/kallsyms").unwrap().contains("_on_sys_enter")
}

#[test]
fn both_ways_are_corrected_and_held_against_the_untraced_call() {
    let prices = prices(ktoll(&MEASURE), &["syscall.entry", "syscall.exit"]);
    let [entry, exit] = [0, 1].map(|at| prices[at].crossing.as_ref().ok_or(&prices[at]).unwrap());
    let body = entry.body_ns.unwrap_or_default();
    assert_eq!(entry.corrected_ns + exit.corrected_ns + body, entry.sum_ns);
    assert_eq!((entry.sum_ns, entry.untraced_ns), (exit.sum_ns, exit.untraced_ns));
    for (price, way) in prices.iter().zip([entry, exit]) {
        assert!(way.corrected_ns < way.raw_ns, "{price:?}");
        assert!(way.uncertainty_ns.0 >= (way.sum_ns - way.untraced_ns).0.abs(), "{price:?}");
        let [low, ns, high] = [price.low_ns, price.ns, price.high_ns].map(|time| time.unwrap().0);
        assert!([0.0, low, ns, high, way.untraced_ns.0].is_sorted(), "{price:?}");
        assert_eq!(way.resolved, price.notes.is_empty(), "{price:?}");
    }
}

#[test]
fn softirqs_are_timed_at_their_tracepoints() {
    let prices = prices(ktoll(&MEASURE), &["softirq:burst=8"]);
    let softirq = prices[0].softirq.as_ref().ok_or(&prices).unwrap();
    assert_eq!((softirq.estimated, softirq.packets_per_softirq), (false, 8.0));
    assert!(prices[0].ns < softirq.raw_ns && prices[0].notes.is_empty(), "{prices:?}");
}

#[test]
fn an_ordinary_user_gets_a_remedy_for_the_split_and_an_estimate_for_softirqs() {
    let user = Unprivileged::new();
    let prices = prices(user.ktoll(&MEASURE), &["syscall.entry", "softirq:burst=8"]);
    assert_eq!(prices[0].status, Status::Unavailable);
    assert!(prices[0].remedy.as_ref().unwrap().contains("CAP_BPF"), "{prices:?}");
    let softirq = prices[1].softirq.as_ref().ok_or(&prices).unwrap();
    assert_eq!((softirq.estimated, softirq.raw_ns), (true, None));
    assert!(prices[1].notes[0].contains("upper bound"));
}

#[test]
fn a_killed_run_leaves_no_probe() {
    require_guest();
    eventually("earlier probes are gone", || (!a_probe_is_loaded()).then_some(()));
    // It prints only if it ends early, and then says why.
    let mut run = ktoll(&["measure", "syscall.entry", "--budget", "1h"]).spawn().unwrap();
    eventually("the probes are loaded", || {
        assert_eq!(run.try_wait().unwrap(), None, "ktoll ended before its probes were seen");
        a_probe_is_loaded().then_some(())
    });
    run.kill().unwrap();
    run.wait().unwrap();
    eventually("the probes are gone", || (!a_probe_is_loaded()).then_some(()));
}
