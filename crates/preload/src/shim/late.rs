//! Errors of writes that the program was told had worked. Each fails its next call on that file.

use core::ffi::c_int;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicIsize, AtomicU32, AtomicU64};

use super::episode::MOST_STREAMS;
use super::pace;
use super::sys::{self, Stat, call};

struct Late {
    identity: [AtomicU64; 2],
    errno: AtomicIsize,
}

static ERRORS: [Late; MOST_STREAMS] = [const {
    Late { identity: [AtomicU64::new(0), AtomicU64::new(0)], errno: AtomicIsize::new(0) }
}; MOST_STREAMS];
static WAITING: AtomicU32 = AtomicU32::new(0);
/// The process that made the writes. Its children inherit this memory, but not the errors.
static OWNER: AtomicIsize = AtomicIsize::new(0);

/// No episode follows, so there is room for every stream of this one.
pub fn keep(identity: [u64; 2], errno: isize) {
    pace::stop();
    if let Some(late) = ERRORS.iter().find(|late| late.errno.load(Relaxed) == 0) {
        late.identity.iter().zip(identity).for_each(|(slot, part)| slot.store(part, Relaxed));
        late.errno.store(errno, Relaxed);
        OWNER.store(sys::pid(), Relaxed);
        WAITING.fetch_add(1, Relaxed);
    }
}

/// The result to give in place of making a system call, if it is to bear an error.
#[inline(always)]
pub fn instead_of(number: usize, fd: c_int) -> Option<isize> {
    if WAITING.load(Relaxed) == 0 { None } else { deliver(number, fd) }
}

#[cold]
fn deliver(number: usize, fd: c_int) -> Option<isize> {
    if !sys::ERROR_BEARERS.contains(&number) || OWNER.load(Relaxed) != sys::pid() {
        return None;
    }
    let identity = Stat::of(fd)?.identity;
    let on_this_file =
        |late: &&Late| late.identity.each_ref().map(|it| it.load(Relaxed)) == identity;
    let errno = ERRORS.iter().find(on_this_file)?.errno.swap(0, Relaxed);
    if errno == 0 {
        return None;
    }
    WAITING.fetch_sub(1, Relaxed);
    if number == sys::CLOSE {
        // SAFETY: the program asked for it. A `close` that fails still closes.
        unsafe { call!(sys::CLOSE, fd) };
    }
    Some(-errno)
}
