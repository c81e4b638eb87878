//! What some slices carry beyond a time and a count, and the figures that come of it.

use ktoll_record::Price;
use serde::{Deserialize, Serialize};

use crate::cases::{crossing, server, softirq};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Readings {
    Crossing(crossing::Spans),
    Softirq(softirq::Delivery),
    Server(server::Served),
}

/// Completes each price from the readings of its case, which `of_cases` gives in the same order.
pub fn complete<'a>(
    prices: &mut [Price],
    of_cases: impl Iterator<Item = impl Iterator<Item = &'a Readings>>,
) {
    let mut spans = Vec::new();
    for (price, readings) in prices.iter_mut().zip(of_cases) {
        let (mut deliveries, mut served) = (Vec::new(), Vec::new());
        for reading in readings {
            match reading {
                Readings::Crossing(it) => spans.push(*it),
                Readings::Softirq(it) => deliveries.push(*it),
                Readings::Server(it) => served.push(it),
            }
        }
        if !deliveries.is_empty() {
            softirq::complete(price, &deliveries);
        }
        if !served.is_empty() {
            server::complete(price, &served);
        }
    }
    crossing::complete(prices, &spans);
}
