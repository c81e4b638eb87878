//! The interface of `kernel/ktoll_module.h`. The module reads [`Step`]s just as they lie.

use std::mem::offset_of;

use crate::program::{Link, MAX_CALLS, Op, SKIPPED, Source, Step};

pub(super) const DEVICE: &str = "/dev/ktoll";
pub(super) const IOCTL_RUN: u32 = 0xC020_B9C0;
pub(super) const ENTRY_CALLS: usize = 4096;

pub(super) const STOP_PAUSED: u32 = 2;
const STOP_SECCOMP: u32 = 4;

/// `struct ktoll_run`.
#[derive(Default)]
#[repr(C)]
pub(super) struct Request {
    pub steps: u64,
    pub results: u64,
    pub next: u32,
    pub end: u32,
    pub resume: u32,
    pub stop: u32,
}

impl Request {
    /// What the calls would have escaped, if that is why the module refused.
    pub(super) fn refusal(&self) -> Option<&'static str> {
        let reasons = ["seccomp", "ptrace", "syscall user dispatch", "audit"];
        reasons.get(self.stop.checked_sub(STOP_SECCOMP)? as usize).copied()
    }
}

/// Loaded modules outlive a build of this crate, so none of this may change.
const _: () = {
    use Op::*;
    let ops = [
        Open, Close, Read, Write, Pread, Pwrite, Readv, Writev, Preadv, Pwritev, Seek, Statx,
        Getdents, Fsync, Fdatasync, Mmap, Munmap, Unlink, Rename, Mkdir, Send, Recv, Accept,
        Getpid, Getppid, Gettid, Getuid, Geteuid, Getgid, Getegid,
    ];
    let mut number = 0;
    while number < ops.len() {
        assert!(ops[number] as usize == number);
        number += 1;
    }
    assert!(size_of::<Step>() == 72 && offset_of!(Step, args) == 0);
    assert!(offset_of!(Step, links) == 48 && offset_of!(Step, on_failure) == 60);
    assert!(offset_of!(Step, on_zero) == 62 && offset_of!(Step, on_positive) == 64);
    assert!(offset_of!(Step, op) == 66 && offset_of!(Step, flags) == 67);
    assert!(offset_of!(Step, link_count) == 68);
    assert!(size_of::<Link>() == 4 && offset_of!(Link, arg) == 2 && offset_of!(Link, source) == 3);
    assert!(Source::Result as u8 == 0 && Source::Size as u8 == 1);
    assert!(Step::CLEAN_UP == 1 && Step::INTERRUPTIBLE == 2 && Step::DISABLED == 4);
    assert!(SKIPPED == i64::MIN && MAX_CALLS <= 32_768);
};
