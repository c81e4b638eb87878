//! One descriptor during an episode: first on trial, and then with a buffer in a lane.

use core::ffi::c_int;
use core::ptr;
use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::{Relaxed, Release, SeqCst};

use super::keeper::Keeper;
use super::pages::Pages;
use super::sys::{self, call};
use super::{checks, late, pace};
use crate::protocol::{BUFFER_AT, BUFFER_BYTES, LANE_BYTES, Lane, Reason, message};

/// Read-ahead starts with this much, and doubles.
const FIRST_READ: usize = 16 << 10;
const LARGEST_READ: usize = 64 << 10;

#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    Read,
    Write,
}

/// A tiny `read` or `write` of the program.
#[derive(Clone, Copy)]
pub struct Call {
    pub direction: Direction,
    pub fd: c_int,
    pub data: *mut u8,
    pub bytes: usize,
}

/// What became of a call. Results are as the kernel gives them.
pub enum Outcome {
    Done(isize),
    /// It is done, and the episode must end.
    Last(isize),
    /// It was not made, and the episode must end first.
    Refused(Option<Reason>),
}

pub struct Stream {
    pub fd: c_int,
    pub direction: Direction,
    pub identity: [u64; 2],
    size: u64,
    /// Where the offset should be, going by the calls on trial.
    offset: u64,
    trial_left: u32,
    buffer: Option<Buffer>,
}

impl Stream {
    pub fn open(call: Call) -> Result<Self, Reason> {
        let Call { fd, direction, .. } = call;
        let sys::Stat { identity, size, .. } = checks::file(fd, direction)?;
        let offset = sys::offset(fd).ok_or(Reason::NotOnDisk)?;
        Ok(Self { fd, direction, identity, size, offset, trial_left: pace::trial(), buffer: None })
    }

    /// Whether too little of the file is left for read-ahead to pay.
    pub fn is_nearly_read(&self, call: Call) -> bool {
        self.direction == Direction::Read
            && self.size.saturating_sub(self.offset) < pace::LANE_COST * call.bytes as u64
    }

    #[inline(always)]
    pub fn serve(&mut self, call: Call, pages: &mut Pages) -> Outcome {
        let Some(buffer) = &mut self.buffer else { return self.serve_on_trial(call) };
        if buffer.lane.recalled.load(Relaxed)
            || !pages.allow(call.direction, call.data as usize, call.bytes)
        {
            return Outcome::Refused(None);
        }
        match call.direction {
            Direction::Read => buffer.read(call),
            Direction::Write => buffer.write(call),
        }
    }

    /// Makes the call as it is. The tripwire shows meanwhile that no other comes between.
    #[inline(never)]
    fn serve_on_trial(&mut self, call: Call) -> Outcome {
        if self.trial_left == 0 && !self.is_nearly_read(call) {
            match self.promote() {
                Ok(buffer) => self.buffer = Some(buffer),
                Err(reason) => return Outcome::Refused(Some(reason)),
            }
        }
        self.trial_left = self.trial_left.saturating_sub(1);
        let number = if call.direction == Direction::Read { sys::READ } else { sys::WRITE };
        // SAFETY: this is the program's own call.
        let result = sys::retry(|| unsafe { call!(number, call.fd, call.data, call.bytes) });
        if result <= 0 {
            return Outcome::Last(result);
        }
        self.offset += result as u64;
        if let Some(buffer) = &self.buffer {
            buffer.lane.position.store(self.offset, Release);
        }
        Outcome::Done(result)
    }

    fn promote(&self) -> Result<Buffer, Reason> {
        checks::not_mapped(self.fd, self.identity)?;
        let is_read = self.direction == Direction::Read;
        let keeper = Keeper::connect().ok_or(Reason::OutOfReach)?;
        let request = if is_read { message::READ } else { message::WRITE };
        let memory = match keeper.exchange(request, Some(self.fd)) {
            Some((message::DONE, memory)) => memory.and_then(|memory| memory.map(LANE_BYTES)),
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
        let buffer = Buffer { keeper, lane, data, next: 0, end: 0, reach: FIRST_READ };
        // Writers that share an offset lose nothing by buffers. Readers would.
        if is_read && sys::offset(self.fd) != Some(self.offset) {
            buffer.keeper.hang_up();
            return Err(Reason::Shared);
        }
        Ok(buffer)
    }

    /// Leaves the file as it would be without the shim. Gives the calls served, if it had a buffer.
    pub fn settle(self) -> Option<u64> {
        let mut buffer = self.buffer?;
        if self.direction == Direction::Read {
            buffer.give_back(self.fd);
        }
        buffer.keeper.hang_up();
        if self.direction == Direction::Write
            && let Err(errno) = buffer.write_the_rest(self.fd)
        {
            late::keep(self.identity, errno);
        }
        Some(buffer.lane.served.load(Relaxed))
    }
}

struct Buffer {
    keeper: Keeper,
    lane: &'static Lane,
    data: *mut u8,
    /// Reading: the bytes that the program has not had yet.
    next: usize,
    end: usize,
    /// Reading: how much to read next time.
    reach: usize,
}

impl Buffer {
    #[inline(always)]
    fn read(&mut self, call: Call) -> Outcome {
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
    fn give_back(&mut self, fd: c_int) -> bool {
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
    fn write(&mut self, call: Call) -> Outcome {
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
    fn write_the_rest(&self, fd: c_int) -> Result<(), isize> {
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
