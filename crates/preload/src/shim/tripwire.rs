//! Ends the episode before the program's next system call or signal handler.
//!
//! While it is armed, syscall user dispatch turns any call into SIGSYS, and the shim's handler
//! stands in for each of the program's. The program cannot tell: asking would take a call.

use core::ffi::c_int;
use core::sync::atomic::Ordering::{Relaxed, SeqCst};
use core::sync::atomic::{AtomicBool, AtomicU64, compiler_fence};

use super::sys::{self, call};
use super::{Solo, episode, late};
use crate::arch::{self, Context};
use crate::protocol::Reason;

const SIGSYS: usize = 31;
pub const PR_SET_SYSCALL_USER_DISPATCH: usize = 59;

static ARMED: AtomicBool = AtomicBool::new(false);
/// Whether a call is half served, so that a signal must wait.
static BUSY: AtomicBool = AtomicBool::new(false);
/// Whether one does wait, with all signals blocked.
static HELD: AtomicBool = AtomicBool::new(false);
/// The program's own mask, which only a system call could change.
static MASK: AtomicU64 = AtomicU64::new(0);
/// The signals whose actions are replaced, and the program's actions for them.
#[cfg_attr(shim, unsafe(link_section = ".rarely_used"))]
static SAVED: Solo<(u64, [Action; 64])> = Solo::new((0, [Action::DEFAULT; 64]));

#[repr(C)]
#[derive(Clone, Copy)]
struct Action {
    handler: usize,
    flags: usize,
    restorer: usize,
    mask: u64,
}

impl Action {
    const DEFAULT: Self = Self { handler: 0, flags: 0, restorer: 0, mask: 0 };

    fn of(signal: usize) -> Option<Self> {
        let mut action = Self::DEFAULT;
        // SAFETY: the type has the kernel's layout.
        (unsafe { call!(sys::SIGACTION, signal, 0, &raw mut action, 8) } == 0).then_some(action)
    }

    /// The shim's action, with the flags that decide whether and on which stack a signal comes.
    fn stand_in(self) -> Self {
        const NOCLDSTOP_NOCLDWAIT_ONSTACK: usize = 1 | 2 | 0x0800_0000;
        const SIGINFO_RESTORER_RESTART: usize = 4 | 0x0400_0000 | 0x1000_0000;
        Self {
            handler: on_signal as *const () as usize,
            flags: self.flags & NOCLDSTOP_NOCLDWAIT_ONSTACK | SIGINFO_RESTORER_RESTART,
            restorer: arch::sigreturn as *const () as usize,
            mask: sys::ALL_SIGNALS,
        }
    }

    fn install(&self, signal: usize) -> bool {
        // SAFETY: the action is the shim's or the program's own.
        unsafe { call!(sys::SIGACTION, signal, core::ptr::from_ref(self), 0, 8) == 0 }
    }
}

/// The start of `siginfo_t`, with the fields of SIGSYS.
#[repr(C)]
struct Info {
    signal: c_int,
    errno: c_int,
    code: c_int,
    address: usize,
    call: c_int,
    architecture: u32,
}

#[inline(always)]
pub fn is_armed() -> bool {
    ARMED.load(Relaxed)
}

/// `caught` is the signals that the program catches, and `mask` those that it blocks.
///
/// # Safety
/// The process must have one thread, with all signals blocked.
pub unsafe fn arm(caught: u64, mask: u64) -> Result<(), Reason> {
    const ON: usize = 1;
    let sigsys = 1 << (SIGSYS - 1);
    if mask & sigsys != 0 || Action::of(SIGSYS).is_none_or(|action| action.handler != 0) {
        return Err(Reason::Sigsys);
    }
    // SAFETY: the caller rules out any other use.
    let (replaced, actions) = unsafe { SAVED.get() };
    let mut complete = true;
    for (index, saved) in actions.iter_mut().enumerate() {
        if (caught | sigsys) >> index & 1 != 0 {
            match Action::of(index + 1).filter(|action| action.stand_in().install(index + 1)) {
                Some(action) => (*saved, *replaced) = (action, *replaced | 1 << index),
                None => complete = false,
            }
        }
    }
    let gate = arch::gate_range();
    // SAFETY: the handler that the dispatch needs is in place.
    let dispatch =
        || unsafe { call!(sys::PRCTL, PR_SET_SYSCALL_USER_DISPATCH, ON, gate.start, gate.len()) };
    if !complete || dispatch() != 0 {
        // SAFETY: as for this function.
        unsafe { restore_actions() };
        return Err(Reason::Confined);
    }
    MASK.store(mask, Relaxed);
    // A handler of the program may have jumped out of `hold_signals` while nothing was armed.
    BUSY.store(false, Relaxed);
    ARMED.store(true, Relaxed);
    Ok(())
}

/// Runs `work` if the tripwire is still armed. A signal that comes meanwhile waits for its end.
#[inline(always)]
pub fn hold_signals<T>(work: impl FnOnce() -> T) -> Option<T> {
    BUSY.store(true, Relaxed);
    compiler_fence(SeqCst);
    let result = is_armed().then(work);
    compiler_fence(SeqCst);
    BUSY.store(false, Relaxed);
    compiler_fence(SeqCst);
    if HELD.load(Relaxed) {
        trip();
    }
    result
}

/// Ends the episode from outside a handler.
#[cold]
pub fn trip() {
    let mask = sys::set_mask(sys::ALL_SIGNALS);
    if is_armed() {
        // SAFETY: it is armed, signals are blocked, and no caller is within `hold_signals`.
        unsafe { disarm() };
    }
    sys::set_mask(if HELD.swap(false, Relaxed) { MASK.load(Relaxed) } else { mask });
}

/// # Safety
/// As for [`episode::settle`].
unsafe fn disarm() {
    // SAFETY: the caller's promise covers all three. With the dispatch off, calls are at full speed.
    unsafe {
        episode::settle();
        call!(sys::PRCTL, PR_SET_SYSCALL_USER_DISPATCH);
        restore_actions();
    }
    ARMED.store(false, Relaxed);
}

/// # Safety
/// As for [`arm`].
unsafe fn restore_actions() {
    // SAFETY: the caller rules out any other use.
    let (replaced, actions) = unsafe { SAVED.get() };
    for (index, action) in actions.iter().enumerate() {
        if *replaced >> index & 1 != 0 {
            action.install(index + 1);
        }
    }
    *replaced = 0;
}

/// It runs only while the tripwire is armed, and with all signals blocked.
extern "C" fn on_signal(signal: c_int, info: &Info, context: &mut Context) {
    const SYS_USER_DISPATCH: c_int = 2;
    if BUSY.load(Relaxed) {
        context.mask = sys::ALL_SIGNALS;
        HELD.store(true, Relaxed);
    } else {
        // SAFETY: no call is half served.
        unsafe { disarm() };
    }
    if signal as usize != SIGSYS || info.code != SYS_USER_DISPATCH {
        // The kernel delivers it afresh, so the program's flags, mask and stack all apply.
        let pid = sys::pid();
        // SAFETY: the kernel gave a whole `siginfo_t`.
        unsafe { call!(sys::TGSIGQUEUEINFO, pid, pid, signal, core::ptr::from_ref(info)) };
    } else if info.architecture == arch::AUDIT_ARCH
        && let Some(result) = late::instead_of(info.call as usize, context.first_argument())
    {
        context.set_result(result);
    } else {
        context.repeat_call();
    }
}
