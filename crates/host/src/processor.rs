//! The processor's model, clock rate and vulnerabilities.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader};

use ktoll_record::Cpu;

use crate::root::{CPUS, Root, field};
use crate::software;

/// Arm's implementer and part numbers, as util-linux's `lscpu` lists them.
const IMPLEMENTERS: &[(u32, &str)] = &[
    (0x41, "Arm"),
    (0x42, "Broadcom"),
    (0x43, "Cavium"),
    (0x46, "Fujitsu"),
    (0x48, "HiSilicon"),
    (0x4e, "NVIDIA"),
    (0x50, "APM"),
    (0x51, "Qualcomm"),
    (0x61, "Apple"),
    (0x6d, "Microsoft"),
    (0xc0, "Ampere"),
];
const PARTS: &[(u32, u32, &str)] = &[
    (0x41, 0xd03, "Cortex-A53"),
    (0x41, 0xd05, "Cortex-A55"),
    (0x41, 0xd07, "Cortex-A57"),
    (0x41, 0xd08, "Cortex-A72"),
    (0x41, 0xd0b, "Cortex-A76"),
    (0x41, 0xd0c, "Neoverse-N1"),
    (0x41, 0xd40, "Neoverse-V1"),
    (0x41, 0xd41, "Cortex-A78"),
    (0x41, 0xd49, "Neoverse-N2"),
    (0x41, 0xd4f, "Neoverse-V2"),
    (0x41, 0xd84, "Neoverse-V3"),
    (0x41, 0xd8e, "Neoverse-N3"),
    (0x43, 0x0af, "ThunderX2"),
];

/// One CPU's paragraph of `/proc/cpuinfo`.
pub(crate) struct CpuInfo(String);

impl CpuInfo {
    /// Stops at the wanted CPU, as the kernel takes long to write the whole file on a big machine.
    pub fn read(root: &Root, cpu: usize) -> Self {
        let Some(file) = root.open("proc/cpuinfo") else { return Self(String::new()) };
        let number = cpu.to_string();
        let paragraph: Vec<String> = BufReader::new(file)
            .lines()
            .map_while(Result::ok)
            .skip_while(|line| field(line, "processor", ':') != Some(&number))
            .take_while(|line| !line.is_empty())
            .collect();
        Self(paragraph.join("\n"))
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        field(&self.0, key, ':').filter(|value| !value.is_empty())
    }

    fn arm_model(&self) -> Option<String> {
        let hex = |key| u32::from_str_radix(self.get(key)?.strip_prefix("0x")?, 16).ok();
        let (implementer, part) = (hex("CPU implementer")?, hex("CPU part")?);
        let maker = IMPLEMENTERS.iter().find(|known| known.0 == implementer);
        let core = PARTS.iter().find(|known| (known.0, known.1) == (implementer, part));
        Some(match (maker, core) {
            (Some((_, maker)), Some((.., core))) => format!("{maker} {core}"),
            (Some((_, maker)), None) => format!("{maker} part {part:#05x}"),
            (None, _) => format!("implementer {implementer:#04x} part {part:#05x}"),
        })
    }
}

pub(crate) fn describe(root: &Root, info: &CpuInfo, cpu: usize) -> Cpu {
    let highest_mhz = || {
        let khz: f64 = root.parse(format!("{CPUS}/cpu{cpu}/cpufreq/cpuinfo_max_freq"))?;
        Some(khz / 1000.0)
    };
    let mhz = info.get("cpu MHz").and_then(|mhz| mhz.parse().ok()).or_else(highest_mhz);
    Cpu {
        model: info.arm_model().or_else(|| info.get("model name").map(str::to_owned)),
        arch: software::architecture(root),
        mhz: mhz.filter(|mhz| mhz.is_finite() && *mhz > 0.0),
    }
}

pub(crate) fn mitigations(root: &Root) -> Option<BTreeMap<String, String>> {
    let folder = format!("{CPUS}/vulnerabilities");
    let report = |name: String| root.text(format!("{folder}/{name}")).map(|text| (name, text));
    let reports: BTreeMap<_, _> = root.names(&folder)?.into_iter().filter_map(report).collect();
    (!reports.is_empty()).then_some(reports)
}
