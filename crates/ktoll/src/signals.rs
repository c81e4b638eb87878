//! This process's own signals.

#![allow(unsafe_code)]

use std::ffi::c_int;
use std::{mem, ptr};

use rustix::process::{DumpableBehavior, set_dumpable_behavior};

/// What a signal does now, put back when this is dropped.
pub struct SavedAction(c_int, libc::sigaction);

impl SavedAction {
    pub fn of(signal: c_int) -> Self {
        // SAFETY: a zeroed `sigaction` is valid, and the call only reads the action into it.
        unsafe {
            let mut action = mem::zeroed();
            libc::sigaction(signal, ptr::null(), &mut action);
            Self(signal, action)
        }
    }
}

impl Drop for SavedAction {
    fn drop(&mut self) {
        // SAFETY: the action is one that this process had for the same signal.
        unsafe { libc::sigaction(self.0, &self.1, ptr::null_mut()) };
    }
}

/// Ends this process by `signal`, with no core dump to replace that of the command.
///
/// The first process of a PID namespace survives that, and gets the status that a shell would give.
pub fn die_by(signal: c_int) -> u8 {
    // A limit of zero on the size would not stop a dump that goes to a pipe.
    if set_dumpable_behavior(DumpableBehavior::NotDumpable).is_ok() {
        // SAFETY: the default action runs no code of ours, and a zeroed set is valid and empty.
        unsafe {
            let mut only = mem::zeroed();
            libc::sigaddset(&mut only, signal);
            libc::signal(signal, libc::SIG_DFL);
            libc::sigprocmask(libc::SIG_UNBLOCK, &only, ptr::null_mut());
            libc::kill(libc::getpid(), signal);
        }
    }
    128 + signal as u8
}
