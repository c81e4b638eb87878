//! A program that stands in for the kernel.

use super::survey::Survey;
use super::verdict::{ABSENT, UNKNOWN, Verdict, likely};

pub fn judge(survey: &Survey) -> Verdict {
    let (name, remedy, risk) = match survey.host.emulator.as_deref() {
        None => return UNKNOWN,
        Some("gvisor") => (
            "gVisor",
            "Use gVisor's KVM platform on bare metal, or another runtime such as runc.",
            "Under runc the program reaches the host's kernel directly.",
        ),
        Some("wsl1") => (
            "WSL 1",
            "Move to WSL 2 with `wsl --set-version DISTRIBUTION 2`.",
            "Files on Windows drives become slower to reach.",
        ),
        Some("user-mode-linux") => {
            ("User-mode Linux", "Use a KVM guest or a container.", "Either needs more privileges.")
        }
        Some(_) => return ABSENT,
    };
    likely(format!("{name} intercepts every system call and answers it itself."), remedy, risk)
}
