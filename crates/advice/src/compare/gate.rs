//! `--fail-above`.

use ktoll_record::Comparison;
use ktoll_record::comparison::{Failure, Gate, Row, Verdict};

use super::CompareError;
use super::rows::growth;
use super::run::Key;

/// `keys` go with the rows.
pub fn judge(all: &Comparison, keys: &[&Key], fail_above: f64) -> Result<Gate, CompareError> {
    let mut judged = vec![0; all.sides.len()];
    let mut failures = Vec::new();
    let by_growth = |row: &Row, side: usize| growth(&row.cell(side));
    for (at, row) in all.rows.iter().enumerate().filter(|(at, _)| keys[*at].gated) {
        let mut sides = Vec::new();
        for (side, verdict) in row.cells.verdicts.iter().enumerate() {
            judged[side] += usize::from(verdict.is_some());
            if *verdict == Some(Verdict::Slower) && by_growth(row, side) > 1.0 + fail_above {
                sides.push(side);
            }
        }
        sides.sort_by(|&a, &b| by_growth(row, b).total_cmp(&by_growth(row, a)));
        failures.extend((!sides.is_empty()).then_some(Failure { row: at, sides }));
    }
    if let Some(side) = judged.iter().position(|&count| count == 0) {
        let (new, old) = (all.sides[side].file.clone(), all.old.file.clone());
        return Err(CompareError::NothingInCommon(new, old));
    }
    let worst = |failure: &Failure| by_growth(&all.rows[failure.row], failure.sides[0]);
    failures.sort_by(|a, b| worst(b).total_cmp(&worst(a)));
    Ok(Gate { fail_above, passed: failures.is_empty(), judged: judged.iter().sum(), failures })
}
