//! A program that stands in for the processor.

use super::survey::Survey;
use super::verdict::{ABSENT, UNKNOWN, Verdict, likely};

pub fn judge(survey: &Survey) -> Verdict {
    let name = match survey.host.emulator.as_deref() {
        None => return UNKNOWN,
        Some("qemu") => "QEMU",
        Some("rosetta") => "Rosetta",
        Some(_) => return ABSENT,
    };
    likely(
        format!(
            "{name} translates this processor's code in software, so no price here is that of \
             real hardware."
        ),
        "Use an image for the host's own architecture, with hardware virtualization (for QEMU, \
         -accel kvm).",
        "Programs for the other architecture must be rebuilt.",
    )
}
