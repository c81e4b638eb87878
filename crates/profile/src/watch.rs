//! Waits for signals and for the end of the duration, without handlers or threads.
//!
//! Signals are blocked in the calling thread only, so a caller's other threads must block them too.
#![allow(unsafe_code)]

mod witness;

use std::ffi::c_int;
use std::os::fd::{BorrowedFd, FromRawFd, OwnedFd};
use std::time::{Duration, Instant};
use std::{io, mem, ptr};

use libc::{
    SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGTTIN, SIGTTOU, SIGUSR1, SIGUSR2,
};
use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::io::Errno;
use rustix::process::{Pid, getpgid, getpgrp, getpid, getsid};

use self::witness::{Witness, sender};
use crate::launch::Running;
use crate::{Options, ProfileError, Subject};

/// What is meant for a command, not for ktoll.
const FORWARDED: [c_int; 6] = [SIGTERM, SIGHUP, SIGINT, SIGQUIT, SIGUSR1, SIGUSR2];
/// ktoll puts these off until the command has stopped, since it may have a terminal to tidy first.
const JOB_STOPS: [c_int; 3] = [SIGTSTP, SIGTTIN, SIGTTOU];

pub struct Watch {
    watched: libc::sigset_t,
    /// Readable while one of them is pending.
    pending: OwnedFd,
    old_mask: libc::sigset_t,
    old_sigchld: libc::sigaction,
    has_command: bool,
    /// Without one, a signal to the whole group reaches the command twice.
    witness: Option<Witness>,
    duration: Option<Duration>,
    /// The duration runs from the first wait, so that it leaves out the tracer's start.
    started: Option<Instant>,
    /// Whether the job has been asked to stop.
    suspending: bool,
}

impl Watch {
    pub fn new(subject: &Subject, options: &Options) -> Result<Self, ProfileError> {
        let has_command = matches!(subject, Subject::Command(_));
        let mut signals = vec![SIGCHLD, SIGINT, SIGTERM];
        if has_command {
            signals.extend(FORWARDED.into_iter().chain(JOB_STOPS));
        } else if action(SIGHUP, None).sa_sigaction != libc::SIG_IGN {
            signals.push(SIGHUP);
        }
        let watched = set_of(&signals);
        // SAFETY: the set is initialised.
        let pending = unsafe { libc::signalfd(-1, &watched, libc::SFD_CLOEXEC) };
        if pending < 0 {
            return Err(ProfileError::system("watch for signals")(io::Error::last_os_error()));
        }
        // SAFETY: the descriptor is new, so nothing else owns it.
        let pending = unsafe { OwnedFd::from_raw_fd(pending) };
        // SAFETY: all zeros is the default action. An ignored SIGCHLD would lose the exit status.
        let default = unsafe { mem::zeroed() };
        Ok(Self {
            watched,
            pending,
            old_mask: mask(libc::SIG_BLOCK, &watched),
            old_sigchld: action(SIGCHLD, Some(&default)),
            has_command,
            witness: has_command.then(Witness::start).and_then(Result::ok),
            duration: options.duration,
            started: None,
            suspending: false,
        })
    }

    /// Waits until `also` is readable, a child changes state or a signal comes, and says whether
    /// to stop tracing. The end of the duration is reported once.
    pub fn wait(
        &mut self,
        also: BorrowedFd,
        at_most: Duration,
        command: Option<&Running>,
    ) -> Result<bool, ProfileError> {
        let timeout = Timespec::try_from(self.within_duration(at_most)).ok();
        let mut sources =
            [PollFd::new(&self.pending, PollFlags::IN), PollFd::new(&also, PollFlags::IN)];
        match rustix::event::poll(&mut sources, timeout.as_ref()) {
            Ok(_) | Err(Errno::INTR) => {}
            Err(error) => return Err(ProfileError::system("wait for events")(error)),
        }
        let stop = self.check(command);
        if let Some((command, signal)) = command.zip(command.and_then(Running::stopped_by)) {
            self.follow_stop(command, signal);
        }
        Ok(stop)
    }

    /// Waits for one signal, which is cheaper than [`Self::wait`], and says whether to stop tracing.
    pub fn pause(&mut self, at_most: Duration, command: Option<&Running>) -> bool {
        let at_most = self.within_duration(at_most);
        take(&self.watched, at_most).is_some_and(|signal| self.handle(&signal, command))
            || self.expired()
    }

    /// Handles the signals that have come, and says whether to stop tracing.
    pub fn check(&mut self, command: Option<&Running>) -> bool {
        let mut stop = self.expired();
        while let Some(signal) = take(&self.watched, Duration::ZERO) {
            stop |= self.handle(&signal, command);
        }
        stop
    }

