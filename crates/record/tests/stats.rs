//! Order statistics against known values and their invariants.

use ktoll_record::stats::Sample;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

#[test]
fn known_values() {
    let sample = Sample::new([4.0, f64::NAN, 1.0, 3.0, 2.0]).unwrap();
    assert_eq!((sample.min(), sample.median(), sample.max()), (1.0, 2.5, 4.0));
    assert_eq!(sample.quantile(0.25), 1.75);
    assert!((sample.coefficient_of_variation().unwrap() - 0.516_397_8).abs() < 1e-6);
}

#[test]
fn too_few_values_give_no_figure() {
    assert_eq!(Sample::new([f64::INFINITY]), None);
    assert_eq!(Sample::new([1.0]).unwrap().coefficient_of_variation(), None);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn quantiles_rise_within_the_sample(
        values in prop::collection::vec(0.0..1e9, 1..50), a in 0.0..1.0f64, b in 0.0..1.0f64,
    ) {
        let sample = Sample::new(values).unwrap();
        let chain = [sample.min(), sample.quantile(a.min(b)), sample.quantile(a.max(b)), sample.max()];
        prop_assert!(chain.is_sorted());
    }
}
