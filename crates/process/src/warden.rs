//! The process between ktoll and a [`Tree`](crate::Tree), which times the command and ends the tree.
//!
//! It is a subreaper, so daemons and other orphans become its children. It is in a session of its
//! own, so it outlives a kill of ktoll's job, and it takes the end of its socket as the order to stop.
#![allow(unsafe_code)]

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io::{self, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitStatus;
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::unistd::{Pid, setpgid, setsid};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{WaitOptions, wait};
use rustix::stdio::{dup2_stderr, dup2_stdin, dup2_stdout};

use crate::child::EXEC_FAILED;
use crate::{Alias, Child, Exit, HeldChild, Inherited, ProcessError, Supervisor, Usage, proc};

/// How often a tree that is ending is searched for new orphans.
const SEARCH_INTERVAL: Duration = Duration::from_millis(20);
/// A process that has changed its user, or is stuck in the kernel, may outlast SIGKILL.
const MAX_WAIT_AFTER_KILL: Duration = Duration::from_secs(10);

/// What the warden tells ktoll: the exit when it happens, and the usage last.
pub(crate) enum Report {
    Exit(Exit),
    Usage(Usage),
}

impl Report {
    pub const WORDS: usize = 7;

    fn send(self, mut socket: &UnixStream) {
        let ns = |time: Duration| time.as_nanos() as u64;
        let words: [u64; Self::WORDS] = match self {
            Self::Exit(it) => [0, it.status.into_raw() as u64, ns(it.wall), 0, 0, 0, 0],
            Self::Usage(it) => [
                1,
                ns(it.user),
                ns(it.system),
                it.peak_bytes,
                it.minor_faults,
                it.voluntary_switches,
                it.involuntary_switches,
            ],
        };
        // If ktoll is gone, the tree must still be ended.
        let _ = socket.write_all(words.map(u64::to_ne_bytes).as_flattened());
    }

    pub fn decode(words: [u64; Self::WORDS]) -> Self {
        let time = Duration::from_nanos;
        match words {
            [0, status, wall, ..] => {
                Self::Exit(Exit { status: ExitStatus::from_raw(status as i32), wall: time(wall) })
            }
            [_, user, system, peak_bytes, minor_faults, voluntary, involuntary] => {
                Self::Usage(Usage {
                    user: time(user),
                    system: time(system),
                    peak_bytes,
                    minor_faults,
                    voluntary_switches: voluntary,
                    involuntary_switches: involuntary,
                })
            }
        }
    }
}

struct Warden<'a> {
    socket: &'a UnixStream,
    /// The command, and when it was released.
    command: Option<(Child, Instant)>,
}

/// The whole life of the warden, in a child that was just forked.
pub(crate) fn serve(
    socket: &UnixStream,
    command: &[OsString],
    streams: [BorrowedFd; 3],
    grace: Duration,
    supervisor: &mut Supervisor,
) -> ! {
    let _ = catch_unwind(AssertUnwindSafe(|| {
        let mut warden = Warden { socket, command: None };
        match launch(command, streams, supervisor) {
            Ok(command) => warden.command = Some(command),
            Err(error) => warden.report_failure(&error),
        }
        while !is_readable(socket)
            && matches!(supervisor.wait(Some(socket.as_fd()), Duration::MAX, None), Ok(false))
        {
            warden.reap();
        }
        warden.end_tree(grace, supervisor);
        Report::Usage(usage_of_children()).send(socket);
    }));
    // SAFETY: it runs none of the parent's destructors or exit handlers.
    unsafe { libc::_exit(0) }
}

