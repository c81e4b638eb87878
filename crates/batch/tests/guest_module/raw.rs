//! `kernel/ktoll_module.h`, for programs that the library would never send.

use std::ffi::c_int;
use std::fs::File;
use std::os::fd::{IntoRawFd, RawFd};

use crate::support::{DEVICE, errno};

pub const IOCTL_RUN: u32 = 0xC020_B9C0;

pub const OPENAT: u8 = 0;
pub const CLOSE: u8 = 1;
pub const READ: u8 = 2;
pub const WRITE: u8 = 3;
pub const READV: u8 = 6;
pub const STATX: u8 = 11;
pub const GETDENTS: u8 = 12;
pub const MMAP: u8 = 15;
pub const MUNMAP: u8 = 16;
pub const MKDIRAT: u8 = 19;
pub const GETPID: u8 = 23;
pub const GETUID: u8 = 26;
pub const OP_COUNT: u8 = 30;

pub const STOP_HANDED_BACK: u32 = 1;
pub const STOP_MALFORMED: u32 = 3;
pub const STOP_SECCOMP: u32 = 4;
pub const STOP_PTRACE: u32 = 5;
#[cfg(target_arch = "x86_64")]
pub const STOP_DISPATCH: u32 = 6;
pub const STOP_AUDIT: u32 = 7;

pub const CWD: u64 = libc::AT_FDCWD as u64;
/// No call has this result.
pub const UNTOUCHED: i64 = -77_777;

#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Link {
    pub call: u16,
    pub arg: u8,
    pub source: u8,
}

#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Step {
    pub args: [u64; 6],
    pub links: [Link; 3],
    pub skips: [u16; 3],
    pub op: u8,
    pub flags: u8,
    pub link_count: u8,
}

pub fn step(op: u8, args: &[u64]) -> Step {
    let mut step = Step { op, ..Step::default() };
    step.args[..args.len()].copy_from_slice(args);
    step
}

#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Request {
    pub steps: u64,
    pub results: u64,
    pub next: u32,
    pub end: u32,
    pub resume: u32,
    pub stop: u32,
}

impl Request {
    pub fn new(steps: &[Step], results: *mut i64) -> Self {
        let (end, results) = (steps.len() as u32, results as u64);
        Self { steps: steps.as_ptr() as u64, results, end, ..Self::default() }
    }

    /// Returns the errno, or 0.
    pub fn send(&mut self, device: RawFd) -> c_int {
        let result = unsafe { libc::ioctl(device, IOCTL_RUN as _, &raw mut *self) };
        if result < 0 { errno() } else { 0 }
    }
}

pub fn open_device() -> RawFd {
    File::open(DEVICE).unwrap().into_raw_fd()
}

/// One ioctl: its errno, the request as it came back, and the results.
pub fn run(device: RawFd, steps: &[Step]) -> (c_int, Request, Vec<i64>) {
    let mut results = vec![UNTOUCHED; steps.len()];
    let mut request = Request::new(steps, results.as_mut_ptr());
    (request.send(device), request, results)
}

/// Zeroed memory, at `address` unless that is 0.
pub fn map(address: u64, len: usize) -> u64 {
    let fixed = if address == 0 { 0 } else { libc::MAP_FIXED };
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | fixed;
    let protection = libc::PROT_READ | libc::PROT_WRITE;
    crate::support::ok(unsafe { libc::mmap(address as _, len, protection, flags, -1, 0) } as i64)
        as u64
}
