//! Memory that the kernel is pointed at. It never moves, and is only reached by address.
#![allow(unsafe_code)]

use std::alloc::{Layout, alloc_zeroed, dealloc};

use crate::Problem;

/// Hands out zeroed bytes back to back, so that neighbouring buffers can be read or written as one.
#[derive(Debug, Default)]
pub(crate) struct Arena {
    chunks: Vec<(usize, Layout)>,
    next: usize,
    end: usize,
}

impl Arena {
    const CHUNK: usize = 256 * 1024;

    /// The address of `len` new bytes, valid until the arena is dropped.
    pub(crate) fn allocate(&mut self, len: usize, align: usize) -> Result<usize, Problem> {
        let refused = Problem::NoMemory(len);
        let padded = len.checked_add(align).ok_or(refused)?;
        if self.end - self.next < padded {
            // Aligned by hand: an aligned layout would be zeroed eagerly, page by page.
            let layout = Layout::array::<u8>(padded.max(Self::CHUNK)).map_err(|_| refused)?;
            // SAFETY: the layout is not empty.
            let chunk = unsafe { alloc_zeroed(layout) } as usize;
            if chunk == 0 {
                return Err(refused);
            }
            self.chunks.push((chunk, layout));
            (self.next, self.end) = (chunk, chunk + layout.size());
        }
        let address = self.next.next_multiple_of(align);
        self.next = address + len;
        Ok(address)
    }

    /// The address of a copy of `items`.
    pub(crate) fn copy<T: Copy>(&mut self, items: &[T]) -> Result<usize, Problem> {
        let address = self.allocate(size_of_val(items), align_of::<T>())?;
        // SAFETY: the range is new, aligned, and as long as `items`.
        unsafe { (address as *mut T).copy_from_nonoverlapping(items.as_ptr(), items.len()) };
        Ok(address)
    }
}

impl Drop for Arena {
    fn drop(&mut self) {
        for &(chunk, layout) in &self.chunks {
            // SAFETY: allocated above with this layout. No run is under way, since a run borrows
            // the batch and returns only when the kernel has let go.
            unsafe { dealloc(chunk as *mut u8, layout) };
        }
    }
}
