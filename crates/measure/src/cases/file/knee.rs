//! Finds the buffer size past which a larger one stops paying.

use ktoll_record::Price;

use super::BUFFER;

/// A saving under this share of the time is not worth a larger buffer, and is near the noise.
const WORTHWHILE: f64 = 0.10;

/// Marks the smallest size that no larger one beats by much. The largest has nothing to show that.
pub fn mark_knee(prices: &mut [Price]) {
    let point = |price: &Price| Some((price.params.number("bytes")?, price.ns?));
    let mut sweep: Vec<_> = prices.iter_mut().filter(|price| price.case == BUFFER).collect();
    let points: Vec<_> = sweep.iter().filter_map(|price| point(price)).collect();
    let is_enough = |&&(size, time): &&(u64, _)| {
        let larger = || points.iter().filter(|(other, _)| *other > size);
        // Sizes close together cost much the same anywhere on the curve.
        larger().any(|(other, _)| *other >= 2 * size)
            && larger().all(|&(_, other)| other / time > 1.0 - WORTHWHILE)
    };
    let knee = points.iter().filter(is_enough).map(|(size, _)| *size).min();
    for price in sweep.iter_mut().filter(|price| price.ns.is_some()) {
        price.knee = Some(price.params.number("bytes") == knee);
    }
}

#[cfg(test)]
mod tests {
    use ktoll_record::{Nanos, Params};

    use super::*;

    fn knee(points: &[(u64, f64)]) -> Option<u64> {
        let price = |&(bytes, ns): &(u64, f64)| Price {
            case: BUFFER.into(),
            params: Params::default().with("bytes", bytes),
            ns: Some(Nanos(ns)),
            ..Price::default()
        };
        let mut prices: Vec<_> = points.iter().map(price).collect();
        mark_knee(&mut prices);
        prices.iter().find(|price| price.knee == Some(true))?.params.number("bytes")
    }

    #[test]
    fn it_is_the_smallest_size_that_no_larger_one_beats_by_a_tenth() {
        assert_eq!(knee(&[(1, 400.0), (4, 12.0), (8, 10.5), (16, 10.0), (32, 14.0)]), Some(8));
        assert_eq!(knee(&[(1, 20.0), (2, 20.0), (4, 10.0), (8, 10.0)]), Some(4));
    }

    #[test]
    fn a_curve_that_still_falls_has_none() {
        assert_eq!(knee(&[(1, 400.0), (2, 200.0), (4, 100.0)]), None);
        assert_eq!(knee(&[(100, 4.0), (101, 3.99)]), None);
        assert_eq!(knee(&[(1, 400.0)]), None);
    }
}
