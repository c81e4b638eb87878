//! Memory that is shared with the shim. It is in no folder, so nothing can be left behind.
#![allow(unsafe_code)]

use std::ffi::CStr;
use std::io;
use std::marker::PhantomData;
use std::ops::{Deref, Range};
use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd};

use ktoll_preload::protocol::{BUFFER_AT, BUFFER_BYTES, Board, LANE_BYTES, Lane};
use memmap2::MmapRaw;
use rustix::fs::{MemfdFlags, SealFlags, fcntl_add_seals, ftruncate, memfd_create};

/// # Safety
/// The type must consist of atomics, for which zero and whatever the shim stores are valid.
pub unsafe trait Atomics {}
// SAFETY: see its fields.
unsafe impl Atomics for Board {}
// SAFETY: see its fields.
unsafe impl Atomics for Lane {}

/// A mapping that starts with a `T`.
pub struct Shared<T>(MmapRaw, PhantomData<T>);

pub fn memory_file(name: &CStr) -> io::Result<OwnedFd> {
    Ok(memfd_create(name, MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING)?)
}

impl<T: Atomics> Shared<T> {
    pub fn create(name: &CStr, bytes: usize) -> io::Result<(Self, OwnedFd)> {
        assert!(bytes >= size_of::<T>());
        let file = memory_file(name)?;
        ftruncate(&file, bytes as u64)?;
        fcntl_add_seals(&file, SealFlags::SHRINK | SealFlags::GROW | SealFlags::SEAL)?;
        Ok((Self(MmapRaw::map_raw(&file)?, PhantomData), file))
    }
}

impl<T: Atomics> Deref for Shared<T> {
    type Target = T;

    fn deref(&self) -> &T {
        // SAFETY: the mapping is aligned, large enough and sealed against shrinking.
        unsafe { &*self.0.as_ptr().cast() }
    }
}

impl Shared<Lane> {
    /// Writes a part of the buffer with one call.
    pub fn write_to(&self, file: BorrowedFd, part: Range<usize>) -> io::Result<usize> {
        assert!(self.0.len() == LANE_BYTES && part.start < part.end && part.end <= BUFFER_BYTES);
        // SAFETY: the part is within the mapping, and only the kernel reads it.
        let written = unsafe {
            let start = self.0.as_ptr().add(BUFFER_AT + part.start);
            libc::write(file.as_raw_fd(), start.cast(), part.len())
        };
        usize::try_from(written).map_err(|_| io::Error::last_os_error())
    }
}
