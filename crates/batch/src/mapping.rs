//! Mapped memory, taken out of a batch.
#![allow(unsafe_code)]

/// Mapped memory, which is unmapped on drop.
#[derive(Debug)]
pub struct Mapping {
    address: usize,
    len: usize,
}

impl Mapping {
    /// # Safety
    /// The range is one whole mapping that nothing else owns.
    pub(crate) unsafe fn own(address: usize, len: usize) -> Self {
        Self { address, len }
    }

    /// The first byte. It can be written if the mapping was made with `MapFlags::WRITE`.
    pub fn as_ptr(&self) -> *mut u8 {
        self.address as *mut u8
    }

    /// The size in bytes.
    #[allow(clippy::len_without_is_empty, reason = "the kernel maps nothing empty")]
    pub fn len(&self) -> usize {
        self.len
    }

    /// The mapped bytes.
    ///
    /// # Safety
    /// While the slice lives, nothing in any process may change the mapped bytes, and a mapped
    /// file must be at least as long as the mapped range.
    pub unsafe fn as_slice(&self) -> &[u8] {
        // SAFETY: the range is mapped and readable while `self` lives; the caller vouches for the rest.
        unsafe { std::slice::from_raw_parts(self.as_ptr(), self.len) }
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: `self` owns the range, and no borrow of it is left.
        unsafe { libc::munmap(self.as_ptr().cast(), self.len) };
    }
}
