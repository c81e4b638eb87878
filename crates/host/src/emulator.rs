//! Programs that stand in for the kernel or for the processor.

use std::time::Duration;

use crate::hypervisor;
use crate::processor::CpuInfo;
use crate::root::Root;

/// Text in `/proc/version`. gVisor has one fixed build date, and only WSL 1 has the capital M.
const KERNELS: &[(&str, &str)] =
    &[("Sun Jan 10 15:06:54 PST 2016", "gvisor"), ("-gvisor", "gvisor"), ("-Microsoft", "wsl1")];

/// gVisor calibrates its vDSO's clock after one second, or later on a busy host. Until then each
/// reading is a system call.
const GVISOR_START_UP: Duration = Duration::from_secs(10);

fn kernel(version: Option<&str>) -> Option<&'static str> {
    KERNELS.iter().find(|(mark, _)| version.is_some_and(|it| it.contains(mark))).map(|it| it.1)
}

pub(crate) fn start_up_left(root: &Root) -> Option<Duration> {
    kernel(root.text("proc/version").as_deref()).filter(|&name| name == "gvisor")?;
    let uptime = root.text("proc/uptime")?.split(' ').next()?.parse().ok()?;
    GVISOR_START_UP.checked_sub(Duration::try_from_secs_f64(uptime).ok()?)
}

pub(crate) fn name(root: &Root, info: &CpuInfo) -> Option<String> {
    let version = root.text("proc/version");
    let name = match (kernel(version.as_deref()), info.get("vendor_id")) {
        (Some(name), _) => name,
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
