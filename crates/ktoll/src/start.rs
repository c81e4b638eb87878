//! The process's entry point, in place of the Rust runtime's.
//!
//! That one calls `gettid`. A seccomp filter that kills on the call would end ktoll before it could
//! report `syscall.gettid` as unavailable.

#![allow(unsafe_code)]

use std::ffi::{CStr, OsStr, c_char, c_int};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::{mem, panic, slice};

use ktoll_profile::Inherited;
use rustix::fs::{Mode, OFlags, open};

// SAFETY: the crate is `no_main`, so nothing else defines this symbol.
#[unsafe(no_mangle)]
unsafe extern "C" fn main(argc: c_int, argv: *const *const c_char) -> c_int {
    // SAFETY: the C runtime passes `argc` pointers, which last as long as the process.
    let pointers = unsafe { slice::from_raw_parts(argv, argc as usize) };
    let arguments = pointers.iter().map(|&pointer| {
        // SAFETY: each of them points to a string that ends in NUL.
        OsStr::from_bytes(unsafe { CStr::from_ptr(pointer) }.to_bytes()).to_owned()
    });
    let arguments: Vec<_> = arguments.collect();

    // A closed pipe must be an error to handle, as `std::process::Command` also assumes.
    // SAFETY: ignoring a signal installs no handler.
    let sigpipe_ignored = unsafe { libc::signal(libc::SIGPIPE, libc::SIG_IGN) } == libc::SIG_IGN;
    let inherited = Inherited { sigpipe_ignored, closed_streams: fill_closed_streams() };
    panic::catch_unwind(|| crate::run(&arguments, inherited)).unwrap_or(crate::ERROR).into()
}

/// Otherwise a pipe or file opened later could become stdout or stderr. Says which were closed.
fn fill_closed_streams() -> [bool; 3] {
    let mut were_closed = [false; 3];
    while let Ok(null) = open("/dev/null", OFlags::RDWR, Mode::empty())
        && let Some(was_closed) = were_closed.get_mut(null.as_raw_fd() as usize)
    {
        *was_closed = true;
        mem::forget(null);
    }
    were_closed
}
