//! Several price lists side by side, each price against the median of its case.

use ktoll_record::comparison::{Cells, Fact, FactValue, Row, Side};
use ktoll_record::stats::{Sample, median};
use ktoll_record::{Comparison, Host, Record};

use super::prices::grouped;
use crate::number::counted;

/// A case that fewer than one list in this many has gets no row, which bounds the map's size.
const RAREST: usize = 20;

type HostFact = (&'static str, fn(&Host) -> Option<String>);

const FACTS: [HostFact; 7] = [
    ("cpu", |host| host.cpu.model.clone()),
    ("cpus", |host| host.topology.cpus.map(|cpus| cpus.to_string())),
    ("hypervisor", |host| host.hypervisor.clone()),
    ("kernel", |host| host.kernel.clone()),
    ("libc", |host| host.libc.clone()),
    ("clocksource", |host| host.clocksource.clone()),
    ("seccomp", |host| host.seccomp.as_ref().map(|seccomp| seccomp.mode.clone())),
];

/// It has ratios and outliers but no verdicts, since nothing is older than anything else.
pub(super) fn against_median(lists: &[&Record]) -> Option<Comparison> {
    if lists.len() < 2 {
        return None;
    }
    let prices = lists.iter().enumerate().flat_map(|(side, record)| {
        let prices = record.prices().into_iter().flat_map(|it| &it.prices);
        prices.filter_map(move |price| Some((side, price, price.ns.filter(|ns| ns.0 > 0.0)?.0)))
    });
    let cases = grouped(prices, |&(_, price, _)| (&price.case, &price.params));
    let (all, least) = (cases.len(), lists.len().div_ceil(RAREST).max(2));
    let common = cases.into_iter().filter(|(_, figures)| figures.len() >= least);
    let rows = Vec::from_iter(common.map(|((case, params), figures)| {
        let mut values = vec![None; lists.len()];
        figures.iter().for_each(|&(side, _, ns)| values[side] = Some(ns));
        let old = median(values.iter().flatten().copied());
        let ratios = Vec::from_iter(values.iter().map(|value| Some((*value)? / old?)));
        let (case, params, outliers) = (case.clone(), params.clone(), outliers(&ratios));
        let cells = Cells { values, ratios, ..Cells::default() };
        Row { case, params, old, outliers, cells, ..Row::default() }
    }));
    let mut notes = vec!["Each ratio is a price over the median of all the lists.".to_owned()];
    if rows.len() < all {
        let rare = counted((all - rows.len()) as u64, "figure is", "figures are");
        notes.push(format!("{rare} in fewer than {least} lists, and left out of the map."));
    }
    let old = Side { name: "median".to_owned(), ..Side::default() };
    let (sides, facts) = (sides(lists, &rows), facts(lists));
    Some(Comparison { old, sides, facts, rows, notes, ..Comparison::default() })
}

fn sides(lists: &[&Record], rows: &[Row]) -> Vec<Side> {
    let mut names = crate::tracking::Names::default();
    let side = |(at, record): (usize, &&Record)| {
        let ratios = rows.iter().filter_map(|row| row.cells.ratios[at]);
        let (logs, count) =
            ratios.fold((0.0, 0.0), |(sum, count), it| (sum + it.ln(), count + 1.0));
        Side {
            name: names.distinct(crate::tracking::origin(record)),
            runs: 1,
            ratio: (count > 0.0).then(|| f64::exp(logs / count)),
            imported: record.source.as_ref().map(|source| source.tool.clone()),
            emulator: record.host.emulator.clone().filter(|emulator| emulator != "none"),
            warnings: record.warnings.iter().map(|it| it.warning.clone()).collect(),
            ..Side::default()
        }
    };
    lists.iter().enumerate().map(side).collect()
}

fn facts(lists: &[&Record]) -> Vec<Fact> {
    let fact = |(name, read): HostFact| {
        let values = grouped(0..lists.len(), |&side| read(&lists[side].host)).into_iter();
        let mut values = Vec::from_iter(values.map(|(value, sides)| FactValue { value, sides }));
        values.sort_by_key(|value| std::cmp::Reverse(value.sides.len()));
        (values.len() > 1).then(|| Fact { fact: name.to_owned(), old: None, values })
    };
    FACTS.into_iter().filter_map(fact).collect()
}

/// The places of the ratios that stand far from the others, in ascending order.
///
/// It takes five to tell. Far is a modified z-score over 3.5 (Iglewicz and Hoaglin, 1993) on a log
/// scale, and at least 1.5 times from the median, since drift can account for less.
fn outliers(ratios: &[Option<f64>]) -> Vec<usize> {
    let logs = || ratios.iter().enumerate().filter_map(|(at, ratio)| Some((at, (*ratio)?.ln())));
    let Some(sample) = Sample::new(logs().map(|(_, log)| log)).filter(|it| it.count() >= 5) else {
        return Vec::new();
    };
    let distances = || logs().map(|(at, log)| (at, (log - sample.median()).abs()));
    let deviation = median(distances().map(|(_, distance)| distance)).unwrap_or(0.0);
    let far = (3.5 * deviation / 0.6745).max(1.5f64.ln());
    distances().filter(|(_, distance)| *distance > far).map(|(at, _)| at).collect()
}
