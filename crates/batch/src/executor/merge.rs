//! The `merge` executor: adjacent reads, writes or sends become one call.
#![allow(unsafe_code)]

use std::ops::Range;

use super::arch::syscall;
use super::files::{File, Files, Sort};
use super::run::INTERRUPTED;
use super::stage::{Stage, Vector};
use super::{Execute, Executor, Run};
use crate::program::{MAX_VECTORS, Op, Step};

/// So many merged calls repay a look at their file at once.
const REPAYS_A_LOOK: usize = 8;

/// Well below the 2 GiB at which the kernel cuts a transfer short.
const MOST_BYTES: u64 = 1 << 30;

/// A signal can cut a read of /dev/zero short, but only after a page.
const MOST_ZEROES: u64 = 4096;

/// The kernel's `struct mmsghdr`, with one vector and neither an address nor control data.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
struct Message {
    name: [u64; 2],
    vectors: u64,
    vector_count: u64,
    control_and_flags: [u64; 3],
    sent: u32,
}

const _: () = assert!(size_of::<Message>() == size_of::<libc::mmsghdr>());

/// The runs of two or more like calls on one descriptor, of which none needs another's result.
pub(super) fn stretches(steps: &[Step], files: &Files) -> Vec<Range<usize>> {
    let mergeable = |step: &Step| {
        matches!(step.op, Op::Read | Op::Write | Op::Pread | Op::Pwrite | Op::Send)
            && step.on_positive == 0
            && !step.has(Step::INTERRUPTIBLE)
    };
    let mut stretches = Vec::new();
    let mut start = 0;
    while let Some(first) = steps.get(start) {
        let joins = |&index: &usize| {
            let step = &steps[index];
            mergeable(step)
                && step.op == first.op
                && files.origin(index) == files.origin(start)
                && (step.op != Op::Send || step.args[3] == first.args[3])
                && step.links().iter().all(|link| usize::from(link.call) < start)
        };
        let len = (start..steps.len()).take_while(joins).count();
        if len >= 2 {
            stretches.push(start..start + len);
        }
        start += len.max(1);
    }
    stretches
}

/// Calls that can go as one.
struct Piece {
    calls: Range<usize>,
    /// Those of the first call.
    args: [u64; 6],
    bytes: u64,
}

#[derive(Debug)]
pub(super) struct Merge {
    files: Files,
    /// Looks at a file only where that pays.
    thrifty: bool,
    /// The length of each call of the piece.
    lens: Vec<u64>,
    vectors: Vec<Vector>,
    messages: Vec<Message>,
    /// It has no room unless every buffer is known to be valid.
    stage: Stage,
}

impl Merge {
    pub(super) fn new(
        files: Files,
        steps: &[Step],
        stretches: &[Range<usize>],
        thrifty: bool,
        valid_buffers: bool,
    ) -> Self {
        let longest = stretches.iter().map(Range::len).max().unwrap_or(0);
        let vectors = longest.min(MAX_VECTORS);
        let sends = stretches.iter().any(|stretch| steps[stretch.start].op == Op::Send);
        Self {
            files,
            thrifty,
            lens: Vec::with_capacity(longest),
            vectors: Vec::with_capacity(vectors),
            messages: Vec::with_capacity(if sends { vectors } else { 0 }),
            stage: Stage::new(if valid_buffers { vectors } else { 0 }),
        }
    }

    /// The longest start of `calls` that can go as one; its buffers are left in `self.vectors`.
    fn gather(&mut self, run: &Run<'_>, calls: Range<usize>, most_bytes: u64) -> Option<Piece> {
        let (start, op) = (calls.start, run.steps[calls.start].op);
        let args = run.args(start).filter(|_| start >= run.resume)?;
        let positioned = matches!(op, Op::Pread | Op::Pwrite);
        let mut bytes = 0;
        self.lens.clear();
        self.vectors.clear();
        for index in calls {
            let Some([_, address, len, offset, ..]) = run.args(index) else { break };
            // An empty call returns zero, which may skip.
            if len == 0
                || len > most_bytes - bytes
                || positioned && offset != args[3].wrapping_add(bytes)
            {
                break;
            }
            let full = self.vectors.len() == MAX_VECTORS;
            match self.vectors.last_mut() {
                Some(last) if op != Op::Send && last.address + last.len == address => {
                    last.len += len
                }
                _ if full => break,
                _ => self.vectors.push(Vector { address, len }),
            }
            self.lens.push(len);
            bytes += len;
        }
        (self.lens.len() >= 2).then(|| Piece { calls: start..start + self.lens.len(), args, bytes })
    }

    /// The one call that does the work of a piece of `op`.
    #[inline(always)]
    fn call(&mut self, op: Op, piece: &Piece) -> i64 {
        let [fd, address, _, offset, ..] = piece.args;
        let (parts, write) = (&self.vectors[..], matches!(op, Op::Write | Op::Pwrite));
        let staged = self.stage.suits(parts, piece.bytes);
        let (op, memory, len) = match parts.len() {
            1 => (op, address, piece.bytes),
            _ if staged => (op, self.stage.address(), piece.bytes),
            count => (vectored(op), parts.as_ptr() as u64, count as u64),
        };
        // SAFETY: the parts name the very bytes that the calls would, one by one, and the run has
        // them to itself. The stage suits them only if they are valid and it has room.
        unsafe {
            if staged && write {
                self.stage.collect(parts);
            }
            let result = syscall(op.number(), [fd, memory, len, offset, 0, 0]);
            if staged && !write && result > 0 {
                self.stage.deal(parts, result as usize);
            }
            result
        }
    }

