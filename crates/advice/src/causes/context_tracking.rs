//! Tickless CPUs, which account for time at every crossing instead.

use super::survey::Survey;
use super::verdict::{ABSENT, UNKNOWN, Verdict, likely};

pub fn judge(survey: &Survey) -> Verdict {
    match survey.boot_option("nohz_full") {
        None if survey.host.boot_options.is_none() => UNKNOWN,
        None | Some("") => ABSENT,
        Some(cpus) => likely(
            format!(
                "The kernel was booted with nohz_full={cpus}. On those CPUs it does its \
                 accounting at every entry and exit."
            ),
            "Run programs that make many calls on other CPUs, or boot without nohz_full.",
            "The timer tick interrupts them again.",
        ),
    }
}
