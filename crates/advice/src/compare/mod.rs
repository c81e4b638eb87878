//! Compares records of one kind. `docs/compare.md` has the method.

mod activity;
mod counts;
mod differing_facts;
mod drift;
mod estimates;
mod facts;
mod gate;
mod notes;
mod outliers;
mod overview;
mod prices;
mod profile;
mod rows;
mod run;
mod sides;

use ktoll_record::comparison::Subject;
use ktoll_record::{Body, Comparison, Record};

pub use self::counts::{Allowance, CountRules};
pub use self::overview::overview;
use self::run::{Catalogue, Run};

/// The most records times rows in one comparison.
const MAX_CELLS: usize = 5_000_000;

/// Why records cannot be compared.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum CompareError {
    /// Two files hold records of different kinds.
    #[error("{0:?} holds {1} and {2:?} holds {3}; only records of one kind can be compared")]
    MixedKinds(String, &'static str, String, &'static str),
    /// The file holds a comparison.
    #[error("{0:?} is a comparison already; name the records that it was made from")]
    Comparison(String),
    /// The file holds a tuning.
    #[error("{0:?} is a tuning, which has its own ratios; show it with `ktoll report`")]
    Tuning(String),
    /// The file holds a prediction.
    #[error("{0:?} is a prediction, which has its own ratios; show it with `ktoll report`")]
    Prediction(String),
    /// There is no old record, or nothing to set against it.
    #[error(
        "there is only one side; name an old and a new one, or a folder of several price lists"
    )]
    OneSide,
    /// There is more than fits in memory with ease.
    #[error("the records times their distinct cases come to over {MAX_CELLS}; compare fewer")]
    TooLarge,
    /// The gate has nothing to judge on this side.
    #[error("{0:?} has no figure to judge in common with {1:?}, so the gate cannot pass")]
    NothingInCommon(String, String),
    /// `--counts` was given records of another kind.
    #[error("--counts needs profiles or strace's output, and {0:?} holds {1}")]
    NoCounts(String, &'static str),
    /// Calls may be missing from a profile, so equal counts would prove nothing.
    #[error("the counts of {0:?} cannot be judged, as {1}")]
    Inexact(String, &'static str),
    /// `--ignore` leaves nothing to judge.
    #[error("--ignore names every call, so the gate cannot pass")]
    AllIgnored,
}

/// Where a record was read from.
#[derive(Clone, Copy, Debug)]
pub struct Place<'a> {
    /// Which input it is in: 0 is the old one. Records of different inputs are never pooled.
    pub input: usize,
    /// That input's file or folder.
    pub path: &'a str,
    /// The record's own file.
    pub file: &'a str,
}

/// Takes records one at a time and keeps only their figures, so that a fleet needs little memory.
#[derive(Default)]
pub struct Comparer {
    subject: Option<Subject>,
    catalogue: Catalogue,
    runs: Vec<Run>,
}

impl Comparer {
    /// Adds one run.
    pub fn add(&mut self, place: Place, record: &Record) -> Result<(), CompareError> {
        let (subject, figures) = match &record.body {
            Body::Prices(body) => (Subject::Prices, prices::figures(body)),
            Body::Profile(body) => (Subject::Profile, profile::figures(body)),
            Body::Activity(body) => (Subject::Activity, activity::figures(body)),
            Body::Comparison(_) => return Err(CompareError::Comparison(place.file.to_owned())),
            Body::Tuning(_) => return Err(CompareError::Tuning(place.file.to_owned())),
            Body::Prediction(_) => return Err(CompareError::Prediction(place.file.to_owned())),
        };
        let first = *self.subject.get_or_insert(subject);
        if first != subject {
            let (one, other) = (self.runs[0].file.clone(), place.file.to_owned());
            return Err(CompareError::MixedKinds(one, noun(first), other, noun(subject)));
        }
        self.runs.push(Run::new(place, record, figures, &mut self.catalogue));
        if self.runs.len() * self.catalogue.keys.len() > MAX_CELLS {
            return Err(CompareError::TooLarge);
        }
        Ok(())
    }

    /// Compares every new side with the old one, or, if there is only the old input, each of its
    /// hosts with them all. `fail_above` is a share, such as 0.1.
    pub fn finish(self, fail_above: Option<f64>) -> Result<Comparison, CompareError> {
        let of = self.subject.ok_or(CompareError::OneSide)?;
        let layout = sides::Layout::of(&self.runs)?;
        let keys = self.catalogue.keys.iter().enumerate();
        let mut rows: Vec<_> = keys.map(|(at, key)| (key, rows::row(at, key, &layout))).collect();
        if of == Subject::Profile {
            profile::order(&mut rows);
        }
        let (keys, rows): (Vec<_>, Vec<_>) = rows.into_iter().unzip();
        let (old, sides) = layout.describe((of == Subject::Prices).then_some(&rows));
        let facts = differing_facts::find(&layout);
        let savings = profile::savings(&layout, &rows);
        let mut comparison =
            Comparison { of, old, sides, facts, rows, savings, ..Comparison::default() };
        let judged = fail_above.map(|it| gate::judge(&comparison, &keys, &layout, it));
        let (gate, unjudged) = judged.transpose()?.unzip();
        comparison.gate = gate;
        comparison.notes = notes::write(&comparison, &layout, &unjudged.unwrap_or_default());
        Ok(comparison)
    }

    /// Compares profiles by their exact counts alone. Each input is one side, whatever its hosts.
    pub fn finish_counts(self, rules: &CountRules) -> Result<Comparison, CompareError> {
        match self.subject.ok_or(CompareError::OneSide)? {
            Subject::Profile => counts::compare(&self.runs, rules),
            other => Err(CompareError::NoCounts(self.runs[0].file.clone(), noun(other))),
        }
    }
}

fn noun(subject: Subject) -> &'static str {
    match subject {
        Subject::Prices => "a price list",
        Subject::Profile => "a profile",
        _ => "a record of activity",
    }
}
