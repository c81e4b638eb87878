//! The clocksource, the tick rate and the timer slack.

use crate::root::{Root, field};

pub(crate) fn clocksource(root: &Root) -> Option<String> {
    root.text("sys/devices/system/clocksource/clocksource0/current_clocksource")
}

pub(crate) fn available_clocksources(root: &Root) -> Option<Vec<String>> {
    let names = root.text("sys/devices/system/clocksource/clocksource0/available_clocksource")?;
    Some(names.split_whitespace().map(str::to_owned).collect())
}

pub(crate) fn hz(root: &Root, kernel: Option<&str>) -> Option<u32> {
    root.ask(hz_from_coarse_clock).or_else(|| {
        let config = root.text(format!("boot/config-{}", kernel?))?;
        field(&config, "CONFIG_HZ", '=')?.parse().ok()
    })
}

/// The coarse clocks advance once a tick. The C library asks the vDSO, which no filter sees.
#[allow(unsafe_code)]
fn hz_from_coarse_clock() -> Option<u32> {
    let mut tick = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the pointer is to a `timespec` that outlives the call. A failure leaves it at 0.
    unsafe { libc::clock_getres(libc::CLOCK_MONOTONIC_COARSE, &mut tick) };
    let tick_ns = tick.tv_nsec;
    // Sandboxes that imitate Linux report 1 ns, which is no tick.
    (tick_ns >= 100_000).then(|| (1e9 / tick_ns as f64).round() as u32)
}

pub(crate) fn slack_ns(root: &Root) -> Option<u64> {
    // Without privilege, only the main thread may read the file.
    root.parse("proc/self/timerslack_ns")
        .or_else(|| root.ask_unfiltered(|| rustix::thread::current_timer_slack().ok()))
}
