//! Starts a command as a shell would, and holds it until a tracer is ready.
#![allow(unsafe_code)]

mod program;

pub use program::{is_script, resolve};

use std::ffi::{CString, OsStr, OsString, c_char};
use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::time::Duration;

use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, WaitOptions};

use crate::watch::Watch;
use crate::{Inherited, ProfileError};

const EXEC_FAILED: i32 = 127;

/// A child that has not yet made its `execve`. Its calls until then are ktoll's, not the command's.
pub struct Held {
    child: Running,
    /// With the reading end open here too, opening the gate cannot raise SIGPIPE.
    gate: (PipeReader, PipeWriter),
}

/// A started command. It is killed and reaped if it is dropped before it has ended.
pub struct Running {
    pid: Pid,
    program: PathBuf,
    /// Holds the errno of an `execve` that failed.
    failure: PipeReader,
    status: Option<ExitStatus>,
}

impl Held {
    /// Forks. The child dies with the calling thread.
    pub fn fork(
        command: &[OsString],
        inherited: &Inherited,
        watch: &Watch,
    ) -> Result<Self, ProfileError> {
        let (program, arguments) = program::resolve(command)?;
        let path = c_string(program.as_os_str())?;
        let arguments: Vec<_> = arguments.iter().map(|a| c_string(a)).collect::<Result<_, _>>()?;
        let argv: Vec<*const c_char> =
            arguments.iter().map(|a| a.as_ptr()).chain([std::ptr::null()]).collect();
        let gate = io::pipe().map_err(ProfileError::system("make a pipe"))?;
        let (failure, report) = io::pipe().map_err(ProfileError::system("make a pipe"))?;
        let parent = rustix::process::getpid();

        // SAFETY: the child makes only async-signal-safe calls, and leaves by execve or _exit.
        let forked = unsafe { libc::fork() };
        if forked < 0 {
            return Err(ProfileError::system("start the command")(io::Error::last_os_error()));
        }
        if let Some(pid) = Pid::from_raw(forked) {
            return Ok(Self { child: Running { pid, program, failure, status: None }, gate });
        }

        let _ = rustix::process::set_parent_process_death_signal(Some(Signal::KILL));
        let orphaned = rustix::process::getppid() != Some(parent);
        let sigpipe = if inherited.sigpipe_ignored { libc::SIG_IGN } else { libc::SIG_DFL };
        // SAFETY: neither disposition is a handler.
        unsafe { libc::signal(libc::SIGPIPE, sigpipe) };
        for (stream, closed) in (0..).zip(inherited.closed_streams) {
            if closed && ![gate.0.as_raw_fd(), report.as_raw_fd()].contains(&stream) {
                // SAFETY: nothing in the child uses the standard streams again.
                unsafe { libc::close(stream) };
            }
        }
        watch.restore();
        if !orphaned && (&gate.0).read_exact(&mut [0]).is_ok() {
            // SAFETY: the path and the arguments are live C strings, and a null ends the list.
            unsafe { libc::execv(path.as_ptr(), argv.as_ptr()) };
            let errno = io::Error::last_os_error().raw_os_error().unwrap_or(0);
            let _ = (&report).write_all(&errno.to_ne_bytes());
        }
        // SAFETY: it runs none of the parent's destructors or exit handlers.
        unsafe { libc::_exit(EXEC_FAILED) }
    }

    pub fn pid(&self) -> u32 {
        self.child.pid()
    }

    /// The file that it will run.
    pub fn program(&self) -> &Path {
        &self.child.program
    }

    pub fn release(self) -> Running {
        // One byte always fits in an empty pipe that has a reader.
        let _ = (&self.gate.1).write_all(&[0]);
        self.child
    }
}

impl Running {
    pub fn pid(&self) -> u32 {
        self.pid.as_raw_pid().unsigned_abs()
    }

    /// How it ended, if it has. A failed `execve` is an error.
    pub fn try_wait(&mut self) -> Result<Option<ExitStatus>, ProfileError> {
        if self.status.is_some() {
            return Ok(self.status);
        }
        let ended = rustix::process::waitpid(Some(self.pid), WaitOptions::NOHANG)
            .map_err(ProfileError::system("wait for the command"))?;
        let ended = ended.filter(|(_, status)| !status.stopped());
        ended.map(|(_, status)| self.reaped(ExitStatus::from_raw(status.as_raw()))).transpose()
    }

    /// Waits for its end, and forwards signals meanwhile. It runs on if tracing ends first.
    pub fn wait(&mut self, watch: &mut Watch) -> Result<ExitStatus, ProfileError> {
        loop {
            if let Some(status) = self.try_wait()? {
                return Ok(status);
            }
            if let Some(signal) = self.stopped_by() {
                watch.follow_stop(self, signal);
            }
            watch.pause(Duration::from_millis(100), Some(self));
        }
    }

    /// Takes note of an end that the caller waited for. A failed `execve` is an error.
    pub fn reaped(&mut self, status: ExitStatus) -> Result<ExitStatus, ProfileError> {
        self.status = Some(status);
        let mut errno = [0; 4];
        if status.code() == Some(EXEC_FAILED) && self.failure.read_exact(&mut errno).is_ok() {
            let error = io::Error::from_raw_os_error(i32::from_ne_bytes(errno));
            return Err(program::explain(&self.program, &error));
        }
        Ok(status)
    }

    /// Its id, for as long as no other process can have it.
    pub fn unreaped(&self) -> Option<Pid> {
        self.status.is_none().then_some(self.pid)
    }

    /// The signal that has stopped it, if it is stopped and untraced.
    pub fn stopped_by(&self) -> Option<i32> {
        let options = WaitIdOptions::STOPPED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        rustix::process::waitid(WaitId::Pid(self.unreaped()?), options).ok()??.stopping_signal()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let Some(pid) = self.unreaped() else { return };
        let _ = rustix::process::kill_process(pid, Signal::KILL);
        let wait = || rustix::process::waitpid(Some(pid), WaitOptions::empty());
        while matches!(rustix::io::retry_on_intr(wait), Ok(Some((_, status))) if status.stopped()) {
        }
    }
}

fn c_string(text: &OsStr) -> Result<CString, ProfileError> {
    CString::new(text.as_bytes()).map_err(ProfileError::system("pass an argument to the command"))
}
