//! A price list's figures, and how far each may drift. `docs/compare.md` has the evidence.

use ktoll_record::comparison::Unit;
use ktoll_record::{Price, Prices, Status};

use super::drift::{Drift, Reading};
use super::run::{Figure, Key};

/// How far `relative` moves between runs.
const STEADY: f64 = 1.05;
/// The same for hand-offs, faults and real work, which depend on the caches too.
const FAIRLY_STEADY: f64 = 1.07;
/// For a time that comes with no range. Other tools' figures vary by about 8%.
const NO_RANGE: f64 = 1.2;
/// For prices that luck decides, and that can stay lucky for a whole run.
const WAYWARD: f64 = 1.5;
/// Under this, a price depends on where its code and data happen to lie.
const TINY_NS: f64 = 10.0;

pub fn figures(prices: &Prices) -> Vec<Figure> {
    let figure = |price: &Price| {
        let key = Key {
            case: price.case.clone(),
            params: price.params.clone(),
            unit: Unit::Ns,
            per: price.per.clone(),
            // The controls never enter the kernel. They are there to give a scale.
            gated: price.family() != "control",
            zero_if_absent: false,
        };
        let unavailable = || match &price.reason {
            Some(reason) => format!("unavailable: {reason}"),
            None => "unavailable".to_owned(),
        };
        (key, reading(price).ok_or_else(unavailable))
    };
    prices.prices.iter().map(figure).collect()
}

fn reading(price: &Price) -> Option<Reading> {
    let ns = price.ns.filter(|ns| price.status == Status::Ok && ns.0.is_finite())?.0;
    let range = price.low_ns.zip(price.high_ns);
    let range = range.filter(|(low, high)| low.0 > 0.0 && low.0 <= ns && ns <= high.0);
    let mut drift = range.map_or(Drift::even(NO_RANGE), |(low, high)| Drift {
        down: (ns / low.0).ln(),
        up: (high.0 / ns).ln(),
    });
    let is_plain = ["clock", "libc", "syscall"].contains(&price.family());
    let mut steady = Drift::even(if is_plain { STEADY } else { FAIRLY_STEADY });
    if is_wayward(price, ns) {
        drift = drift.at_least(WAYWARD);
        steady = steady.at_least(WAYWARD);
    }
    // A timer does not follow the processor's clock.
    let sleeps = price.family() == "sleep" && price.switches_per_op.is_some_and(|it| it > 0.5);
    let relative = price.relative.filter(|it| !sleeps && *it > 0.0 && it.is_finite());
    Some(Reading { value: ns, drift, relative: relative.map(|it| (it, steady)), trifle: 0.0 })
}

/// The scheduler and the hypervisor choose how far apart two tasks are.
fn is_wayward(price: &Price, ns: f64) -> bool {
    let is_tiny = ns < TINY_NS && price.per.as_deref() != Some("byte");
    is_tiny
        || price.params.text("placement").is_some_and(|placement| placement != "same-cpu")
        || price.cross_cpu_share.is_some_and(|share| share > 0.0)
}
