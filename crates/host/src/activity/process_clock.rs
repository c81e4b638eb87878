//! Another process's CPU clock, which anyone may read for a small part of what a `/proc` file costs.

#![allow(unsafe_code)]

#[derive(Clone, Copy)]
pub(super) struct ProcessClock(libc::clockid_t);

impl ProcessClock {
    /// The clock of whichever process has this id when it is read.
    pub fn of(pid: u32) -> Option<Self> {
        let mut clock = 0;
        // SAFETY: the call writes only to `clock`.
        let failure = unsafe { libc::clock_getcpuclockid(pid.try_into().ok()?, &mut clock) };
        (failure == 0).then_some(Self(clock))
    }

    /// The nanoseconds that all its threads have run.
    pub fn read(self) -> Option<i64> {
        let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: the call writes only to `time`.
        let failure = unsafe { libc::clock_gettime(self.0, &mut time) };
        (failure == 0).then(|| time.tv_sec.wrapping_mul(1_000_000_000).wrapping_add(time.tv_nsec))
    }
}