fn launch(
    command: &[OsString],
    [stdin, stdout, stderr]: [BorrowedFd; 3],
    supervisor: &Supervisor,
) -> Result<(Child, Instant), ProcessError> {
    // A kill by ktoll's name or command line must leave this process to clear up.
    Alias::new(c"tree-warden").assume();
    (dup2_stderr(stderr).and(dup2_stdout(stdout)).and(dup2_stdin(stdin)))
        .map_err(ProcessError::system("give the command its streams"))?;
    (setsid().and(nix::sys::prctl::set_child_subreaper(true)))
        .map_err(ProcessError::system("give the command a session"))?;
    let held = HeldChild::fork(command, &Inherited::default(), supervisor)?;
    // A script's `kill 0` must not reach the warden.
    let pid = Pid::from_raw(held.pid().cast_signed());
    setpgid(pid, pid).map_err(ProcessError::system("give the command a process group"))?;
    let released = Instant::now();
    Ok((held.release(), released))
}

impl Warden<'_> {
    /// Reaps the children that have ended, and says whether any is left.
    fn reap(&mut self) -> bool {
        loop {
            let (pid, status) = match wait(WaitOptions::NOHANG) {
                Ok(Some((pid, status))) => {
                    (pid.as_raw_pid(), ExitStatus::from_raw(status.as_raw()))
                }
                other => return other.is_ok(),
            };
            if let Some((mut command, released)) =
                self.command.take_if(|(command, _)| command.pid() == pid.unsigned_abs())
            {
                let wall = released.elapsed();
                match command.reaped(status) {
                    Ok(status) => Report::Exit(Exit { status, wall }).send(self.socket),
                    Err(error) => self.report_failure(&error),
                }
            }
        }
    }

    fn report_failure(&self, error: &ProcessError) {
        let _ = writeln!(io::stderr(), "{error}");
        let status = ExitStatus::from_raw(EXEC_FAILED << 8);
        Report::Exit(Exit { status, wall: Duration::ZERO }).send(self.socket);
    }

    /// Signals only its own children, whose ids no other process can take. A server can then stop
    /// its workers in its own way, and whatever it leaves becomes a child in turn.
    fn end_tree(&mut self, grace: Duration, supervisor: &mut Supervisor) {
        let (began, mut asked) = (Instant::now(), BTreeSet::new());
        while self.reap() && began.elapsed() < grace + MAX_WAIT_AFTER_KILL {
            for child in children() {
                if began.elapsed() >= grace {
                    let _ = kill(child, Signal::SIGKILL);
                } else if asked.insert(child) {
                    let _ = kill(child, Signal::SIGTERM).and(kill(child, Signal::SIGCONT));
                }
            }
            let _ = supervisor.wait(None, SEARCH_INTERVAL, None);
        }
        // Dropping a command that outlasted SIGKILL would wait for it.
        std::mem::forget(self.command.take());
    }
}

/// Not every kernel has `/proc/PID/task/TID/children`.
fn children() -> impl Iterator<Item = Pid> {
    let is_child =
        |pid: &u32| proc::Stat::read(*pid).is_some_and(|it| it.parent == std::process::id());
    let pids = proc::numbered_entries("/proc").unwrap_or_default().into_iter();
    pids.filter(is_child).map(|pid| Pid::from_raw(pid.cast_signed()))
}

pub(crate) fn is_readable(socket: &UnixStream) -> bool {
    poll(&mut [PollFd::new(socket, PollFlags::IN)], Some(&Timespec::default())) == Ok(1)
}

fn usage_of_children() -> Usage {
    // SAFETY: a zeroed `rusage` is valid, and the call only writes into it.
    let usage: libc::rusage = unsafe {
        let mut usage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage);
        usage
    };
    let time = |it: libc::timeval| Duration::new(it.tv_sec as u64, it.tv_usec as u32 * 1000);
    Usage {
        user: time(usage.ru_utime),
        system: time(usage.ru_stime),
        peak_bytes: usage.ru_maxrss as u64 * 1024,
        minor_faults: usage.ru_minflt as u64,
        voluntary_switches: usage.ru_nvcsw as u64,
        involuntary_switches: usage.ru_nivcsw as u64,
    }
}
