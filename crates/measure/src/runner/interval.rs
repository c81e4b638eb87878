//! Where a rerun's median will land.
//!
//! A host moves between faster and slower states that last for seconds, so the standard error of
//! one run says little about the next. A run's slices do sample those states: a quieter rerun moves
//! towards the fastest of them, and a noisier one towards the slower.

use std::time::Duration;

use ktoll_record::Nanos;
use ktoll_record::stats::Sample;

/// The quantile of slices that stands for an undisturbed host.
pub const UNDISTURBED: f64 = 0.05;
const DISTURBED: f64 = 0.75;
/// Fewer slices than this cannot place those quantiles, so their whole range is used.
const ENOUGH_SLICES: usize = 20;
/// Drift that no single run can see, such as a change of clock speed.
const UNSEEN_DRIFT: f64 = 1.04;
/// Across CPUs, a hypervisor may also move them nearer or further apart between runs.
const UNSEEN_DRIFT_ACROSS_CPUS: f64 = 1.08;
/// A run this long, as the default list's is, meets the host's other states.
const LONG_RUN: Duration = Duration::from_secs(3);
/// One this short, as a single case's is, usually passes in one state.
const SHORT_RUN: Duration = Duration::from_millis(115);
/// The further drift that a short run allows for. In 40 runs each of five cases on a 2-CPU Xeon, to hold
/// the median 90% of the time, the pinned variants needed up to 16% and the two unpinned ones 26% and 30%.
const UNSEEN_STATES: f64 = 1.25;

/// `span` is the time over which the slices were taken.
pub fn rerun(slices: &Sample, span: Duration, across_cpus: bool) -> (Nanos, Nanos) {
    let (low, high) =
        if slices.count() < ENOUGH_SLICES { (0.0, 1.0) } else { (UNDISTURBED, DISTURBED) };
    let drift = if across_cpus { UNSEEN_DRIFT_ACROSS_CPUS } else { UNSEEN_DRIFT };
    let doublings = |span| LONG_RUN.div_duration_f64(span).log2();
    let shortness = (doublings(span) / doublings(SHORT_RUN)).clamp(0.0, 1.0);
    let drift = drift * UNSEEN_STATES.powf(shortness);
    (Nanos(slices.quantile(low) / drift), Nanos(slices.quantile(high) * drift))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn holds(fast: usize, slow: usize, rerun_median: f64) -> bool {
        let slices = Sample::new([vec![400.0; fast], vec![600.0; slow]].concat()).unwrap();
        let (low, high) = rerun(&slices, LONG_RUN, false);
        (low.0..=high.0).contains(&rerun_median)
    }

    #[test]
    fn it_reaches_every_state_that_the_run_spent_real_time_in() {
        assert!(holds(10, 90, 400.0) && holds(70, 30, 600.0));
    }

    #[test]
    fn a_shorter_run_allows_for_more_drift_up_to_a_limit() {
        let steady = Sample::new([1000.0; 100]).unwrap();
        let high = |ms| rerun(&steady, Duration::from_millis(ms), false).1.0.round();
        assert_eq!([0, 115, 600, 3000, 60_000].map(high), [1300.0, 1300.0, 1161.0, 1040.0, 1040.0]);
    }

    #[test]
    fn a_steady_run_allows_for_drift_and_no_more() {
        assert!(holds(100, 0, 412.0) && holds(100, 0, 388.0));
        assert!(!holds(95, 5, 440.0));
    }
}
