//! Two price lists.

use ktoll_advice::compare::CompareError;
use ktoll_record::comparison::Verdict::{Faster, Same, Slower, Unsure};
use ktoll_record::{Body, Nanos, Params, Price, Record, Softirq, Source, Status};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::build::*;

#[test]
fn verdicts_allow_for_drift() {
    for (ns, verdict) in [(131.0, Slower), (102.0, Same), (106.0, Unsure), (70.0, Faster)] {
        let all = pair(getuid("a", 100.0), getuid("a", ns));
        assert_eq!((all.rows[0].ratio, all.rows[0].verdict), (Some(ns / 100.0), verdict));
        assert_eq!(all.gate.unwrap().passed, verdict != Slower);
    }
}

#[test]
fn a_slower_clock_is_shown_and_not_blamed_on_the_kernel() {
    let slow = |host| clocked(host, 0.625, &[("syscall.getuid", 125.0)]);
    let all = pair(getuid("a", 100.0), slow("a"));
    assert_eq!((all.rows[0].ratio, all.rows[0].cell(0).value), (Some(1.0), Some(125.0)));
    assert_eq!(all.sides[0].clock_ratio, Some(0.8));
    assert!(notes(&all, "20% slower"));

    let mut resized = slow("a");
    resized.host.cpu.model = Some("another".into());
    for other in [slow("b"), resized] {
        let all = pair(getuid("a", 100.0), other);
        assert_eq!((all.rows[0].ratio, all.sides[0].clock_ratio), (Some(1.25), None));
    }
}

#[test]
fn a_neighbour_that_slows_only_the_calibration_loop_is_no_regression() {
    let run =
        |pass_ns, ns| edit(clocked("a", pass_ns, &[("clock.tai", ns)]), |it| it.min_ns = it.ns);
    assert_eq!(pair(run(0.73, 29.0), run(0.5, 29.5)).rows[0].verdict, Unsure);
    assert_eq!(pair(run(0.73, 29.0), run(0.5, 38.0)).rows[0].verdict, Slower);
    assert_eq!(pair(run(0.52, 29.0), run(0.5, 28.0)).rows[0].verdict, Same);
}

#[test]
fn a_run_with_hardly_any_quiet_slice_is_trusted_less() {
    let run = |ns, min_ns| edit(getuid("a", ns), |it| it.min_ns = Some(Nanos(min_ns)));
    assert_eq!(pair(run(100.0, 99.0), run(115.0, 114.0)).rows[0].verdict, Slower);
    assert_eq!(pair(run(100.0, 90.0), run(115.0, 98.0)).rows[0].verdict, Unsure);
}

#[test]
fn a_timer_does_not_follow_the_clock() {
    let sleep = |pass_ns| {
        edit(clocked("a", pass_ns, &[("sleep.zero", 6e4)]), |it| it.switches_per_op = Some(1.0))
    };
    assert_eq!(pair(sleep(0.5), sleep(0.4)).rows[0].ratio, Some(1.0));
}

#[test]
fn reruns_sharpen_a_steady_figure_and_blunt_a_restless_one() {
    let runs = |all: &[f64]| Vec::from_iter(all.iter().map(|&ns| getuid("a", ns)));
    let verdict = |old, new| compare(&[&runs(old), &runs(new)]).rows[0].verdict;
    assert_eq!(verdict(&[100.0], &[106.0]), Unsure);
    assert_eq!(verdict(&[100.0, 100.5, 99.5, 100.0], &[106.0, 106.5, 105.5, 106.0]), Slower);
    assert_eq!(verdict(&[100.0], &[115.0]), Slower);
    assert_eq!(verdict(&[100.0, 80.0, 125.0], &[115.0, 90.0, 140.0]), Unsure);
    assert_eq!(verdict(&[100.0; 5], &[100.0, 100.0, 300.0, 100.0, 100.0]), Same);
}

#[test]
fn the_gate_leaves_out_luck_and_controls_and_names_the_worst_first() {
    let hand_off = |price: &mut Price| {
        if price.family() == "switch" {
            price.params = Params::default().with("placement", "other-core");
        }
    };
    let cases = ["syscall.getuid", "clock.tai", "libc.getpid", "switch.futex", "control.call"];
    let run =
        |all: [f64; 5]| edit(list("a", &Vec::from_iter(cases.into_iter().zip(all))), hand_off);
    let all = pair(run([100.0; 5]), run([120.0, 150.0, 109.0, 150.0, 300.0]));
    assert_eq!(failures(&all), ["clock.tai", "syscall.getuid"]);
    assert_eq!(row(&all, "libc.getpid").verdict, Slower);
    assert_eq!(row(&all, "switch.futex other-core").verdict, Unsure);
}