    /// Reads or writes a piece. Returns the first call that still has to run.
    fn transfer(&mut self, run: &mut Run<'_>, piece: &Piece) -> usize {
        let start = piece.calls.start;
        let result = self.call(run.steps[start].op, piece);
        // At the end of the file or at its size limit, the first call would have ended so too.
        // Trying it again would raise a second SIGXFSZ.
        if result == 0 || result == -i64::from(libc::EFBIG) {
            run.finish(start, result, Executor::Merge);
            return start + 1;
        }
        // Any other error may be due to a later call, so each gets its own try.
        let mut left = u64::try_from(result).unwrap_or(0);
        let mut next = start;
        for (result, &len) in run.results[start..].iter_mut().zip(&self.lens) {
            if left == 0 {
                break;
            }
            // No call of a stretch skips on a count above zero.
            *result = len.min(left) as i64;
            left = left.saturating_sub(len);
            next += 1;
        }
        run.served_by[start..next].fill(Executor::Merge);
        next
    }

    /// Sends a piece, each call as its own message. Returns the first call that still has to run.
    fn send(&mut self, run: &mut Run<'_>, piece: &Piece) -> usize {
        let start = piece.calls.start;
        let [fd, _, _, flags, ..] = piece.args;
        self.messages.clear();
        self.messages.extend(self.vectors.iter().map(|vector| Message {
            vectors: std::ptr::from_ref(vector) as u64,
            vector_count: 1,
            ..Message::default()
        }));
        let (messages, count) = (self.messages.as_mut_ptr() as u64, self.messages.len() as u64);
        // SAFETY: each message names the very bytes that its call would.
        let result = unsafe { syscall(libc::SYS_sendmmsg, [fd, messages, count, flags, 0, 0]) };
        if result == INTERRUPTED {
            return start;
        }
        let Ok(sent) = usize::try_from(result) else {
            run.finish(start, result, Executor::Merge);
            return start + 1;
        };
        for (index, message) in (start..).zip(&self.messages[..sent]) {
            run.finish(index, message.sent.into(), Executor::Merge);
        }
        let next = start + sent;
        if next == piece.calls.end {
            return next;
        }
        // sendmmsg drops the error that stopped it, so that call is tried alone. A datagram peer
        // that has gone is reported only once, and the socket is then no longer connected.
        run.plain(next..next + 1);
        if run.results[next] == -i64::from(libc::ENOTCONN) {
            run.results[next] = -i64::from(libc::ECONNREFUSED);
        }
        next + 1
    }
}

impl Execute for Merge {
    fn run(&mut self, run: &mut Run<'_>, calls: Range<usize>) -> usize {
        let op = run.steps[calls.start].op;
        let mut most = self.files.known(calls.start).map(|file| most_bytes(op, file));
        let mut next = calls.start;
        while calls.end - next >= 2 && most != Some(0) {
            let Some(piece) = self.gather(run, next..calls.end, most.unwrap_or(MOST_BYTES)) else {
                run.plain(next..next + 1);
                next += 1;
                continue;
            };
            if most.is_none() {
                let promising = piece.calls.len() >= REPAYS_A_LOOK;
                if self.thrifty
                    && !self.files.worth_a_look(calls.start, calls.end - next, promising)
                {
                    return next;
                }
                most = Some(most_bytes(op, self.files.look(next, piece.args[0])));
                if most == Some(0) {
                    self.files.wasted(calls.start);
                }
                if most < Some(piece.bytes) {
                    continue;
                }
            }
            next = if op == Op::Send { self.send(run, &piece) } else { self.transfer(run, &piece) };
            if next < piece.calls.end {
                if next - calls.start < REPAYS_A_LOOK {
                    self.files.wasted(calls.start);
                }
                break;
            }
        }
        next
    }

    fn forget_fd(&mut self, slot: usize) {
        self.files.forget(slot);
    }
}

/// How many bytes of `op` may go as one call on `file` with no change to any result.
fn most_bytes(op: Op, file: File) -> u64 {
    let write = matches!(op, Op::Write | Op::Pwrite);
    match file.sort {
        Sort::UnixSocket if op == Op::Send => MOST_BYTES,
        _ if op == Op::Send || !file.allows(write) => 0,
        // Direct calls are checked for alignment one by one, and synchronous writes are durable
        // one by one. O_SYNC includes the bit of O_DSYNC.
        _ if file.has(libc::O_DIRECT) || write && file.has(libc::O_DSYNC) => 0,
        Sort::Disk | Sort::Memory => MOST_BYTES,
        Sort::Null | Sort::Zero if write => MOST_BYTES,
        Sort::Zero => MOST_ZEROES,
        _ => 0,
    }
}

fn vectored(op: Op) -> Op {
    match op {
        Op::Read => Op::Readv,
        Op::Write => Op::Writev,
        Op::Pread => Op::Preadv,
        _ => Op::Pwritev,
    }
}
