//! Auditing, which sends every call down the kernel's slow path even when no rule matches.

use super::survey::Survey;
use super::verdict::{ABSENT, Verdict, likely};

pub fn judge(survey: &Survey) -> Verdict {
    match survey.host.audit {
        None => Verdict::Undecided(Some("needs root".into())),
        Some(false) => ABSENT,
        Some(true) => likely(
            "Auditing is on. Unless a rule exempts the task, every system call takes the \
             kernel's slow path, even with no other rule.",
            "Exempt new tasks with `auditctl -a never,task`, or boot with audit=0.",
            "System calls leave no audit trail, which a security policy may require.",
        ),
    }
}