#[test]
fn cases_on_one_side_and_unavailable_ones_keep_their_rows() {
    let old = list("a", &[("both", 50.0), ("dropped", 50.0), ("denied", 50.0)]);
    let new = edit(list("a", &[("both", 50.0), ("added", 60.0), ("denied", 1.0)]), |price| {
        if price.case == "denied" {
            (price.status, price.ns, price.reason) =
                (Status::Unavailable, None, Some("EPERM".into()));
        }
    });
    let all = pair(old, new);
    assert_eq!(row(&all, "dropped").gap(0), Some("not measured"));
    assert_eq!(row(&all, "denied").gap(0), Some("unavailable: EPERM"));
    let added = row(&all, "added");
    assert_eq!((added.old, added.cell(0).value, added.ratio), (None, Some(60.0), None));
    assert!(notes(&all, "could not judge dropped and denied"));
}

#[test]
fn a_gate_with_nothing_to_judge_on_any_side_is_an_error() {
    let (old, other) = ([getuid("a", 100.0)], [list("a", &[("clock.tai", 30.0)])]);
    let error = CompareError::NothingInCommon("in2".into(), "in0".into());
    assert_eq!(gated(&[&old, &old, &other], Some(0.1)), Err(error));
    assert!(notes(&gated(&[&old, &other], None).unwrap(), "nothing to compare"));
    let per_byte = [edit(old[0].clone(), |price| price.per = Some("byte".into()))];
    assert!(gated(&[&old, &per_byte], Some(0.1)).is_err());
}

#[test]
fn an_upper_bound_is_not_compared_with_a_measurement() {
    let softirq = |estimated| {
        let how = |it: &mut Price| it.softirq = Some(Softirq { estimated, ..Softirq::default() });
        [edit(list("a", &[("softirq.net-rx", 2e3)]), how)]
    };
    let all = gated(&[&softirq(false), &softirq(true)], None).unwrap();
    assert_eq!(Vec::from_iter(all.rows.iter().map(|row| row.ratio)), [None, None]);
}

#[test]
fn imported_and_emulated_sides_are_marked() {
    let bare = |it: &mut Price| (it.low_ns, it.high_ns, it.relative) = (None, None, None);
    let source = Some(Source { tool: "lmbench".into(), ..Source::default() });
    let imported = Record { source, ..edit(getuid("b", 120.0), bare) };
    let mut emulated = getuid("c", 900.0);
    emulated.host.emulator = Some("qemu".into());
    let all = compare(&[&[getuid("a", 100.0)], &[imported], &[emulated]]);
    assert_eq!(all.sides[0].imported.as_deref(), Some("lmbench"));
    assert_eq!(all.sides[1].emulator.as_deref(), Some("qemu"));
    assert_eq!(all.rows[0].cells.verdicts, [Some(Unsure), Some(Slower)]);
    assert_eq!((all.rows[0].side, all.rows[0].ratio), (Some(1), Some(9.0)));
    assert!(notes(&all, "Imported figures in b") && notes(&all, "Emulated figures in c"));
}

#[test]
fn only_facts_with_two_known_values_differ() {
    let (mut old, mut new) = (getuid("a", 100.0), getuid("a", 100.0));
    (old.host.kernel, new.host.kernel) = (Some("6.1".into()), Some("6.12".into()));
    (old.host.cpu.mhz, new.host.cpu.mhz) = (Some(2400.0), Some(2401.0));
    old.host.hz = Some(250);
    old.host.boot_options = Some([].into());
    new.host.boot_options = Some([("nopti".into(), String::new())].into());
    let all = pair(old, new);
    let facts =
        all.facts.iter().map(|it| (&*it.fact, it.old.as_deref(), it.values[0].value.as_deref()));
    assert_eq!(
        Vec::from_iter(facts),
        [
            ("boot_options.nopti", Some("not set"), Some("set")),
            ("kernel", Some("6.1"), Some("6.12"))
        ]
    );
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(6), ..ProptestConfig::default() })]

    #[test]
    fn swapping_the_sides_swaps_the_verdict(
        old in prop::collection::vec(20.0..200.0, 1..5),
        new in prop::collection::vec(20.0..200.0, 1..5),
    ) {
        let [old, new] = [old, new].map(|all| Vec::from_iter(all.iter().map(|&ns| getuid("a", ns))));
        let [there, back] = [compare(&[&old, &new]), compare(&[&new, &old])].map(|it| it.rows[0].cell(0));
        let opposite = match there.verdict.unwrap() { Slower => Faster, Faster => Slower, other => other };
        prop_assert_eq!(back.verdict, Some(opposite));
        prop_assert!(there.low <= there.ratio && there.ratio <= there.high);
    }

    #[test]
    fn any_numbers_give_a_record_that_opens_again(all in prop::collection::vec(any::<f64>(), 2..9)) {
        let hosts = Vec::from_iter(all.iter().enumerate().map(|(nth, &ns)| getuid(&nth.to_string(), ns)));
        let saved = record("a", Body::Comparison(gated(&[&hosts[..1], &hosts], None).unwrap().into()));
        prop_assert_eq!(Record::from_json(&saved.to_json()).unwrap(), saved);
    }
}
