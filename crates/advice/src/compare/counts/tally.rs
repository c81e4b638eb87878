//! The counts of one profile, and the places that its calls came from.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use ktoll_record::comparison::SiteChange;
use ktoll_record::{CallSite, Frame, NoteKind, Record, WarningKind};

#[derive(Default)]
pub struct Tally {
    pub calls: BTreeMap<String, u64>,
    /// Why some calls may be missing from the counts.
    pub flaw: Option<&'static str>,
    /// Whether the command succeeded, if the profile says how it ended.
    pub succeeded: Option<bool>,
    /// Whether some processes, or some of the time, were not traced.
    pub has_gaps: bool,
    /// Whether `sites` counts every call, and not only the first of each name.
    pub counted_sites: bool,
    sites: Vec<CallSite>,
    /// The sites of the sampled stacks, each with its samples as its count.
    sampled: Vec<CallSite>,
}

impl Tally {
    /// It is empty for a record of another kind.
    pub fn of(record: &Record) -> Self {
        let Some(profile) = record.profile() else { return Self::default() };
        let mut calls = BTreeMap::<_, u64>::new();
        for call in &profile.calls {
            let count = calls.entry(call.name.clone()).or_default();
            *count = count.saturating_add(call.count);
        }
        let has = |kind| record.warnings.iter().any(|it| it.warning == kind);
        let flaws = [
            (profile.lost.unwrap_or(0) > 0, "the tracer lost events; use --tracer ptrace"),
            (has(WarningKind::CutOff), "it is cut off; give the whole output"),
            (has(WarningKind::DamagedRow), "a line of it is damaged; give the original output"),
        ];
        let sampled = profile.stacks.iter().filter_map(|stack| {
            let (call, process) = (stack.call.clone(), stack.process.clone());
            Some(CallSite { call, process, frame: stack.site()?.clone(), count: stack.samples })
        });
        Self {
            calls,
            flaw: flaws.into_iter().find_map(|(applies, why)| applies.then_some(why)),
            succeeded: profile
                .target
                .signal
                .map(|_| false)
                .or(profile.target.exit_code.map(|it| it == 0)),
            has_gaps: profile.notes.has(NoteKind::Untraced),
            counted_sites: profile.counted_sites,
            sites: profile.sites.clone(),
            sampled: sampled.collect(),
        }
    }

    pub fn count(&self, call: &str) -> u64 {
        self.calls.get(call).copied().unwrap_or(0)
    }

    /// Where this run makes the calls that `other` does not, the most calls first.
    pub fn sites_beyond(&self, other: &Self, call: &str) -> Vec<SiteChange> {
        let is_only_here = other.count(call) == 0;
        let mut changes = Vec::new();
        if self.counted_sites && (other.counted_sites || is_only_here) {
            let mut theirs = by_function(&other.sites, call);
            for (function, ours) in by_function(&self.sites, call) {
                changes.extend(grown_lines(ours, theirs.remove(&function).unwrap_or_default()));
            }
            changes.sort_by_key(|site| Reverse(site.calls));
            return changes;
        }
        // The first call tells where calls were added only if there were none.
        let first = self.sites.iter().filter(|_| is_only_here);
        let mut known = Vec::from_iter(self.sampled.iter().chain(first));
        known.retain(|site| site.call == call);
        let theirs = by_function(&other.sampled, call);
        known.sort_by_key(|site| (theirs.contains_key(&function(site)), Reverse(site.count)));
        for site in known.into_iter().map(|site| change(site, None)) {
            if !changes.contains(&site) {
                changes.push(site);
            }
        }
        changes
    }
}

/// What names a site in two builds. Lines, offsets and folders move with any change.
type Function<'a> = (&'a str, Option<&'a str>);

fn function(site: &CallSite) -> Function<'_> {
    let Frame { function, module, .. } = &site.frame;
    let module = || module.as_deref()?.rsplit('/').next();
    (&site.process, function.as_deref().or_else(module))
}

fn by_function<'a>(sites: &'a [CallSite], call: &str) -> BTreeMap<Function<'a>, Vec<&'a CallSite>> {
    let mut functions = BTreeMap::<_, Vec<_>>::new();
    for site in sites.iter().filter(|site| site.call == call) {
        functions.entry(function(site)).or_default().push(site);
    }
    functions
}

/// The lines of one function that account for its added calls.
fn grown_lines(mut ours: Vec<&CallSite>, mut theirs: Vec<&CallSite>) -> Vec<SiteChange> {
    let sum = |sites: &[&CallSite]| sites.iter().fold(0, |sum, it| it.count.saturating_add(sum));
    let mut added = sum(&ours).saturating_sub(sum(&theirs));
    // A line with an old count is taken for an old one: first in its place, then wherever it moved.
    for may_move in [false, true] {
        ours.retain(|site| {
            let is_same = |it: &&CallSite| {
                it.count == site.count
                    && (may_move || it.frame.to_string() == site.frame.to_string())
            };
            theirs.iter().position(is_same).map(|at| theirs.remove(at)).is_none()
        });
    }
    // The rest are paired by size. A line with no partner is new.
    ours.sort_by_key(|site| Reverse(site.count));
    theirs.sort_by_key(|site| Reverse(site.count));
    let grown = ours.iter().enumerate().filter_map(|(at, site)| {
        let calls = site.count.saturating_sub(theirs.get(at).map_or(0, |it| it.count)).min(added);
        added -= calls;
        (calls > 0).then(|| change(site, Some(calls)))
    });
    grown.collect()
}

fn change(site: &CallSite, calls: Option<u64>) -> SiteChange {
    SiteChange { process: site.process.clone(), frame: site.frame.clone(), calls }
}
