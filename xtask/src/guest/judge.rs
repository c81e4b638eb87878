//! Decides whether a guest passed, from its exit statuses and its kernel log.

use super::qemu::Outcome;

/// Logged just before the first job.
pub const START: &str = "ktoll-guest: start";

/// `KERN_WARNING`. Lower is worse.
const WARNING_LEVEL: u32 = 4;

/// Text that fails a run at any level, even during boot.
const ALARMS: &[&str] = &[
    "WARNING",
    "BUG:",
    "kernel BUG",
    "Oops",
    "Kernel panic",
    "general protection fault,",
    "Call Trace:",
    "Initramfs unpacking failed",
    // Lockdep.
    "possible circular locking",
    "possible recursive locking",
    "inconsistent lock state",
    // RCU stalls.
    "detected stall",
    "detected expedited stall",
    // Hung tasks.
    "blocked for more than",
];

/// Messages that say nothing about the code under test.
const HARMLESS: &[&str] = &[
    // A module that is built here is outside the kernel's tree, and lacks Debian's signature.
    ": loading out-of-tree module taints kernel.",
    ": module verification failed: signature and/or required key missing - tainting kernel",
    // The host paused an emulated CPU in the middle of a timer interrupt.
    "hrtimer: interrupt took ",
    // The emulated AMD processor has no microcode against this flaw.
    "Speculative Return Stack Overflow: WARNING: See https://",
];

/// Everything that went wrong in a guest that was to run `jobs`.
pub fn faults(jobs: &[&str], outcome: &Outcome) -> Vec<String> {
    let mut faults = Vec::new();
    let mut lines = outcome.report.lines().peekable();
    for job in jobs {
        match lines.next_if(|line| line.starts_with("status ")) {
            Some("status 0") => {}
            Some(status) => faults.push(format!("{job} failed with {status}")),
            None => faults.push(format!("{job} did not finish")),
        }
    }
    if let Some(limit) = outcome.timed_out {
        faults.push(format!("stopped at the limit of {} s (--timeout)", limit.as_secs()));
    }
    let log: Vec<_> = lines.collect();
    if let Some((&"end", log)) = log.split_last() {
        faults.extend(log_faults(log));
        // A job may have cleared the log, and a panic may follow the report.
        let unlogged = |line: &&str| !log.iter().any(|logged| logged.ends_with(line));
        faults.extend(console_faults(outcome.console.lines().filter(unlogged)));
    } else {
        faults.push("the guest ended without handing over its kernel log".to_owned());
        faults.extend(console_faults(outcome.console.lines()));
    }
    faults
}

fn log_faults(log: &[&str]) -> Vec<String> {
    let Some(start) = log.iter().position(|line| line.ends_with(START)) else {
        return vec!["the kernel log overflowed or was cleared".to_owned()];
    };
    let bad = |(index, line): &(usize, &&str)| {
        let severe = level(line).is_some_and(|level| level <= WARNING_LEVEL);
        (has(line, ALARMS) || *index > start && severe) && !has(line, HARMLESS)
    };
    log.iter().enumerate().filter(bad).map(|(_, line)| format!("kernel log: {line}")).collect()
}

fn console_faults<'a>(lines: impl Iterator<Item = &'a str>) -> impl Iterator<Item = String> {
    let alarming = lines.filter(|line| has(line, ALARMS) && !has(line, HARMLESS));
    alarming.map(|line| format!("console: {line}"))
}

fn has(line: &str, texts: &[&str]) -> bool {
    texts.iter().any(|text| line.contains(text))
}

/// A line starts with `<8 × facility + level>`.
fn level(line: &str) -> Option<u32> {
    Some(line.strip_prefix('<')?.split_once('>')?.0.parse::<u32>().ok()? % 8)
}
