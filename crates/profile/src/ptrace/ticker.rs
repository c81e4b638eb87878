//! Interrupts this thread's waits at intervals, so that it can block in `waitpid` and still look
//! at signals. Waiting for SIGCHLD instead would add a fifth to the cost of every stop.
#![allow(unsafe_code)]

use std::ffi::c_int;
use std::time::Duration;
use std::{io, mem, ptr};

use crate::proc;
use crate::watch;

/// It is ignored by default, so a late tick is harmless.
const TICK: c_int = libc::SIGURG;

pub struct Ticker {
    timer: libc::timer_t,
    old_action: libc::sigaction,
}

extern "C" fn interrupt(_: c_int) {}

impl Ticker {
    /// `period` is less than a second.
    pub fn start(period: Duration) -> io::Result<Self> {
        // SAFETY: all zeros is valid for these C structures, every pointer is to a live one, and
        // the handler does nothing.
        unsafe {
            let mut event: libc::sigevent = mem::zeroed();
            event.sigev_notify = libc::SIGEV_THREAD_ID;
            event.sigev_signo = TICK;
            event.sigev_notify_thread_id = proc::own_tid().cast_signed();
            let mut timer = ptr::null_mut();
            if libc::timer_create(libc::CLOCK_MONOTONIC, &mut event, &mut timer) != 0 {
                return Err(io::Error::last_os_error());
            }
            let mut action: libc::sigaction = mem::zeroed();
            action.sa_sigaction = interrupt as extern "C" fn(c_int) as usize;
            let old_action = watch::action(TICK, Some(&action));
            watch::mask(libc::SIG_UNBLOCK, &watch::set_of(&[TICK]));

            let mut times: libc::itimerspec = mem::zeroed();
            times.it_interval.tv_nsec = period.subsec_nanos().into();
            times.it_value = times.it_interval;
            libc::timer_settime(timer, 0, &times, ptr::null_mut());
            Ok(Self { timer, old_action })
        }
    }
}

impl Drop for Ticker {
    fn drop(&mut self) {
        // SAFETY: the timer is live, and is not used again.
        unsafe { libc::timer_delete(self.timer) };
        watch::action(TICK, Some(&self.old_action));
    }
}
