//! Mitigations that the kernel's list of vulnerabilities does not show.

use ktoll_record::Speculation;

use crate::processor::CpuInfo;
use crate::root::{CPUS, Root, field};

/// With `pti=on`, x86 isolates page tables and still reports "Not affected" by Meltdown.
pub(crate) fn page_table_isolation(root: &Root, info: &CpuInfo) -> Option<bool> {
    let flagged = info.get("flags").map(|flags| flags.split(' ').any(|flag| flag == "pti"));
    flagged.or_else(|| {
        let forced = crate::boot::options(root).and_then(|mut options| options.remove("kpti"));
        let reported = root.text(format!("{CPUS}/vulnerabilities/meltdown"))?.contains("PTI");
        Some(reported || matches!(forced.as_deref(), Some("1" | "on" | "y")))
    })
}

pub(crate) fn controls(root: &Root) -> Speculation {
    let status = root.text("proc/self/status").unwrap_or_default();
    let state = |key| field(&status, key, ':').map(str::to_owned);
    Speculation {
        store_bypass: state("Speculation_Store_Bypass"),
        indirect_branch: state("SpeculationIndirectBranch"),
    }
}
