//! The `bpf` commands that aya does not wrap.
#![allow(unsafe_code)]

use std::io;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::time::Duration;

use aya_obj::generated::{bpf_attr, bpf_cmd, bpf_prog_info};
use rustix::thread::{MembarrierCommand, membarrier};

use crate::wire::{RowKey, RowValue};

/// It must exceed the longest chain of one hash bucket.
const ROWS_A_BATCH: usize = 256;

/// Empties a map of rows. The map's keys and values must have those layouts.
pub fn drain(map: BorrowedFd, mut each: impl FnMut(&RowKey, &RowValue)) -> io::Result<()> {
    let mut keys = vec![RowKey::default(); ROWS_A_BATCH];
    let blank = RowValue { name: [0; _], tally: Default::default() };
    let mut values = vec![blank; ROWS_A_BATCH];
    let mut position = 0u32;
    loop {
        // SAFETY: all zeros is a valid `bpf_attr`.
        let mut attr: bpf_attr = unsafe { std::mem::zeroed() };
        attr.batch.in_batch = &raw mut position as u64;
        attr.batch.out_batch = &raw mut position as u64;
        attr.batch.keys = keys.as_mut_ptr() as u64;
        attr.batch.values = values.as_mut_ptr() as u64;
        attr.batch.count = ROWS_A_BATCH as u32;
        attr.batch.map_fd = map.as_raw_fd() as u32;
        // SAFETY: the buffers hold `count` entries of the map's sizes, which the loader checked.
        let result = unsafe { bpf(bpf_cmd::BPF_MAP_LOOKUP_AND_DELETE_BATCH, &mut attr) };
        let done = match result {
            Err(error) if error.raw_os_error() == Some(libc::ENOENT) => true,
            other => other.map(|()| false)?,
        };
        // SAFETY: it is the member that was filled in.
        let count = unsafe { attr.batch.count } as usize;
        keys.iter().zip(&values).take(count).for_each(|(key, value)| each(key, value));
        if done {
            return Ok(());
        }
    }
}

/// How often the kernel skipped a program because it was already running on that CPU.
pub fn skipped_runs(program: BorrowedFd) -> io::Result<u64> {
    // SAFETY: all zeros is valid for both, and asks for no array to be filled in.
    let (mut attr, mut info): (bpf_attr, bpf_prog_info) = unsafe { std::mem::zeroed() };
    attr.info.bpf_fd = program.as_raw_fd() as u32;
    attr.info.info_len = size_of_val(&info) as u32;
    attr.info.info = &raw mut info as u64;
    // SAFETY: the one pointer is to `info`, with its length.
    unsafe { bpf(bpf_cmd::BPF_OBJ_GET_INFO_BY_FD, &mut attr) }?;
    Ok(info.recursion_misses)
}

/// Returns once every probe that is running now has finished.
pub fn wait_for_running_probes() {
    // It waits for an RCU grace period. Kernels with nohz_full refuse, and a probe takes microseconds.
    if membarrier(MembarrierCommand::Global).is_err() {
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// # Safety
/// The pointers in `attr` must be valid for `command`.
unsafe fn bpf(command: bpf_cmd, attr: &mut bpf_attr) -> io::Result<()> {
    // SAFETY: the caller vouches for the contents, and the size is that of the union.
    let result =
        unsafe { libc::syscall(libc::SYS_bpf, command as u32, &raw mut *attr, size_of_val(attr)) };
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}
