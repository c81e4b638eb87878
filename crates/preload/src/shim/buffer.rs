//! The program's side of a lane: read-ahead, or writes that wait for the keeper.

use core::ffi::c_int;
use core::ptr;
use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::{Relaxed, Release, SeqCst};

use super::keeper::Keeper;
use super::stream::{Call, Direction, Outcome};
use super::sys::{self, call};
use crate::protocol::{BUFFER_AT, BUFFER_BYTES, LANE_BYTES, Lane, Reason, message};

/// Read-ahead starts with this much, and doubles.
const FIRST_READ: usize = 16 << 10;
const LARGEST_READ: usize = 64 << 10;

pub struct Buffer {
    keeper: Keeper,
    pub lane: &'static Lane,
    data: *mut u8,
    /// Reading: the bytes that the program has not had yet.
    next: usize,
    end: usize,
    /// Reading: how much to read next time.
    reach: usize,
}

impl Buffer {
    pub fn open(fd: c_int, direction: Direction) -> Result<Self, Reason> {
        let keeper = Keeper::connect().ok_or(Reason::OutOfReach)?;
        let request = if direction == Direction::Read { message::READ } else { message::WRITE };
        let memory = match keeper.exchange(request, Some(fd)) {
            Some((message::DONE, memory)) => {
                memory.and_then(|memory| sys::map(LANE_BYTES, Some(memory)))
            }
            Some((reason, _)) => {
                return Err(*Reason::ALL.get(usize::from(reason)).unwrap_or(&Reason::OutOfReach));
            }
            None => None,
        };
        let Some(memory) = memory else {
            keeper.hang_up();
            return Err(Reason::OutOfReach);
        };
        // SAFETY: the mapping starts with a lane, and lasts until the buffer is dropped.
        let (lane, data) = unsafe { (&*memory.cast::<Lane>(), memory.add(BUFFER_AT)) };
        Ok(Self { keeper, lane, data, next: 0, end: 0, reach: FIRST_READ })
    }

    /// Has the keeper close the lane, and waits for that.
    pub fn hang_up(&self) {
        self.keeper.hang_up();
    }

    #[inline(always)]
    pub fn read(&mut self, call: Call) -> Outcome {
        if self.end - self.next < call.bytes
            && let Err(reason) = self.refill(call)
        {
            return Outcome::Refused(reason);
        }
        let bytes = call.bytes.min(self.end - self.next);
        // SAFETY: the bytes are within the buffer, and the program's pages were checked.
        unsafe { ptr::copy_nonoverlapping(self.data.add(self.next), call.data, bytes) };
        self.next += bytes;
        add(&self.lane.position, bytes as u64);
        add(&self.lane.served, 1);
        Outcome::Done(bytes as isize)
    }

    /// Reads a whole number of the program's records, which no other reader can then get.
    #[cold]
    fn refill(&mut self, call: Call) -> Result<(), Option<Reason>> {
        let position = self.lane.position.load(Relaxed);
        if !self.give_back(call.fd) {
            return Err(Some(Reason::Shared));
        }
        let wanted = self.reach - self.reach.checked_rem(call.bytes).unwrap_or(0);
        self.reach = (self.reach * 2).min(LARGEST_READ);
        self.lane.ahead.store(position + wanted as u64, SeqCst);
        // SAFETY: the buffer is larger than the largest read.
        let got = sys::retry(|| unsafe { call!(sys::READ, call.fd, self.data, wanted) });
        self.end = got.max(0) as usize;
        self.lane.ahead.store(position + self.end as u64, SeqCst);
        add(&self.lane.made, 1);
        // The end of the file, or an error, is for the program's own call to find.
        if got > 0 { Ok(()) } else { Err(None) }
    }

    /// Empties the buffer and moves the offset back. False if another process has moved it.
    pub fn give_back(&mut self, fd: c_int) -> bool {
        let (position, unread) = (self.lane.position.load(Relaxed), self.end - self.next);
        let is_untouched = sys::offset(fd) == Some(position + unread as u64);
        if unread > 0 && is_untouched {
            // SAFETY: it takes no memory.
            unsafe { call!(sys::LSEEK, fd, position) };
        } else if unread > 0 {
            self.lane.overtaken.store(true, SeqCst);
        }
        self.lane.ahead.store(0, SeqCst);
        (self.next, self.end) = (0, 0);
        is_untouched
    }

    #[inline(always)]
    pub fn write(&mut self, call: Call) -> Outcome {
        let mut at = self.lane.accepted.load(Relaxed) as usize;
        // A record is never split between two writes, so appenders do not tear each other's.
        if at + call.bytes > BUFFER_BYTES {
            if !self.keeper.ask(message::FLUSH) || self.lane.recalled.load(SeqCst) {
                return Outcome::Refused(None);
            }
            at = 0;
        }
        // SAFETY: the bytes fit in the buffer, and the program's pages were checked.
        unsafe { ptr::copy_nonoverlapping(call.data, self.data.add(at), call.bytes) };
        add(&self.lane.served, 1);
        // The keeper recalls and then looks at this, so one of the two sees the other's store.
        self.lane.accepted.store((at + call.bytes) as u64, SeqCst);
        let result = call.bytes as isize;
        if self.lane.recalled.load(SeqCst) { Outcome::Last(result) } else { Outcome::Done(result) }
    }

    /// There is a rest only if the keeper left first: the command has ended, or it was killed.
    pub fn write_the_rest(&self, fd: c_int) -> Result<(), isize> {
        let (lane, load) = (self.lane, |number: &AtomicU64| number.load(SeqCst));
        if let errno @ 1.. = lane.error.load(SeqCst) {
            return Err(errno as isize);
        }
        let mut from = load(&lane.written);
        if load(&lane.batch_from) == from && load(&lane.batch_to) > from {
            // It died in a write, and the offset says how far that got.
            let moved = sys::offset(fd).unwrap_or(0).saturating_sub(load(&lane.batch_offset));
            from = (from + moved).min(load(&lane.batch_to));
        }
        while let left @ 1.. = load(&lane.accepted).saturating_sub(from) {
            // SAFETY: those bytes are within the buffer.
            match sys::retry(|| unsafe {
                call!(sys::WRITE, fd, self.data.add(from as usize), left)
            }) {
                0 => return Err(sys::EIO),
                error @ ..0 => return Err(-error),
                bytes => from += bytes as u64,
            }
        }
        Ok(())
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        // SAFETY: only this buffer refers to the mapping.
        unsafe { call!(sys::MUNMAP, self.data.sub(BUFFER_AT), LANE_BYTES) };
    }
}

/// For a number that only this side changes, where a locked instruction would be waste.
#[inline(always)]
fn add(number: &AtomicU64, more: u64) {
    number.store(number.load(Relaxed) + more, Release);
}
