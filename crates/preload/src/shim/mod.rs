//! The preloaded library. It allocates nothing, takes no lock and leaves `errno` alone, so every
//! hook may run in a signal handler or in the child of a `vfork`.
//!
//! A process is idle until it has made enough tiny calls ([`pace`]). Then an [`episode`] starts:
//! the [`tripwire`] is armed, and each descriptor in use is a [`stream`], first on trial and then
//! buffered. Any other system call or caught signal ends the episode, and leaves no trace of it.
#![allow(unsafe_code)]

mod admission;
mod buffer;
mod checks;
mod environment;
mod episode;
pub mod hooks;
mod keeper;
mod late;
mod next;
mod pace;
mod pages;
#[cfg(shim)]
mod runtime;
mod stream;
mod sys;
mod tripwire;

use core::cell::UnsafeCell;
use core::ffi::{CStr, c_char};
use core::sync::atomic::AtomicPtr;
use core::sync::atomic::Ordering::Relaxed;
use core::{hint, ptr};

use self::sys::Fd;
use crate::protocol::{Board, Config, Reason};

static CONFIG: Config = Config::BLANK;
/// Null in a process that the shim must leave alone altogether.
static BOARD: AtomicPtr<Board> = AtomicPtr::new(ptr::null_mut());

unsafe extern "C" {
    static program_invocation_short_name: *const c_char;
}

/// The loader calls this before the program's `main`.
pub extern "C" fn start() {
    next::resolve();
    let was_announced = environment::forget_shim();
    let file = Fd::open(&config().board, sys::O_RDWR);
    let Some(board) = file.and_then(|file| sys::map(size_of::<Board>(), Some(file))) else {
        return;
    };
    BOARD.store(board.cast(), Relaxed);
    if was_announced {
        self::board().inspect(|board| board.end_start());
    }
    pace::start();
}

fn config() -> &'static Config {
    // The compiler must not assume the values that it put there.
    hint::black_box(&CONFIG)
}

fn board() -> Option<&'static Board> {
    // SAFETY: the board is never unmapped, and any bytes are valid for its atomics.
    unsafe { BOARD.load(Relaxed).as_ref() }
}

fn note(reason: Reason) {
    // SAFETY: the C library sets the name to a C string, and programs that change it do likewise.
    let name = unsafe { program_invocation_short_name.as_ref().map(|it| CStr::from_ptr(it)) };
    board().inspect(|board| board.note(reason, name.unwrap_or_default().to_bytes()));
}

/// From now on the shim makes no system call in this process, and gives its children no shim.
fn retire(reason: Reason) {
    episode::end();
    note(reason);
    pace::stop();
    BOARD.store(ptr::null_mut(), Relaxed);
}

/// State that is used only while the process has one thread.
struct Solo<T>(UnsafeCell<T>);

// SAFETY: `get` leaves it to its callers to rule out other threads.
unsafe impl<T> Sync for Solo<T> {}

impl<T> Solo<T> {
    const fn new(value: T) -> Self {
        Self(UnsafeCell::new(value))
    }

    /// # Safety
    /// No other thread may exist, and no signal handler may use the value meanwhile.
    #[allow(clippy::mut_from_ref)]
    unsafe fn get(&self) -> &mut T {
        // SAFETY: the caller rules out any other reference.
        unsafe { &mut *self.0.get() }
    }
}
