//! The `auto` executor against plain calls. `ktoll measure` interleaves the two.

use std::fmt;
use std::process::Command;

use anyhow::{Context, Result};
use ktoll_record::{Nanos, Price, Record};

use super::scores::{Scores, percent};
use super::{Bench, sample};
use crate::shell;

/// A case, and how many times as fast as plain calls `auto` must be at size 64.
const GAINS: [(&str, f64); 3] =
    [("batch.read", 15.0), ("batch.write", 15.0), ("batch.direct-read", 5.0)];
/// `auto` may be slower by the larger of these.
const SLOWER_SHARE: f64 = 0.05;
const SLOWER: Nanos = Nanos(20.0);

/// One case at one size: medians over the runs, of figures that each compare within a run.
pub struct Pair {
    case: String,
    size: u64,
    plain: Nanos,
    pub gain: f64,
    added: Nanos,
}

impl Pair {
    /// What `auto` adds to a call, as a share of what it may.
    fn excess(&self) -> f64 {
        self.added.0 / SLOWER.0.max(self.plain.0 * SLOWER_SHARE)
    }

    fn loss(&self) -> String {
        let share = percent(self.added / self.plain);
        format!("size {}: {:+.0} ns, {share}", self.size, self.added.0)
    }
}

impl fmt::Display for Pair {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:.1}×: {} a call, plain {}", self.gain, self.plain + self.added, self.plain)
    }
}

pub fn run(bench: &Bench, scores: &mut Scores) -> Result<()> {
    let runs = (0..bench.runs).map(|_| measure(bench)).collect::<Result<Vec<_>>>()?;
    let autos = runs[0].iter().filter(|price| price.params.text("executor") == Some("auto"));
    let pairs = autos.map(|auto| pair(&runs, auto)).collect::<Result<Vec<_>>>()?;
    for (case, least) in GAINS {
        let pair = pairs.iter().find(|pair| pair.case == case && pair.size == 64);
        let pair = pair.with_context(|| format!("no {case}:64"))?;
        let what = format!("auto, {case} at size 64");
        scores.target(&what, &format!("{least}×"), pair.to_string(), pair.gain >= least);
    }
    for sizes in pairs.chunk_by(|a, b| a.case == b.case) {
        let worst = sizes.iter().max_by(|a, b| a.excess().total_cmp(&b.excess()));
        let misses = Vec::from_iter(sizes.iter().filter(|it| it.excess() > 1.0).map(Pair::loss));
        let figure = match worst {
            Some(worst) if misses.is_empty() => format!("at worst {}", worst.loss()),
            _ => misses.join("; "),
        };
        let target = format!("at most {} or {SLOWER} a call slower", percent(SLOWER_SHARE));
        let what = format!("auto, {} at every size", sizes[0].case);
        scores.target(&what, &target, figure, misses.is_empty());
    }
    Ok(())
}

fn measure(bench: &Bench) -> Result<Vec<Price>> {
    let mut ktoll = Command::new(&bench.ktoll);
    ktoll.args(["measure", "batch:plain", "batch:auto", "--format", "json"]);
    let record =
        Record::from_json(&shell::capture(ktoll.env("TMPDIR", bench.scratch.path()))?.stdout)?;
    Ok(record.prices().context("the record has no prices")?.prices.clone())
}

/// Compares the variant that `batched` names with plain calls.
pub fn pair(runs: &[Vec<Price>], batched: &Price) -> Result<Pair> {
    let ns = |run: &[Price], executor: &str| {
        let params = batched.params.clone().with("executor", executor);
        let price = run.iter().find(|price| price.case == batched.case && price.params == params);
        let price = price.with_context(|| format!("{} has no {executor}", batched.case))?;
        let why =
            || [&price.reason, &price.remedy].map(|it| it.as_deref().unwrap_or("")).join("; ");
        price.ns.with_context(|| format!("{} is unavailable: {}", price.case, why()))
    };
    let executor = batched.params.text("executor").context("a batch case has no executor")?;
    let both = runs.iter().map(|run| Ok((ns(run, "plain")?, ns(run, executor)?)));
    let both = both.collect::<Result<Vec<_>>>()?;
    Ok(Pair {
        case: batched.case.clone(),
        size: batched.params.number("size").context("a batch case has no size")?,
        plain: Nanos(sample(&both, |(plain, _)| plain.0)?.median()),
        gain: sample(&both, |&(plain, ours)| plain / ours)?.median(),
        added: Nanos(sample(&both, |&(plain, ours)| (ours - plain).0)?.median()),
    })
}
