//! `--counts`.

use ktoll_advice::compare::{Allowance, CompareError, CountRules};
use ktoll_record::comparison::{Change, CountChange, Verdict};
use ktoll_record::{
    Body, Call, CallSite, Comparison, Frame, Nanos, Profile, Record, Stack, Target,
};

use crate::build::*;

fn profile(calls: &[(&str, u64)]) -> Profile {
    let call = |&(name, count): &(&str, u64)| Call { name: name.into(), count, ..Call::default() };
    let calls = [("read", 100_000)].iter().chain(calls).filter(|call| call.1 > 0);
    Profile { calls: calls.map(call).collect(), ..Profile::default() }
}

fn saved(profile: Profile) -> Record {
    record("a", Body::Profile(profile.into()))
}

fn judge(
    old: Vec<Profile>,
    new: Vec<Profile>,
    rules: &CountRules,
) -> Result<Comparison, CompareError> {
    let [old, new] = [old, new].map(|runs| Vec::from_iter(runs.into_iter().map(saved)));
    comparer(&[&old, &new])?.finish_counts(rules)
}

/// What becomes of a call with these counts in the runs of each side, and whether the gate fails.
fn outcome(old: &[u64], new: &[u64], rules: &CountRules) -> (Option<Change>, bool) {
    let runs = |counts: &[u64]| counts.iter().map(|&count| profile(&[("futex", count)])).collect();
    let all = judge(runs(old), runs(new), rules).unwrap();
    let change = all.count_changes.as_ref().unwrap().first().map(|it| it.change.clone());
    assert_eq!(all.gate.as_ref().unwrap().passed, failures(&all).is_empty());
    (change, failures(&all) == ["futex count"])
}

#[test]
fn one_call_more_fails_and_no_time_matters() {
    let timed = |calls, ns| Profile { run_ns: Some(Nanos(ns)), ..profile(calls) };
    let rules = CountRules::default();
    let all = judge(vec![timed(&[], 1e6)], vec![timed(&[("fsync", 1)], 1e6)], &rules).unwrap();
    assert_eq!(failures(&all), ["fsync count"]);
    assert_eq!(row(&all, "read count").verdict, Verdict::Same);
    let all = judge(vec![timed(&[], 1e6)], vec![timed(&[], 9e9)], &rules).unwrap();
    assert_eq!((all.count_changes, all.rows.len()), (Some(Vec::new()), 1));

    assert_eq!(outcome(&[1_000_000], &[1_000_001], &rules), (Some(Change::More), true));
    assert_eq!(outcome(&[7, 7], &[8, 8, 8], &rules), (Some(Change::More), true));
    assert_eq!(outcome(&[7], &[6], &rules), (Some(Change::Fewer), false));
    assert_eq!(outcome(&[7], &[0], &rules), (Some(Change::Gone), false));
    assert_eq!(outcome(&[u64::MAX], &[u64::MAX], &rules), (None, false));
}

#[test]
fn a_share_is_exact_and_lets_no_new_call_pass() {
    let rules = CountRules { fail_above: 0.29, ..CountRules::default() };
    assert_eq!(outcome(&[100], &[129], &rules), (Some(Change::More), false));
    assert_eq!(outcome(&[100], &[130], &rules), (Some(Change::More), true));
    let rules = CountRules { fail_above: 1e30, ..rules };
    assert_eq!(outcome(&[0], &[1], &rules), (Some(Change::New), true));
    assert_eq!(outcome(&[0, 0], &[88, 92], &rules), (Some(Change::New), true));
}

#[test]
fn a_count_that_varies_fails_only_far_outside_its_range() {
    let rules = CountRules::default();
    for (old, new, expected) in [
        (&[3, 4, 3][..], &[9, 12, 10][..], (Change::Varies, false)),
        (&[0, 0, 0], &[0, 40, 2], (Change::Varies, false)),
        (&[5, 5, 5], &[6, 9, 7], (Change::Varies, false)),
        (&[100, 140], &[300], (Change::Varies, false)),
        (&[100, 140], &[140, 100], (Change::Varies, false)),
        (&[10, 12, 11], &[1000, 5000, 3000], (Change::More, true)),
        (&[100_000, 100_001], &[101_000, 101_002], (Change::More, true)),
        (&[1000, 5000], &[10, 12], (Change::Fewer, false)),
    ] {
        assert_eq!(outcome(old, new, &rules), (Some(expected.0), expected.1), "{old:?} {new:?}");
    }
}

#[test]
fn a_named_call_is_ignored_or_has_its_own_limit() {
    let ignoring = CountRules { ignored: ["futex".into()].into(), ..CountRules::default() };
    assert_eq!(outcome(&[0], &[900], &ignoring), (Some(Change::Ignored), false));
    let limited = |allowance| CountRules {
        fail_above: 9.0,
        limits: [("futex".into(), allowance)].into(),
        ..CountRules::default()
    };
    for (allowance, old, most) in
        [(Allowance::Calls(5), [0, 0], 5), (Allowance::Share(0.1), [90, 100], 110)]
    {
        let fails = [most, most + 1].map(|new| outcome(&old, &[new], &limited(allowance)).1);
        assert_eq!(fails, [false, true], "{allowance:?}");
    }
    let misspelt = CountRules { ignored: ["futx".into(), "poll".into()].into(), ..ignoring };
    let all = judge(vec![profile(&[])], vec![profile(&[("futex", 1)])], &misspelt).unwrap();
    assert!(notes(&all, "named futx;") && notes(&all, "--ignore futex"));
}

