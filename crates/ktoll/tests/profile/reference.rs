//! What a bill is held against: strace's counts and `waste.toml`. The benchmark uses this file too.

use std::collections::BTreeMap;

use ktoll_record::Profile;

/// The arguments that make strace write a summary that [`strace_counts`] reads, to `strace.txt`.
pub const STRACE_ARGUMENTS: [&str; 6] = ["-c", "-f", "-U", "name,calls,errors", "-o", "strace.txt"];

/// How many calls of each name were made, and how many failed.
pub type Counts = BTreeMap<String, (u64, u64)>;

/// Adds up the tables of a summary: 32-bit calls have their own.
pub fn strace_counts(summary: &str) -> Counts {
    let mut counts = Counts::new();
    for line in summary.lines() {
        let mut words = line.split_whitespace();
        let name = words.next().filter(|&name| name != "total");
        let mut numbers = words.map_while(|word| word.parse::<u64>().ok());
        if let (Some(name), Some(calls)) = (name, numbers.next()) {
            let sums = counts.entry(name.to_owned()).or_default();
            *sums = (sums.0 + calls, sums.1 + numbers.next().unwrap_or(0));
        }
    }
    counts
}

/// A call whose errors are unknown is left out, and so matches nothing.
pub fn counts(profile: &Profile) -> Counts {
    let calls = profile.calls.iter();
    calls.filter_map(|call| Some((call.name.clone(), (call.count, call.errors?)))).collect()
}

/// Debian's own programs: a wrapper such as pyenv's would add its calls to the bill.
pub const SYSTEM_PATH: &str = "/usr/sbin:/usr/bin:/sbin:/bin";

/// One entry of `waste.toml`.
#[derive(serde::Deserialize)]
pub struct Waste {
    #[serde(default)]
    pub setup: String,
    pub slow: String,
    #[allow(dead_code, reason = "only the benchmark times it")]
    pub fixed: Option<String>,
    pub calls: Vec<String>,
}

impl Waste {
    pub fn all() -> BTreeMap<String, Self> {
        toml::from_str(include_str!("waste.toml")).expect("waste.toml is well formed")
    }

    /// Whether the top finding names the wasteful calls, or with no waste none claims 5% of the run.
    pub fn is_judged_rightly(&self, profile: &Profile) -> bool {
        let top = profile.findings.first();
        if self.calls.is_empty() {
            top.is_none_or(|top| profile.run_ns.is_some_and(|run| top.saving_ns.0 <= 0.05 * run.0))
        } else {
            top.is_some_and(|top| {
                self.calls.iter().all(|call| top.calls.contains(&as_made_here(call)))
            })
        }
    }
}

/// The system call that the C library makes for the one that `waste.toml` names.
fn as_made_here(call: &str) -> String {
    match call {
        "epoll_wait" if cfg!(target_arch = "aarch64") => "epoll_pwait".to_owned(),
        _ => call.to_owned(),
    }
}
