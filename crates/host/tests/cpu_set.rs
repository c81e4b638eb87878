//! The list syntax of CPU sets.

use ktoll_host::{CpuSet, ParseCpuSetError as Error};

#[test]
fn every_small_set_survives_printing() {
    for bits in 1..1024 {
        let cpus: CpuSet = (0..10).rev().filter(|cpu| bits >> cpu & 1 == 1).collect();
        assert_eq!(cpus.to_string().parse(), Ok(cpus));
    }
}

#[test]
fn overlaps_merge() {
    assert_eq!("4-5, 0,2-4,3\n".parse::<CpuSet>().unwrap().to_string(), "0,2-5");
    assert_eq!(["0-65535"; 10_000].join(",").parse::<CpuSet>().unwrap().len(), 65_536);
}

#[test]
fn bad_lists_name_their_fault() {
    let error = |list: &str| list.parse::<CpuSet>().unwrap_err();
    assert_eq!(error(" "), Error::Empty);
    assert_eq!(error("5-2"), Error::Backwards(5, 2));
    assert_eq!(error("0-65536"), Error::TooHigh("65536".into()));
    for item in ["", "-1", "+1", "1-", "1-2-3", "one"] {
        assert_eq!(error(&format!("0,{item}")), Error::Malformed(item.into()));
    }
}
