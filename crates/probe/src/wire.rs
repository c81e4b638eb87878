//! The layouts in `bpf/types.h`.
#![allow(unsafe_code)]

use aya::Pod;

use crate::{Shape, Tally, Variant};

pub const CALL_NUMBERS: usize = 512;
pub const NAME_BYTES: usize = 256;
pub const UNKNOWN: u64 = u64::MAX;

/// Indexes of the `gauges` map, after the two that count rows.
pub const LOST: u32 = 2;

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct RowKey {
    pub thread: u64,
    pub file: u64,
    pub number: u32,
    pub errno: u16,
    pub variant: Variant,
    pub kind_and_compat: u8,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct RowValue {
    pub name: [u8; NAME_BYTES],
    pub tally: Tally,
}

#[derive(Clone, Copy)]
pub enum Sweep {
    AdoptSelf,
    AdoptAtExec,
    AdoptProcess,
    ReleaseAll,
}

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Control {
    pub epoch: u32,
    pub sweep: u32,
    pub sweep_pid: u32,
    pub follows_cgroup: u32,
    pub bias_ns: i64,
    pub floor_ns: i64,
    pub takes_stacks: u32,
    pub row_limit: u32,
}

pub const STARTED: u32 = 0;
pub const EXECUTED: u32 = 1;
pub const ENDED: u32 = 2;
pub const SAMPLED: u32 = 3;

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Header {
    pub event: u32,
    pub pid: u32,
    pub tid: u32,
    pub compat: u32,
    pub thread: u64,
    pub process: u64,
    pub image: u64,
}

/// What follows the header of a thread's event.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct ThreadBody {
    pub name: [u8; 16],
    pub time_ns: u64,
    pub off_cpu_ns: u64,
    pub counts: [u64; 6],
}

/// What follows the header of a sample, and comes before its stack.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct SampleBody {
    pub registers: [u64; 4],
    pub cpu_ns: u64,
    pub wait_ns: u64,
    pub number: u32,
    pub length: u32,
}

/// Goes to the kernel only, since not every byte is a valid `Shape`.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Shapes(pub [[Shape; CALL_NUMBERS]; 2]);

// SAFETY: it is bytes without padding, and is never read back from the kernel.
unsafe impl Pod for Shapes {}
// SAFETY: it is integers without padding.
unsafe impl Pod for Control {}
// SAFETY: as above.
unsafe impl Pod for RowKey {}
// SAFETY: as above.
unsafe impl Pod for RowValue {}
// SAFETY: as above.
unsafe impl Pod for Header {}
// SAFETY: as above.
unsafe impl Pod for ThreadBody {}
// SAFETY: as above.
unsafe impl Pod for SampleBody {}

/// The value at the start of `bytes`, and the bytes after it.
pub fn take<T: Pod>(bytes: &[u8]) -> Option<(T, &[u8])> {
    let (value, rest) = bytes.split_at_checked(size_of::<T>())?;
    // SAFETY: there are enough bytes, and any bytes are a valid value of the types read here.
    Some((unsafe { value.as_ptr().cast::<T>().read_unaligned() }, rest))
}

/// The bytes before the first NUL.
pub fn until_nul(bytes: &[u8]) -> &[u8] {
    bytes.split(|&byte| byte == 0).next().unwrap_or_default()
}
