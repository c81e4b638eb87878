//! What a rule reports, and how that becomes a finding.

use ktoll_record::{Finding, Frame, Nanos, Process, Profile};

use super::bill::Bill;
use super::prediction::predict;
use super::programs::setting;
use super::selection::{Selection, heaviest, known};

#[derive(Default)]
pub struct Waste<'a> {
    /// The calls that the finding names.
    pub calls: Selection<'a>,
    /// Other calls that would go with them.
    pub companions: Selection<'a>,
    pub evidence: String,
    pub fix: &'static str,
    /// A way to the saving that needs no change to the program.
    pub offer: Option<&'static str>,
    /// The CPU time that the fixed program would still spend in their place.
    pub kept_ns: f64,
    /// The waiting that the fix would end.
    pub waiting_ns: f64,
    /// The context switches that it would avoid.
    pub switches: f64,
    /// Time outside calls that it would probably save, such as that of page faults.
    pub outside_ns: f64,
    /// More of the calls' own time that it would probably save. The low end leaves it out.
    pub likely_ns: f64,
    /// More that it might save, for the high end only.
    pub upside_ns: f64,
    /// Whether the fixed program runs as much code of its own around each operation.
    pub keeps_user_code: bool,
    /// Whether the fix may turn out not to apply, so that the range starts at nothing.
    pub unsure: bool,
    /// Whether it does harm besides lengthening the run, and so matters at any share of it.
    pub harms_latency: bool,
}

impl<'a> Waste<'a> {
    pub fn is_interpreted(&self) -> bool {
        self.calls.process.is_some_and(Process::is_interpreted)
    }

    /// The finding, if the saving is material. Its calls are then claimed.
    pub fn settle(self, rule: &str, bill: &mut Bill<'a>) -> Option<Finding> {
        let saving = predict(&self, bill)?;
        bill.claim(&self.calls);
        bill.claim(&self.companions);
        let setting = self.calls.process.and_then(|process| setting(&process.name, rule));
        Some(Finding {
            rule: rule.to_owned(),
            calls: self.calls.names().into_iter().map(str::to_owned).collect(),
            process: self.calls.process.map(|process| process.name.clone()),
            site: self.site(bill.profile).cloned(),
            evidence: self.evidence,
            fix: Vec::from_iter([setting.unwrap_or(self.fix)].into_iter().chain(self.offer))
                .join(" "),
            saving_ns: Nanos(saving.point_ns),
            saving_low_ns: Nanos(saving.low_ns),
            saving_high_ns: Nanos(saving.high_ns),
        })
    }

    /// The program's own frame that has most of the calls' time, over all the stacks through it.
    fn site(&self, profile: &'a Profile) -> Option<&'a Frame> {
        if self.is_interpreted() {
            return None;
        }
        let names = self.calls.names();
        let mut sites: Vec<(Option<&Frame>, f64)> = Vec::new();
        for stack in &profile.stacks {
            let is_ours = self.calls.process.is_none_or(|process| process.name == stack.process);
            if !is_ours || !names.contains(&stack.call.as_str()) {
                continue;
            }
            let waiting = (self.waiting_ns > 0.0).then_some(stack.wait_ns);
            // Samples decide where the stacks carry no times.
            let weight = known(Some(stack.cpu_ns)) + known(waiting) + stack.samples as f64;
            let site = stack.site();
            match sites.iter_mut().find(|seen| seen.0 == site) {
                Some(seen) => seen.1 += weight,
                None => sites.push((site, weight)),
            }
        }
        // Stacks do not tell wasted calls from needed ones, such as a server's replies from its log
        // lines. A site that costs about what the waste does is the likelier one.
        let total = self.calls.total();
        let wasted_ns = total.cpu_ns + if self.waiting_ns > 0.0 { total.wait_ns } else { 0.0 };
        let fitting = sites.iter().filter(|site| (0.5..1.5).contains(&(site.1 / wasted_ns)));
        heaviest(fitting, |site| site.1).or_else(|| heaviest(&sites, |site| site.1))?.0
    }
}
