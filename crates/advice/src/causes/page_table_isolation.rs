//! Page-table isolation, the mitigation for Meltdown.

use super::survey::Survey;
use super::verdict::{ABSENT, UNKNOWN, Verdict, likely};

const EVIDENCE: &str = "The kernel changes page tables on the way into and out of every system \
                        call and interrupt.";

pub fn judge(survey: &Survey) -> Verdict {
    let meltdown = survey.host.mitigations.as_ref().and_then(|all| all.get("meltdown"));
    let on_arm = survey.host.cpu.arch.as_deref() == Some("aarch64");
    let off = if on_arm { "kpti=0" } else { "pti=off" };
    match survey.host.page_table_isolation.or(meltdown.map(|report| report.contains("PTI"))) {
        None => UNKNOWN,
        Some(false) => ABSENT,
        Some(true) if meltdown.is_some_and(|report| report == "Not affected") => likely(
            format!("{EVIDENCE} This processor is not affected by Meltdown."),
            format!("Boot with {off}."),
            "The kernel's addresses become easier to find by timing.",
        ),
        Some(true) => likely(
            EVIDENCE,
            format!("Move to a processor without Meltdown, or boot with {off}."),
            &format!("With {off}, any program on the host can read the kernel's memory."),
        ),
    }
}
