//! One descriptor during an episode: first on trial, and then with a buffer.

use core::ffi::c_int;
use core::sync::atomic::Ordering::{Relaxed, Release};

use super::buffer::Buffer;
use super::pages::Pages;
use super::sys::{self, call};
use super::{checks, late, pace};
use crate::protocol::Reason;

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
        let buffer = Buffer::open(self.fd, self.direction)?;
        // Writers that share an offset lose nothing by buffers. Readers would.
        if self.direction == Direction::Read && sys::offset(self.fd) != Some(self.offset) {
            buffer.hang_up();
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
        buffer.hang_up();
        if self.direction == Direction::Write
            && let Err(errno) = buffer.write_the_rest(self.fd)
        {
            late::keep(self.identity, errno);
        }
        Some(buffer.lane.served.load(Relaxed))
    }
}
