//! Tells a signal that was sent to ktoll alone from one that the command got too.
//!
//! The kernel does not say whether a signal went to a whole process group or cgroup. So an idle
//! child stands beside the command, and is asked whether it got the same.
#![allow(unsafe_code)]

use std::ffi::c_int;
use std::io::{self, Read, Write};
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::time::Duration;

use rustix::process::{Pid, Signal, WaitOptions};

use super::{set_of, take};
use crate::proc::{Stat, Status};

/// A service manager signals the members of a cgroup one after another.
const GRACE: Duration = Duration::from_millis(10);
/// A witness that takes longer may have been stopped, and is then asked no more.
const PATIENCE: Duration = Duration::from_millis(100);

pub struct Witness {
    pid: Pid,
    line: UnixStream,
}

impl Witness {
    /// Forks. The calling thread must have blocked the signals that it will ask about.
    pub fn start() -> io::Result<Self> {
        let (line, far_end) = UnixStream::pair()?;
        line.set_read_timeout(Some(PATIENCE))?;
        let arguments = Stat::read(crate::proc::own_tid()).unwrap_or_default().arguments;
        // SAFETY: the child makes only async-signal-safe calls, and leaves by _exit.
        match unsafe { libc::fork() } {
            ..0 => Err(io::Error::last_os_error()),
            forked => match Pid::from_raw(forked) {
                Some(pid) => Ok(Self { pid, line }),
                None => {
                    drop(line);
                    serve(far_end, arguments)
                }
            },
        }
    }

    /// Whether the same sender gave it the same signal. Each signal is seen once.
    pub fn also_got(&mut self, signal: &libc::siginfo_t) -> io::Result<bool> {
        let mut question = [0; 8];
        question[..4].copy_from_slice(&signal.si_signo.to_ne_bytes());
        question[4..].copy_from_slice(&sender(signal).to_ne_bytes());
        self.line.write_all(&question)?;
        let mut answer = [0];
        loop {
            match self.line.read_exact(&mut answer) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock && self.is_only_late() => {}
                result => return result.map(|()| answer == [1]),
            }
        }
    }

    /// On a busy host it may wait long for a CPU.
    fn is_only_late(&self) -> bool {
        let status = Status::read(self.pid.as_raw_pid().unsigned_abs());
        matches!(status.and_then(|status| status.get("State")), Some('R' | 'S' | 'D'))
    }
}

impl Drop for Witness {
    fn drop(&mut self) {
        let _ = rustix::process::kill_process(self.pid, Signal::KILL);
        let wait = || rustix::process::waitpid(Some(self.pid), WaitOptions::empty());
        let _ = rustix::io::retry_on_intr(wait);
    }
}

/// The process that sent a signal, or 0 for the kernel and for one outside this PID namespace.
pub fn sender(signal: &libc::siginfo_t) -> libc::pid_t {
    // SAFETY: the field is a plain integer, whatever kind of signal this is.
    unsafe { signal.si_pid() }
}

/// Answers until ktoll is gone, however that comes about.
fn serve(mut line: UnixStream, arguments: Range<usize>) -> ! {
    let _ = rustix::process::set_parent_process_death_signal(Some(Signal::KILL));
    // `pkill ktoll` and `pkill -f` must not find this process, or the command would be left out.
    let _ = rustix::thread::set_name(c"signal-witness");
    let own = line.as_raw_fd();
    // SAFETY: the kernel put the arguments in writable memory, which is this child's own copy and
    // is not read again. Nor is any descriptor but `line` used again.
    unsafe {
        if !arguments.is_empty() {
            std::ptr::write_bytes(arguments.start as *mut u8, 0, arguments.len());
        }
        if own > 0 {
            libc::syscall(libc::SYS_close_range, 0, own - 1, 0);
        }
        libc::syscall(libc::SYS_close_range, own + 1, c_int::MAX, 0);
    }
    let mut question = [[0; 4]; 2];
    while line.read_exact(question.as_flattened_mut()).is_ok() {
        let [number, from] = question.map(c_int::from_ne_bytes);
        let got = take(&set_of(&[number]), GRACE).is_some_and(|signal| sender(&signal) == from);
        let _ = line.write_all(&[got.into()]);
    }
    // SAFETY: it runs none of the parent's destructors or exit handlers.
    unsafe { libc::_exit(0) }
}

#[cfg(test)]
mod tests {
    use std::process::{Command, Stdio};

    use super::*;

    #[test]
    #[expect(clippy::zombie_processes, reason = "the witness reaps it")]
    fn a_late_witness_is_waited_for_and_a_stopped_one_is_not() {
        let (line, mut far_end) = UnixStream::pair().unwrap();
        line.set_read_timeout(Some(Duration::from_millis(1))).unwrap();
        let idle = Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
        let mut witness = Witness { pid: Pid::from_child(&idle), line };
        // SAFETY: all zeros is a valid `siginfo_t`.
        let signal = unsafe { std::mem::zeroed() };
        std::thread::scope(|scope| {
            scope.spawn(|| {
                far_end.read_exact(&mut [0; 8]).unwrap();
                std::thread::sleep(Duration::from_millis(50));
                far_end.write_all(&[1]).unwrap();
            });
            assert!(witness.also_got(&signal).unwrap());
        });
        rustix::process::kill_process(witness.pid, Signal::STOP).unwrap();
        assert_eq!(witness.also_got(&signal).unwrap_err().kind(), io::ErrorKind::WouldBlock);
    }
}
