//! `--counts`: profiles compared by their exact counts alone, call by call.

mod notes;
mod rules;
mod tally;

use std::cmp::Reverse;
use std::collections::BTreeSet;

use ktoll_record::comparison::{
    Cells, Change, CountChange, Failure, Gate, Row, Subject, Unit, Verdict,
};
use ktoll_record::stats::median;
use ktoll_record::{Comparison, Params};

pub use self::rules::{Allowance, CountRules};
pub use self::tally::Tally;
use super::drift::rounded;
use super::run::Run;
use super::sides::Layout;
use super::{CompareError, differing_facts};

/// The most sites that are kept for one call.
const MAX_SITES: usize = 10;
const NEW_FAILED: &str = "its command failed, and may have stopped early; the old one succeeded";

pub fn compare(runs: &[Run], rules: &CountRules) -> Result<Comparison, CompareError> {
    let layout = Layout::by_input(runs)?;
    let old_succeeded = layout.old.iter().all(|run| run.tally.succeeded == Some(true));
    for run in runs {
        let failed = (old_succeeded && run.tally.succeeded == Some(false)).then_some(NEW_FAILED);
        let flaw =
            run.tally.flaw.or(failed).or(run.tally.calls.is_empty().then_some("it has no calls"));
        flaw.map_or(Ok(()), |why| Err(CompareError::Inexact(run.file.clone(), why)))?;
    }
    let calls = BTreeSet::from_iter(runs.iter().flat_map(|run| run.tally.calls.keys()));
    let (mut rows, mut changes, mut failures) = (Vec::new(), Vec::new(), Vec::new());
    for call in &calls {
        let of_sides = layout.sides.iter().enumerate();
        let of_sides = of_sides.map(|(side, it)| change(call, side, &layout.old, &it.runs, rules));
        let of_sides = Vec::from_iter(of_sides);
        let mut failing = Vec::from_iter(of_sides.iter().flatten().filter(|it| it.fails()));
        failing.sort_by_key(|it| Reverse(it.new[0]));
        if let Some(worst) = failing.first() {
            let sides = failing.iter().map(|it| it.side).collect();
            failures.push((rank(worst), Failure { row: rows.len(), sides }));
        }
        rows.push(row(call, &layout, &of_sides));
        changes.extend(of_sides.into_iter().flatten());
    }
    changes.sort_by_key(rank);
    failures.sort_by_key(|(rank, _)| *rank);
    let judged = calls.iter().filter(|call| !rules.ignored.contains(**call)).count();
    if judged == 0 {
        return Err(CompareError::AllIgnored);
    }
    let gate = Gate {
        fail_above: rules.fail_above,
        passed: failures.is_empty(),
        judged: judged * layout.sides.len(),
        failures: failures.into_iter().map(|(_, failure)| failure).collect(),
    };
    let (old, sides) = layout.describe(None);
    let (of, facts, gate) = (Subject::Profile, differing_facts::find(&layout), Some(gate));
    let all = Comparison { of, old, sides, facts, rows, gate, ..Comparison::default() };
    let notes = notes::write(&all, &changes, &layout, rules);
    Ok(Comparison { count_changes: Some(changes), notes, ..all })
}

/// Failures come first, with new calls at their head, and then the largest changes.
fn rank(change: &CountChange) -> (bool, bool, Reverse<u64>) {
    let size = change.new[0].abs_diff(change.old[0]);
    (!change.fails(), change.change != Change::New, Reverse(size))
}

/// `None` if every run of both sides has the same count.
fn change(
    call: &str,
    side: usize,
    old: &[&Run],
    new: &[&Run],
    rules: &CountRules,
) -> Option<CountChange> {
    let ([old_least, old_most], [new_least, new_most]) =
        (extremes(old, call)?, extremes(new, call)?);
    let [old, new] =
        [[old_least, old_most], [new_least, new_most]].map(|runs| runs.map(|it| it.count(call)));
    if old == new && old[0] == old[1] {
        return None;
    }
    let (change, allowed) = rules.judge(call, old, new);
    let mut sites = match change {
        Change::New | Change::More => new_least.sites_beyond(old_most, call),
        Change::Gone | Change::Fewer => old_least.sites_beyond(new_most, call),
        _ => Vec::new(),
    };
    sites.truncate(MAX_SITES);
    Some(CountChange { call: call.to_owned(), side, change, old, new, allowed, sites })
}

/// The runs with the fewest and with the most of a call.
fn extremes<'a>(runs: &[&'a Run], call: &str) -> Option<[&'a Tally; 2]> {
    let (tallies, count) = (runs.iter().map(|run| &run.tally), |it: &&Tally| it.count(call));
    Some([tallies.clone().min_by_key(count)?, tallies.max_by_key(count)?])
}

fn row(call: &str, layout: &Layout, changes: &[Option<CountChange>]) -> Row {
    let middle = |runs: &[&Run]| median(runs.iter().map(|run| run.tally.count(call) as f64));
    let old = middle(&layout.old);
    let values = Vec::from_iter(layout.sides.iter().map(|side| middle(&side.runs)));
    let ratio =
        |value: &Option<f64>| Some((*value)? / old?).filter(|it| it.is_finite()).map(rounded);
    let verdict = |change: &Option<CountChange>| match change.as_ref().map(|it| &it.change) {
        None => Verdict::Same,
        Some(Change::New | Change::More) => Verdict::Slower,
        Some(Change::Gone | Change::Fewer) => Verdict::Faster,
        Some(_) => Verdict::Unsure,
    };
    let badness = |&side: &usize| {
        (verdict(&changes[side]) == Verdict::Slower, values[side].map(|it| it as u64))
    };
    let worst = (0..changes.len()).rev().max_by_key(badness).unwrap_or(0);
    let ratios = Vec::from_iter(values.iter().map(ratio));
    Row {
        case: call.to_owned(),
        params: Params::default().with("figure", "count"),
        ratio: ratios[worst],
        verdict: verdict(&changes[worst]),
        side: Some(worst),
        unit: Unit::Count,
        old,
        cells: Cells {
            // Counts have no drift.
            lows: ratios.clone(),
            highs: ratios.clone(),
            verdicts: changes.iter().map(|change| Some(verdict(change))).collect(),
            values,
            ratios,
            ..Cells::default()
        },
        ..Row::default()
    }
}
