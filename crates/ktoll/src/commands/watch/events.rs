//! Waiting for the next reading, a signal, a key or the reader of stdout, whichever comes first.

#![allow(unsafe_code)]

use std::ffi::c_int;
use std::io::{self, stdin, stdout};
use std::ops::ControlFlow;
use std::os::fd::{FromRawFd, OwnedFd};
use std::time::Instant;
use std::{mem, ptr};

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::{Errno, read, write};

/// A pipe that is ready takes this much without blocking.
const PIPE_BUF: usize = 4096;

#[derive(PartialEq, Eq)]
pub enum Event {
    Deadline,
    /// A signal to end, the key `q`, or stdout lost its reader.
    Stop,
    /// The window changed.
    Resize,
    /// Ctrl-Z.
    Suspend,
    /// The process goes on after being stopped.
    Resume,
}

/// Signals are blocked and read from a descriptor, until this is dropped.
pub struct Events {
    signals: OwnedFd,
    old_mask: libc::sigset_t,
}

impl Events {
    pub fn catch() -> io::Result<Self> {
        use libc::{SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGWINCH};
        // A blocked signal arrives even if it is ignored, as SIGHUP is under nohup.
        let optional = [SIGHUP, SIGQUIT, SIGTSTP].into_iter().filter(|&signal| !is_ignored(signal));
        let set = set_of(optional.chain([SIGINT, SIGTERM, SIGWINCH, SIGCONT]));
        // SAFETY: the sets are valid, and a descriptor that `signalfd` returns has no other owner.
        unsafe {
            let descriptor = libc::signalfd(-1, &set, libc::SFD_CLOEXEC | libc::SFD_NONBLOCK);
            if descriptor < 0 {
                return Err(io::Error::last_os_error());
            }
            let mut old_mask = mem::zeroed();
            libc::sigprocmask(libc::SIG_BLOCK, &set, &mut old_mask);
            Ok(Self { signals: OwnedFd::from_raw_fd(descriptor), old_mask })
        }
    }

    /// With `keys`, stdin is a terminal that gives each key as it is typed.
    pub fn wait(&self, deadline: Instant, mut keys: bool) -> io::Result<Event> {
        let (stdin, stdout) = (stdin(), stdout());
        loop {
            let left = deadline.saturating_duration_since(Instant::now());
            let mut watched = [
                PollFd::new(&self.signals, PollFlags::IN),
                // An error or a hang-up is reported without being asked for.
                PollFd::new(&stdout, PollFlags::empty()),
                PollFd::new(&stdin, PollFlags::IN),
            ];
            match poll(&mut watched[..2 + usize::from(keys)], left.try_into().ok().as_ref()) {
                Ok(0) => return Ok(Event::Deadline),
                Ok(_) | Err(Errno::INTR) => {}
                Err(error) => return Err(error.into()),
            }
            let [_, reader_left, typed] = watched.map(|watched| !watched.revents().is_empty());
            if let Some(event) = self.signal().or(reader_left.then_some(Event::Stop)) {
                return Ok(event);
            }
            if typed {
                let mut text = [0; 64];
                keys = read(&stdin, &mut text).is_ok_and(|length| length > 0);
                if text.contains(&b'q') || text.contains(&b'Q') {
                    return Ok(Event::Stop);
                }
            }
        }
    }

    /// Writes to stdout. It breaks if the reader left, or if a signal ends the wait for a stalled one.
    pub fn print(&self, text: &str) -> io::Result<ControlFlow<()>> {
        let (stdout, mut rest) = (stdout(), text.as_bytes());
        while !rest.is_empty() {
            let mut watched =
                [PollFd::new(&stdout, PollFlags::OUT), PollFd::new(&self.signals, PollFlags::IN)];
            rustix::io::retry_on_intr(|| poll(&mut watched, None))?;
            if watched[0].revents().is_empty() {
                match self.signal() {
                    Some(Event::Stop) => return Ok(ControlFlow::Break(())),
                    Some(Event::Suspend) => suspend(),
                    _ => {}
                }
                continue;
            }
            match write(&stdout, &rest[..rest.len().min(PIPE_BUF)]) {
                Ok(length) => rest = &rest[length..],
                Err(Errno::INTR | Errno::AGAIN) => {}
                Err(Errno::PIPE) => return Ok(ControlFlow::Break(())),
                Err(error) => return Err(error.into()),
            }
        }
        Ok(ControlFlow::Continue(()))
    }

    fn signal(&self) -> Option<Event> {
        let mut info = [0; size_of::<libc::signalfd_siginfo>()];
        read(&self.signals, &mut info).ok()?;
        // The signal's number is the first field.
        Some(match c_int::from_ne_bytes(*info.first_chunk()?) {
            libc::SIGWINCH => Event::Resize,
            libc::SIGTSTP => Event::Suspend,
            libc::SIGCONT => Event::Resume,
            _ => Event::Stop,
        })
    }
}

impl Drop for Events {
    fn drop(&mut self) {
        // A second Ctrl-C while the record was saved has nothing left to stop.
        while self.signal().is_some() {}
        // SAFETY: the mask is one that `sigprocmask` gave.
        unsafe { libc::sigprocmask(libc::SIG_SETMASK, &self.old_mask, ptr::null_mut()) };
    }
}

/// Stops as Ctrl-Z does by default, and returns when the process is continued.
pub fn suspend() {
    let set = set_of([libc::SIGTSTP]);
    // SAFETY: the set is valid, and the signal's default action runs no code of ours.
    unsafe {
        libc::kill(libc::getpid(), libc::SIGTSTP);
        libc::sigprocmask(libc::SIG_UNBLOCK, &set, ptr::null_mut());
        libc::sigprocmask(libc::SIG_BLOCK, &set, ptr::null_mut());
    }
}

fn set_of(signals: impl IntoIterator<Item = c_int>) -> libc::sigset_t {
    // SAFETY: a zeroed set is valid and empty, and `sigaddset` writes only to it.
    unsafe {
        let mut set = mem::zeroed();
        for signal in signals {
            libc::sigaddset(&mut set, signal);
        }
        set
    }
}

fn is_ignored(signal: c_int) -> bool {
    // SAFETY: a zeroed `sigaction` is valid, and the call only reads the action into it.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        libc::sigaction(signal, ptr::null(), &mut action);
        action.sa_sigaction == libc::SIG_IGN
    }
}
