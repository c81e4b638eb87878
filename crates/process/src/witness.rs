//! Tells a signal that was sent to ktoll alone from one that the command got too.
//!
//! The kernel does not say whether a signal went to a whole process group or cgroup. So ktoll keeps
//! an idle child, the witness, in the same group, and asks it whether it got the same signal.
#![allow(unsafe_code)]

use std::io::{self, Read, Write};
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use nix::sys::signal::{SigSet, Signal};
use nix::sys::signalfd::{SfdFlags, SignalFd};
use nix::unistd::{ForkResult, Pid, fork};
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use crate::child::{die_with_parent, kill_and_reap};
use crate::proc::Status;
use crate::{Alias, descriptors};

/// How long the witness waits for a signal, since a service manager signals processes one by one.
const SIGNAL_TIMEOUT: Timespec = Timespec { tv_sec: 0, tv_nsec: 10_000_000 };
/// When an answer takes longer, ktoll checks whether the witness has been stopped.
const ANSWER_TIMEOUT: Duration = Duration::from_millis(100);

pub struct Witness {
    pid: Pid,
    socket: UnixStream,
}

impl Witness {
    /// Forks the witness, and returns once it holds none of ktoll's descriptors.
    /// The calling thread must have blocked the signals that it will ask about.
    pub fn start() -> io::Result<Self> {
        let (socket, far_end) = UnixStream::pair()?;
        socket.set_read_timeout(Some(ANSWER_TIMEOUT))?;
        let alias = Alias::new(c"signal-witness");
        let open = descriptors::all_open();
        // SAFETY: the child makes only async-signal-safe calls, and leaves by _exit.
        let ForkResult::Parent { child: pid } = (unsafe { fork() })? else {
            serve(far_end, alias, &open)
        };
        drop(far_end);
        let mut witness = Self { pid, socket };
        witness.answer()?;
        Ok(witness)
    }

    /// Whether `sender` gave `signal` to the witness too. Each signal is seen once.
    pub fn also_got(&mut self, signal: Signal, sender: u32) -> io::Result<bool> {
        self.socket.write_all([signal as u32, sender].map(u32::to_ne_bytes).as_flattened())?;
        self.answer()
    }

    fn answer(&mut self) -> io::Result<bool> {
        let mut answer = [0];
        loop {
            match self.socket.read_exact(&mut answer) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock && self.is_only_late() => {}
                result => return result.map(|()| answer == [1]),
            }
        }
    }

    /// On a busy host the witness may wait long for a CPU.
    fn is_only_late(&self) -> bool {
        let status = Status::read(self.pid.as_raw().unsigned_abs());
        matches!(status.and_then(|status| status.get("State")), Some('R' | 'S' | 'D'))
    }
}

impl Drop for Witness {
    fn drop(&mut self) {
        kill_and_reap(self.pid);
    }
}

/// Answers questions until ktoll is gone.
fn serve(mut socket: UnixStream, alias: Alias, open: &[RawFd]) -> ! {
    die_with_parent();
    // `pkill ktoll` and `pkill -f` must not find this process, or the command would be left out.
    alias.assume();
    for &fd in open.iter().filter(|&&fd| fd != socket.as_raw_fd()) {
        // SAFETY: this child never returns to the code that owns the descriptor.
        unsafe { libc::close(fd) };
    }
    // The first answer only says that the witness is ready.
    let (mut answer, mut question) = (true, [[0; 4]; 2]);
    while socket.write_all(&[answer.into()]).is_ok()
        && socket.read_exact(question.as_flattened_mut()).is_ok()
    {
        let [signal, sender] = question.map(u32::from_ne_bytes);
        answer = sender_of(signal) == Some(sender);
    }
    // SAFETY: it runs none of the parent's destructors or exit handlers.
    unsafe { libc::_exit(0) }
}

/// Takes a blocked signal if it comes in time, and returns the process that sent it.
fn sender_of(signal: u32) -> Option<u32> {
    let set = SigSet::from(Signal::try_from(signal.cast_signed()).ok()?);
    let signalfd = SignalFd::with_flags(&set, SfdFlags::SFD_NONBLOCK).ok()?;
    let _ = poll(&mut [PollFd::new(&signalfd, PollFlags::IN)], Some(&SIGNAL_TIMEOUT));
    Some(signalfd.read_signal().ok()??.ssi_pid)
}

#[cfg(test)]
mod tests {
    use std::process::{Command, Stdio};

    use super::*;

    #[test]
    #[expect(clippy::zombie_processes, reason = "the witness reaps it")]
    fn a_late_witness_is_waited_for_and_a_stopped_one_is_not() {
        let (socket, mut far_end) = UnixStream::pair().unwrap();
        socket.set_read_timeout(Some(Duration::from_millis(1))).unwrap();
        let idle = Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
        let mut witness = Witness { pid: Pid::from_raw(idle.id().cast_signed()), socket };
        std::thread::scope(|scope| {
            scope.spawn(|| {
                far_end.read_exact(&mut [0; 8]).unwrap();
                std::thread::sleep(Duration::from_millis(50));
                far_end.write_all(&[1]).unwrap();
            });
            assert!(witness.also_got(Signal::SIGTERM, 0).unwrap());
        });
        nix::sys::signal::kill(witness.pid, Signal::SIGSTOP).unwrap();
        let error = witness.also_got(Signal::SIGTERM, 0).unwrap_err();
        assert_eq!(error.kind(), io::ErrorKind::WouldBlock);
    }
}
