//! `clock_gettime` through the C library, which tries the vDSO first.
#![allow(unsafe_code)]

use std::mem::MaybeUninit;

use crate::case::{Case, Per};
use crate::experiment::{Observed, Outcome, Repeat, check};
use crate::os::entry;

pub fn cases() -> Vec<Case> {
    vec![
        clock("clock.realtime", "Reading the time of day", libc::CLOCK_REALTIME),
        clock("clock.monotonic", "Reading the monotonic clock", libc::CLOCK_MONOTONIC),
        clock(
            "clock.monotonic-raw",
            "Reading the monotonic clock that NTP does not steer",
            libc::CLOCK_MONOTONIC_RAW,
        ),
        clock("clock.tai", "Reading International Atomic Time", libc::CLOCK_TAI),
        clock(
            "clock.process-cpu",
            "Reading the process's CPU time",
            libc::CLOCK_PROCESS_CPUTIME_ID,
        ),
    ]
}

pub(super) fn clock(name: &'static str, about: &'static str, id: libc::clockid_t) -> Case {
    Case::new(name, Per::Call, about, move |site| {
        read(id)?;
        let enters = entry::makes_call(site.permits, || read(id));
        let observed = Observed { vdso: enters.map(|enters| !enters), ..Observed::entry(enters) };
        Ok(Repeat::new(site, move || read(id)).having(observed))
    })
}

#[inline(always)]
fn read(id: libc::clockid_t) -> Outcome<()> {
    let mut time = MaybeUninit::uninit();
    // SAFETY: the pointer is to room for one `timespec`.
    check("clock_gettime", unsafe { libc::clock_gettime(id, time.as_mut_ptr()) })
}
