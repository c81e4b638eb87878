//! Chooses cases by glob.

use glob::Pattern;

use crate::{Case, cases};

const LONGEST_GLOB: usize = 256;

/// Why globs chose no case.
#[derive(Debug, thiserror::Error)]
pub enum SelectError {
    /// No case has such a name.
    #[error("no case matches {glob:?}; the nearest is {nearest}, and --list --all shows them all")]
    UnknownCase {
        /// What was asked for.
        glob: String,
        /// The most similar name.
        nearest: &'static str,
    },
    /// The case exists, but not with these parameters.
    #[error("no variant matches {glob:?}; one that exists is {example}")]
    UnknownVariant {
        /// What was asked for.
        glob: String,
        /// A variant of the same case, written as a glob.
        example: String,
    },
    /// The glob is not well formed.
    #[error("{0:?} is not a valid glob: {1}")]
    Malformed(String, &'static str),
    /// The glob is far longer than any name.
    #[error("a glob may have {LONGEST_GLOB} bytes at most")]
    TooLong,
}

/// The cases that match any of `globs`, in their listed order.
///
/// A glob matches a case's name or its family, and may narrow the variants after a colon, as in
/// `switch.pipe:thread,placement=same-cpu`. Without globs this is the default run, or with `all`
/// every case. A few slow variants are chosen only by a glob with a colon.
pub fn select(globs: &[String], all: bool) -> Result<Vec<Case>, SelectError> {
    let mut cases = cases::all();
    let filters = globs.iter().map(|glob| Filter::parse(glob, &cases));
    let filters = filters.collect::<Result<Vec<_>, _>>()?;
    cases.retain(|case| match filters.as_slice() {
        [] => (all || case.in_default_run) && !case.on_request,
        filters => filters.iter().any(|filter| filter.matches(case)),
    });
    Ok(cases)
}

struct Filter<'a> {
    name: Pattern,
    params: Vec<&'a str>,
}

impl<'a> Filter<'a> {
    /// Parses a glob that matches at least one of `cases`.
    fn parse(glob: &'a str, cases: &[Case]) -> Result<Self, SelectError> {
        if glob.len() > LONGEST_GLOB {
            return Err(SelectError::TooLong);
        }
        let (name, params) = glob.split_once(':').unwrap_or((glob, ""));
        let filter = Self {
            name: Pattern::new(name).map_err(|e| SelectError::Malformed(glob.to_owned(), e.msg))?,
            params: params.split(',').filter(|param| !param.is_empty()).collect(),
        };
        if cases.iter().any(|case| filter.matches(case)) {
            return Ok(filter);
        }
        let glob = glob.to_owned();
        Err(match cases.iter().find(|case| filter.matches_name(case)) {
            Some(case) => {
                let example = format!("{}:{}", case.name, case.params).replace(' ', ",");
                SelectError::UnknownVariant { glob, example: example.trim_end_matches(':').into() }
            }
            None => SelectError::UnknownCase { glob, nearest: nearest(name, cases) },
        })
    }

    fn matches_name(&self, case: &Case) -> bool {
        self.name.matches(case.name) || self.name.as_str() == halves(case.name).0
    }

    fn matches(&self, case: &Case) -> bool {
        let has = |wanted: &&str| {
            let mut params = case.params.0.iter();
            params.any(|(name, value)| {
                *wanted == value.to_string() || *wanted == format!("{name}={value}")
            })
        };
        let passed_over = case.on_request && self.params.is_empty();
        self.matches_name(case) && self.params.iter().all(has) && !passed_over
    }
}

fn halves(name: &str) -> (&str, &str) {
    name.split_once('.').unwrap_or((name, name))
}

/// The name, or failing that the family, most like `wanted`. People often leave the family out.
fn nearest(wanted: &str, cases: &[Case]) -> &'static str {
    let wanted = wanted.to_lowercase().replace('_', "-");
    let wanted = wanted.trim_matches(['*', '.']);
    let candidates = cases.iter().flat_map(|case| {
        let (family, rest) = halves(case.name);
        [(case.name, case.name), (rest, case.name), (family, family)]
    });
    let likeness = |text| strsim::normalized_damerau_levenshtein(wanted, text);
    // Of equals the first wins, since the basic families come first.
    let best = candidates.min_by(|a, b| likeness(b.0).total_cmp(&likeness(a.0)));
    best.map_or("", |(_, name)| name)
}
