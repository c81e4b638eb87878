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
    // With no audit daemon, records go to the log, which limits their rate.
    "kauditd_printk_skb: ",
    // Emulated processors, such as EPYC and Skylake, have no microcode against their flaws.
    "RETBleed: WARNING: Spectre v2 mitigation leaves CPU vulnerable",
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
        // Only the console has what came after the report, such as a panic on the way down.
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

#[cfg(test)]
mod tests {
    use super::*;

    fn judge(report: &str, console: &str) -> Vec<String> {
        let outcome = Outcome { report: report.into(), console: console.into(), timed_out: None };
        faults(&["job"], &outcome)
    }

    fn logged(during_boot: &str, during_job: &str) -> Vec<String> {
        judge(&format!("status 0\n{during_boot}\n<14>[ 2.0] {START}\n{during_job}\nend\n"), "")
    }

    #[test]
    fn a_warning_fails_only_once_the_command_has_started() {
        for priority in [0, 3, 4, 12] {
            let line = format!("<{priority}>[ 1.0] something is odd");
            assert!(logged(&line, "").is_empty());
            assert_eq!(logged("", &line), [format!("kernel log: {line}")]);
        }
        for priority in [5, 6, 7, 13] {
            assert!(logged("", &format!("<{priority}>[ 3.0] all is well")).is_empty());
        }
    }

    #[test]
    fn an_alarm_fails_at_any_time_and_level() {
        for message in [
            "WARNING: CPU: 0 PID: 1 at mm/slub.c:10",
            "BUG: scheduling while atomic: job/9/0x2",
            "kernel BUG at fs/open.c:1!",
            "Oops: 0002 [#1] SMP",
            "Kernel panic - not syncing: Fatal exception",
            "WARNING: possible circular locking dependency detected",
            "rcu: INFO: rcu_preempt self-detected stall on CPU",
            "INFO: task job:9 blocked for more than 120 seconds.",
        ] {
            let line = format!("<6>[ 1.0] {message}");
            assert_eq!(logged(&line, "").len(), 1, "{message}");
            assert_eq!(logged("", &line).len(), 1, "{message}");
            assert!(judge("", message).contains(&format!("console: {message}")));
        }
    }

    #[test]
    fn a_module_may_taint_the_kernel_and_no_more() {
        assert!(logged("", "<4>[ 3.0] demo: loading out-of-tree module taints kernel.").is_empty());
        assert_eq!(logged("", "<4>[ 3.0] demo: module is not what it seems").len(), 1);
    }

    #[test]
    fn missing_evidence_fails() {
        assert_eq!(judge("", "")[0], "job did not finish");
        assert!(judge(&format!("status 0\n{START}\n"), "")[0].contains("without handing over"));
        assert!(judge("status 0\n<6>[ 9.0] later\nend\n", "")[0].contains("overflowed"));
    }

    #[test]
    fn each_job_answers_for_its_own_status() {
        let report = format!("status 0\nstatus 101\n{START}\nend\n");
        let outcome = Outcome { report, ..Outcome::default() };
        assert_eq!(faults(&["first", "second"], &outcome), ["second failed with status 101"]);
    }
}
