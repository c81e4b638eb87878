//! What the C ABI needs and the safe API cannot express. It is no part of the Rust API's promises.
#![allow(unsafe_code)]

use std::os::fd::{OwnedFd, RawFd};

use crate::{Batch, Buffer, Builder, FdSlot};

/// Lends memory by its address. A run only hands it to the kernel, which may answer `EFAULT`.
///
/// # Safety
/// No Rust object may lie in the range, which must not be given to [`Batch::bytes`] unless mapped.
pub unsafe fn lend(
    builder: &mut Builder<'_>,
    address: usize,
    len: usize,
    writable: bool,
) -> Buffer {
    builder.valid_buffers = false;
    builder.raw_buffer(address, len, writable)
}

/// Borrows a descriptor by its number.
///
/// # Safety
/// The caller may use `fd` for as long as the slot holds it.
pub unsafe fn fd(builder: &mut Builder<'_>, fd: RawFd) -> FdSlot {
    builder.raw_fd(fd, None)
}

/// Like [`Batch::set_fd`], by number.
///
/// # Safety
/// As for [`fd`].
pub unsafe fn set_fd(batch: &mut Batch<'_>, slot: FdSlot, fd: RawFd) -> Option<OwnedFd> {
    batch.set_raw_fd(slot, fd, None)
}

/// The first byte of a buffer.
pub fn address(buffer: Buffer) -> *mut u8 {
    buffer.address as *mut u8
}

/// The two halves of [`Builder::independent`].
pub fn set_independent(builder: &mut Builder<'_>, independent: bool) {
    builder.set_in_group(independent);
}
