//! Another name for a helper that ktoll forks, so that `pkill ktoll` and `pkill -f` leave it alone.
#![allow(unsafe_code)]

use std::ffi::CStr;
use std::ops::Range;

use crate::proc::Stat;

/// A name, and where this process keeps the command line that it replaces.
pub struct Alias {
    name: &'static CStr,
    arguments: Range<usize>,
}

impl Alias {
    /// Reads `/proc`. A child that may make only async-signal-safe calls gets it from its parent.
    pub fn new(name: &'static CStr) -> Self {
        Self { name, arguments: Stat::of_this_process().unwrap_or_default().arguments }
    }

    /// Renames this process and blanks its command line. Call it only in a forked child.
    pub fn assume(self) {
        let _ = rustix::thread::set_name(self.name);
        if !self.arguments.is_empty() {
            // SAFETY: the arguments are in this process's own writable memory. Nothing borrows them,
            // and zeros leave each a valid C string.
            unsafe {
                std::ptr::write_bytes(self.arguments.start as *mut u8, 0, self.arguments.len())
            };
        }
    }
}