#[test]
fn an_input_is_one_side_whatever_its_hosts_and_mixed_commands_are_pointed_out() {
    let run = |host: &str, command: &str, count| {
        let target = Target { command: Some(vec![command.into()]), ..Target::default() };
        record(host, Body::Profile(Profile { target, ..profile(&[("futex", count)]) }.into()))
    };
    for (second, is_mixed) in [("app", false), ("other", true)] {
        let new = [run("runner-2", "app", 5), run("runner-3", second, 9)];
        let all = comparer(&[&[run("runner-1", "app", 5)], &new]).unwrap();
        let all = all.finish_counts(&CountRules::default()).unwrap();
        assert_eq!((all.sides.len(), failures(&all).len()), (1, 0));
        assert_eq!(notes(&all, "different commands"), is_mixed);
    }
}

#[test]
fn counts_that_may_be_incomplete_are_refused() {
    let rules = CountRules::default();
    for (new, why) in [
        (Profile { lost: Some(1), ..profile(&[]) }, "lost events"),
        (Profile::default(), "no calls"),
    ] {
        let error = judge(vec![profile(&[])], vec![new], &rules).unwrap_err().to_string();
        assert!(error.contains("\"in1\"") && error.contains(why), "{error}");
    }
    let ending = |code| {
        let mut ended = profile(&[]);
        ended.target.exit_code = Some(code);
        vec![ended]
    };
    assert!(judge(ending(0), ending(1), &rules).unwrap_err().to_string().contains("failed"));
    assert!(judge(ending(1), ending(1), &rules).is_ok());
    let everything = CountRules { ignored: ["read".into()].into(), ..rules };
    let error = judge(vec![profile(&[])], vec![profile(&[])], &everything).unwrap_err();
    assert_eq!(error, CompareError::AllIgnored);
}

fn frame(function: &str, line: u32) -> Frame {
    let (function, file) = (Some(function.into()), Some("app.c".into()));
    Frame { function, file, line: Some(line), ..Frame::default() }
}

fn writing_at(counted_sites: bool, sites: &[(&str, u32, u64)]) -> Profile {
    let site = |&(function, line, count): &(&str, u32, u64)| CallSite {
        call: "write".into(),
        frame: frame(function, line),
        count,
        ..CallSite::default()
    };
    let calls = profile(&[("write", sites.iter().map(|site| site.2).sum())]);
    Profile { counted_sites, sites: sites.iter().map(site).collect(), ..calls }
}

fn sites(old: Profile, new: Profile) -> Vec<(String, Option<u64>)> {
    let all = judge(vec![old], vec![new], &CountRules::default()).unwrap();
    let [CountChange { sites, .. }] = &all.count_changes.unwrap()[..] else { panic!() };
    sites.iter().map(|site| (site.frame.to_string(), site.calls)).collect()
}

#[test]
fn added_calls_are_traced_to_their_line_though_other_lines_have_moved() {
    let old = writing_at(true, &[("log", 10, 500), ("save", 20, 3), ("save", 21, 1)]);
    let new = writing_at(
        true,
        &[("log", 12, 500), ("save", 22, 3), ("save", 23, 2), ("save", 24, 1), ("sync", 30, 9)],
    );
    let added = [("sync (app.c:30)".to_owned(), Some(9)), ("save (app.c:23)".to_owned(), Some(2))];
    assert_eq!(sites(old.clone(), new.clone()), added);
    assert_eq!(sites(new, old.clone()), added);
    let grown = writing_at(true, &[("log", 10, 501), ("save", 20, 3), ("save", 21, 1)]);
    assert_eq!(sites(old, grown), [("log (app.c:10)".to_owned(), Some(1))]);
}

#[test]
fn the_first_call_gives_the_site_only_of_a_new_call_and_samples_give_the_rest() {
    let first = writing_at(false, &[("log", 10, 2)]);
    assert_eq!(sites(profile(&[]), first.clone()), [("log (app.c:10)".to_owned(), None)]);
    assert_eq!(sites(writing_at(false, &[("log", 10, 1)]), first), []);

    let sampled = |count, functions: &[(&str, u64)]| {
        let stack = |&(function, samples): &(&str, u64)| Stack {
            call: "write".into(),
            frames: vec![frame(function, 1)],
            samples,
            ..Stack::default()
        };
        Profile { stacks: functions.iter().map(stack).collect(), ..profile(&[("write", count)]) }
    };
    let found = sites(sampled(900, &[("log", 9)]), sampled(1200, &[("log", 9), ("dump", 3)]));
    assert_eq!(found, ["dump (app.c:1)", "log (app.c:1)"].map(|site| (site.to_owned(), None)));
}
