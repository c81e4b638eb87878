//! The module, its descriptor and the results stay valid for as long as a run needs them.

use std::fs;
use std::io::{Write, pipe};
use std::os::fd::AsRawFd;
use std::path::Path;

use crate::raw::{self, CLOSE, CWD, GETUID, MMAP, MUNMAP, OPENAT, READ, Request, step};
use crate::support::*;

/// Returns the errno, or 0.
fn unload() -> i32 {
    let result = unsafe { libc::syscall(libc::SYS_delete_module, c"ktoll".as_ptr(), 0) };
    if result < 0 { errno() } else { 0 }
}

#[test]
fn cannot_be_unloaded_while_open() {
    load();
    let device = fs::File::open(DEVICE).unwrap();
    assert_eq!(unload(), libc::EWOULDBLOCK);
    drop(device);
    assert_eq!(unload(), 0);
    assert!(!Path::new(DEVICE).exists());
}

#[test]
fn a_run_that_closes_the_device_still_holds_the_module() {
    load();
    let (reader, mut writer) = pipe().unwrap();
    let child = spawn(|| {
        let (device, byte) = (raw::open_device(), raw::map(0, 1));
        let steps =
            [step(CLOSE, &[device as u64]), step(READ, &[reader.as_raw_fd() as u64, byte, 1])];
        let (errno, request, results) = raw::run(device, &steps);
        assert_eq!((errno, results[0]), (0, 0));
        // Where a release waits for user mode, the run pauses after the close.
        assert!(request.next == 1 || results[1] == 1);
        assert_eq!(raw::run(device, &steps).0, libc::EBADF);
    });
    let state = || fs::read_to_string(format!("/proc/{child}/syscall")).unwrap();
    let blocked = || state().starts_with(&format!("{} ", libc::SYS_ioctl));
    let ended = || fs::read_to_string(format!("/proc/{child}/stat")).unwrap().contains(") Z ");
    wait_until("the run blocks or ends", || blocked() || ended());
    if blocked() {
        assert_eq!(unload(), libc::EWOULDBLOCK);
    }
    writer.write_all(b"x").unwrap();
    assert_eq!(wait(child), 0);
    assert_eq!(unload(), 0);
}

#[test]
fn unmapping_the_results_is_an_error_that_leaks_nothing() {
    in_scratch(|| {
        let device = raw::open_device();
        let held = || {
            let maps = fs::read_to_string("/proc/self/maps").unwrap();
            (fs::read_dir("/proc/self/fd").unwrap().count(), maps.contains("20000000-"))
        };
        let before = held();
        let anonymous = (libc::MAP_PRIVATE | libc::MAP_ANONYMOUS) as u64;
        for last in [
            step(GETUID, &[]),
            step(OPENAT, &[CWD, c".".as_ptr() as u64]),
            step(MMAP, &[0x2000_0000, 4096, 1, anonymous]),
        ] {
            let results = raw::map(0x1000_0000, 4096);
            let steps = [step(MUNMAP, &[results, 4096]), last];
            let mut request = Request::new(&steps, results as _);
            assert_eq!((request.send(device), request.next), (libc::EFAULT, 2));
            assert_eq!(held(), before);
        }
    });
}

#[test]
fn unmapping_the_program_changes_nothing() {
    in_scratch(|| {
        let page = raw::map(0, 4096);
        let steps = unsafe { std::slice::from_raw_parts_mut(page as *mut raw::Step, 2) };
        steps.copy_from_slice(&[step(MUNMAP, &[page, 4096]), step(GETUID, &[])]);
        let mut results = [raw::UNTOUCHED; 2];
        assert_eq!(Request::new(steps, results.as_mut_ptr()).send(raw::open_device()), 0);
        assert_eq!(results, [0, 0]);
    });
}
