//! Programs that stand in for the kernel or for the processor.

use crate::hypervisor;
use crate::processor::CpuInfo;
use crate::root::Root;

/// Text in `/proc/version`. gVisor has one fixed build date, and only WSL 1 has the capital M.
const KERNELS: &[(&str, &str)] =
    &[("Sun Jan 10 15:06:54 PST 2016", "gvisor"), ("-gvisor", "gvisor"), ("-Microsoft", "wsl1")];

pub(crate) fn name(root: &Root, info: &CpuInfo) -> Option<String> {
    let version = root.text("proc/version");
    let marked = |(mark, _): &&(&str, &str)| version.as_ref().is_some_and(|it| it.contains(mark));
    let name = match (KERNELS.iter().find(marked), info.get("vendor_id")) {
        (Some((_, name)), _) => name,
        (_, Some("User Mode Linux")) => "user-mode-linux",
        (_, Some("VirtualApple")) => "rosetta",
        // CPUID has this signature only when QEMU translates the code itself.
        _ if root.ask(hypervisor::from_cpuid).as_deref() == Some("qemu") => "qemu",
        // Arm reserves implementer 0 for software, and QEMU's part number is `Q`.
        _ if info.get("CPU implementer") == Some("0x00")
            && info.get("CPU part") == Some("0x051") =>
        {
            "qemu"
        }
        _ => version.map(|_| "none")?,
    };
    Some(name.to_owned())
}