    /// Stops ktoll along with a command that `signal` has stopped, if a shell is waiting for that.
    /// A command that was stopped on its own will be continued on its own, so ktoll runs on.
    /// Returns whether both have been stopped and continued.
    pub fn follow_stop(&mut self, command: &Running, signal: c_int) -> bool {
        if !(mem::take(&mut self.suspending) || signal == SIGTSTP && in_foreground()) {
            return false;
        }
        let signal = if JOB_STOPS.contains(&signal) { signal } else { SIGTSTP };
        let before = mask(libc::SIG_UNBLOCK, &set_of(&[signal]));
        // SAFETY: it takes no memory.
        unsafe { libc::raise(signal) };
        mask(libc::SIG_SETMASK, &before);
        // The SIGCONT may have come to ktoll alone.
        if let Some(pid) = command.unreaped() {
            send(pid.as_raw_pid(), libc::SIGCONT);
        }
        true
    }

    /// Puts back the mask and the disposition of SIGCHLD. It is async-signal-safe.
    pub fn restore(&self) {
        action(SIGCHLD, Some(&self.old_sigchld));
        mask(libc::SIG_SETMASK, &self.old_mask);
    }

    fn within_duration(&mut self, at_most: Duration) -> Duration {
        let Some(duration) = self.duration else { return at_most };
        at_most
            .min(duration.saturating_sub(self.started.get_or_insert_with(Instant::now).elapsed()))
    }

    fn expired(&mut self) -> bool {
        self.within_duration(Duration::MAX).is_zero() && self.duration.take().is_some()
    }

    fn handle(&mut self, signal: &libc::siginfo_t, command: Option<&Running>) -> bool {
        if signal.si_signo == SIGCHLD {
            return false;
        }
        self.suspending |= JOB_STOPS.contains(&signal.si_signo);
        if let Some(pid) = command.and_then(Running::unreaped) {
            forward(signal, pid, self.went_to_the_group(signal));
        }
        !self.has_command
    }

    fn went_to_the_group(&mut self, signal: &libc::siginfo_t) -> bool {
        let answer = self.witness.as_mut().map(|witness| witness.also_got(signal));
        // A late answer would be taken for that to the next question.
        self.witness.take_if(|_| matches!(answer, Some(Err(_))));
        matches!(answer, Some(Ok(true)))
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        // A Ctrl-C that ended the command must not end ktoll before it has reported.
        while take(&self.watched, Duration::ZERO).is_some() {}
        self.restore();
    }
}

/// Passes a signal on, unless the command got it too.
fn forward(signal: &libc::siginfo_t, command: Pid, went_to_the_group: bool) {
    let (number, pid) = (signal.si_signo, command.as_raw_pid());
    if signal.si_code != libc::SI_KERNEL {
        let got_it = went_to_the_group && getpgid(Some(command)) == Ok(getpgrp());
        if !got_it && sender(signal) != pid {
            send(pid, number);
        }
    } else if number == SIGHUP && getsid(None) == Ok(getpid()) {
        // A terminal that hangs up tells the session's leader alone.
        send(pid, number);
    } else if getpgid(Some(command)) == Ok(command) {
        // Without ktoll, the group that the command made would have been the terminal's.
        send(-pid, number);
    }
}

/// Takes one of these blocked signals, if one comes in time. It is async-signal-safe.
fn take(signals: &libc::sigset_t, at_most: Duration) -> Option<libc::siginfo_t> {
    // SAFETY: all zeros is valid for both, and every pointer is to a live value of its type.
    unsafe {
        let (mut signal, mut timeout): (libc::siginfo_t, libc::timespec) = mem::zeroed();
        timeout.tv_sec = at_most.as_secs().try_into().unwrap_or(i32::MAX.into());
        timeout.tv_nsec = at_most.subsec_nanos().into();
        (libc::sigtimedwait(signals, &mut signal, &timeout) > 0).then_some(signal)
    }
}

fn in_foreground() -> bool {
    let terminal = std::fs::File::open("/dev/tty");
    terminal.is_ok_and(|terminal| rustix::termios::tcgetpgrp(terminal) == Ok(getpgrp()))
}

fn send(target: libc::pid_t, signal: c_int) {
    // SAFETY: it takes no memory.
    unsafe { libc::kill(target, signal) };
}

pub fn set_of(signals: &[c_int]) -> libc::sigset_t {
    // SAFETY: all zeros is the empty set, and the pointer is to it.
    unsafe {
        let mut set = mem::zeroed();
        for &signal in signals {
            libc::sigaddset(&mut set, signal);
        }
        set
    }
}

/// Changes this thread's mask, and returns the old one.
pub fn mask(how: c_int, set: &libc::sigset_t) -> libc::sigset_t {
    let mut old = set_of(&[]);
    // SAFETY: both sets are initialised.
    unsafe { libc::pthread_sigmask(how, set, &mut old) };
    old
}

/// Returns a signal's action, after replacing it if there is a new one.
pub fn action(signal: c_int, new: Option<&libc::sigaction>) -> libc::sigaction {
    // SAFETY: all zeros is a valid action, and `new` is the default or one that
    // was in force, or has a handler that does nothing.
    unsafe {
        let mut old = mem::zeroed();
        libc::sigaction(signal, new.map_or(ptr::null(), ptr::from_ref), &mut old);
        old
    }
}
