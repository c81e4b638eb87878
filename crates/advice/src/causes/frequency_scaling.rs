//! A processor that runs below its full rate.

use super::survey::Survey;
use super::verdict::{ABSENT, UNKNOWN, Verdict, likely};

/// A limit this near the hardware's is rounding, or a boost step.
const FULL_RATE: f64 = 0.9;

pub fn judge(survey: &Survey) -> Verdict {
    const RISK: &str = "The host uses more power, and runs hotter.";
    let Some(governor) = survey.host.governor.as_deref() else { return UNKNOWN };
    let scaling = &survey.host.scaling;
    if let Some((limit, full)) = scaling.max_mhz.zip(scaling.hardware_max_mhz)
        && f64::from(limit) < f64::from(full) * FULL_RATE
    {
        return likely(
            format!("The processor is held to {limit} of its {full} MHz."),
            format!("Lift the limit with `cpupower frequency-set -g performance -u {full}MHz`."),
            RISK,
        );
    }
    let limits = scaling.min_mhz.zip(scaling.max_mhz);
    if matches!(governor, "none" | "performance") || limits.is_some_and(|(min, max)| min >= max) {
        return ABSENT;
    }
    let range =
        limits.map_or(String::new(), |(min, max)| format!(", from {max} down to {min} MHz"));
    likely(
        format!("The {governor} governor slows a CPU that is often idle{range}."),
        "Hold the full rate with `cpupower frequency-set -g performance`.",
        RISK,
    )
}
