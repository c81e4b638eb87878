//! Checks the program's pointers, so that a bad one gets `EFAULT` and not a crash.
//!
//! The kernel is asked once for each page. Its answer holds until the episode ends.

use super::stream::Direction;
use super::sys::{self, call};
use crate::arch::PAGE;

const REMEMBERED: usize = 32;

/// The last byte of each page that is known to be good, for each direction.
pub struct Pages([[usize; REMEMBERED]; 2]);

impl Pages {
    pub const NONE: Self = Self([[0; REMEMBERED]; 2]);

    /// `bytes` is from 1 to a page.
    #[inline(always)]
    pub fn allow(&mut self, direction: Direction, start: usize, bytes: usize) -> bool {
        let (first, last) = (start | (PAGE - 1), start.wrapping_add(bytes - 1) | (PAGE - 1));
        self.allows(direction, first) && (last == first || self.allows(direction, last))
    }

    #[inline(always)]
    fn allows(&mut self, direction: Direction, page_end: usize) -> bool {
        let slot = &mut self.0[direction as usize][page_end / PAGE % REMEMBERED];
        if *slot != page_end && ask(direction, page_end - 3) {
            *slot = page_end;
        }
        *slot == page_end
    }
}

/// Two futex operations touch a word without changing it, and report a fault.
#[cold]
fn ask(direction: Direction, word: usize) -> bool {
    const COMPARE_AND_REQUEUE: usize = 128 | 4;
    const WAKE_AND_OPERATE: usize = 128 | 5;
    const ADD_ZERO: usize = 1 << 28;
    const EAGAIN: isize = 11;
    let operation = match direction {
        Direction::Read => WAKE_AND_OPERATE,
        Direction::Write => COMPARE_AND_REQUEUE,
    };
    // SAFETY: the word keeps its value, and a process of one thread has nobody to wake.
    let result = unsafe { call!(sys::FUTEX, word, operation, 0, 0, word, ADD_ZERO) };
    result >= 0 || result == -EAGAIN
}
