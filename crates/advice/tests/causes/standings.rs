//! The place among published hosts.

use ktoll_record::Nanos;

use crate::build::{SAME_CPU, explain, healthy};

#[test]
fn a_call_is_placed_among_all_published_hosts_with_credit() {
    for (ns, verdict, faster, nearest) in [
        (40.0, "fast", 0, "Xeon X5550"),
        (140.0, "typical", 14, "Xeon Silver 4110"),
        (2_000.0, "slow", 27, "Xeon E5-2690 0"),
    ] {
        let standings = explain(healthy(), &[("syscall.getuid", ns)]).standings;
        let [it] = &standings[..] else { panic!("{standings:?}") };
        assert_eq!((&*it.verdict, it.faster_hosts, &*it.nearest_cpu), (verdict, faster, nearest));
        assert_eq!((it.hosts, it.lowest_ns, it.highest_ns), (27, Nanos(52.0), Nanos(649.0)));
        for author in ["Sauthoff", "Sigoure", "plantegg", "foxhoundsk"] {
            assert!(it.sources.iter().any(|source| source.contains(author)), "{author}");
        }
    }
}

#[test]
fn only_the_same_variant_is_compared() {
    assert_eq!(explain(healthy(), &[(SAME_CPU, 2_000.0)]).standings, []);
    let prices = [("switch.futex tasks=process placement=any", 2_000.0), ("clock.monotonic", 20.0)];
    let standings = explain(healthy(), &prices).standings;
    assert_eq!(standings.iter().map(|it| it.hosts).collect::<Vec<_>>(), [15, 11]);
}

#[test]
fn a_price_above_every_published_one_is_not_typical() {
    let prices = [("switch.futex tasks=process placement=any", 4_600.0)];
    assert_eq!(explain(healthy(), &prices).standings[0].verdict, "slow");
}

#[test]
fn an_impossible_price_has_no_place() {
    for ns in [0.0, -5.0, f64::NAN] {
        assert_eq!(explain(healthy(), &[("syscall.getuid", ns)]).standings, []);
    }
}
