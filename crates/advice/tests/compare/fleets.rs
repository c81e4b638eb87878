//! Many hosts, and which records make a side.

use ktoll_advice::compare::CompareError;
use ktoll_record::Record;

use crate::build::*;

fn fleet(hosts: u32, ns: impl Fn(u32) -> f64) -> Vec<Record> {
    (0..hosts).map(|nth| getuid(&format!("h{nth}"), ns(nth))).collect()
}

#[test]
fn a_lone_fleet_is_compared_with_its_median() {
    let hosts = fleet(20, |nth| match nth {
        3 => 300.0,
        11 => 40.0,
        _ => 95.0 + f64::from(nth % 11),
    });
    let all = compare(&[&hosts]);
    assert_eq!((all.sides.len(), all.old.runs, all.old.host.as_ref()), (20, 20, None));
    assert_eq!(all.rows[0].outliers, [3, 11]);
    assert_eq!(all.gate.unwrap().failures[0].sides, [3]);
    assert_eq!(gated(&[&hosts[..1]], None), Err(CompareError::OneSide));
}

#[test]
fn a_few_hosts_or_an_even_spread_have_no_outlier() {
    let few = fleet(4, |nth| if nth == 0 { 900.0 } else { 100.0 });
    let spread = fleet(30, |nth| 100.0 + 10.0 * f64::from(nth));
    for hosts in [few, spread] {
        assert_eq!(compare(&[&hosts]).rows[0].outliers, [0; 0]);
    }
}

#[test]
fn each_host_is_compared_with_its_own_old_runs() {
    let price = |nth| 100.0 * f64::from(nth + 1);
    let before = fleet(7, price);
    let mut after = fleet(7, |nth| price(nth) * if nth == 1 { 1.5 } else { 1.0 });
    after.push(getuid("newcomer", 400.0));
    let all = compare(&[&before, &after]);
    let row = &all.rows[0];
    assert_eq!((row.cell(1).old, row.cell(1).ratio), (Some(200.0), Some(1.5)));
    assert_eq!((row.cell(7).old, all.sides[7].same_host), (Some(400.0), false));
    assert_eq!((&row.outliers, &all.gate.unwrap().failures[0].sides), (&vec![1], &vec![1]));
}

#[test]
fn runs_are_pooled_only_within_an_input_and_with_equal_facts() {
    let run = getuid("a", 100.0);
    let mut upgraded = run.clone();
    upgraded.host.kernel = Some("7.0".into());
    let one = [run.clone()];
    let all = compare(&[&one, &[run.clone(), upgraded, getuid("b", 1e3), run], &one]);
    let sides = Vec::from_iter(all.sides.iter().map(|side| (side.name.as_str(), side.runs)));
    assert_eq!(sides, [("in1 #2", 2), ("in1 #3", 1), ("b", 1), ("in2", 1)]);
    assert!(notes(&all, "put them in a folder"));
}

#[test]
fn records_with_no_cases_in_common_cannot_fill_the_memory() {
    let host = |nth| {
        let cases = Vec::from_iter((0..20).map(|case| format!("c{nth}.{case}")));
        list("a", &Vec::from_iter(cases.iter().map(|case| (case.as_str(), 50.0))))
    };
    assert_eq!(gated(&[&Vec::from_iter((0..600).map(host))], None), Err(CompareError::TooLarge));
}
