//! The keeper: the process that saves the buffers of a program that dies, and that reminds running
//! programs to flush.
//!
//! It has its own session and name and blocks all signals. So it finishes its work after a kill of
//! ktoll or of the whole job, and it then ends by itself.
#![allow(unsafe_code)]

mod buffer;
mod client;
mod serve;

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::Shutdown;
use std::os::fd::{AsRawFd, OwnedFd, RawFd};
use std::os::unix::net::UnixStream;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};
use std::{mem, panic, ptr, thread};

use ktoll_preload::protocol::RunState;
use ktoll_process::{Alias, proc};
use rustix::fs::{Mode, OFlags};
use rustix::net::{self, AddressFamily, SocketAddrUnix, SocketFlags, SocketType};
use rustix::process::{self, Pid, Resource, Rlimit, WaitOptions};

use crate::report::Report;

/// How long the shim's path stays valid for programs that were starting as the command ended.
const LINGER: Duration = Duration::from_secs(2);
/// How much of that time ktoll waits for. A program that was killed as it started never reports.
const LINGER_WAIT: Duration = Duration::from_millis(20);

pub struct Keeper {
    pid: Pid,
    address: Vec<u8>,
    /// Closing it tells the keeper to finish. Its report comes back as one line.
    control: UnixStream,
}

impl Keeper {
    /// The keeper holds `files` open under the same numbers.
    pub fn start(run_state: &RunState, files: &[&OwnedFd]) -> io::Result<Self> {
        let flags = SocketFlags::CLOEXEC | SocketFlags::NONBLOCK;
        let listener = net::socket_with(AddressFamily::UNIX, SocketType::SEQPACKET, flags, None)?;
        // The kernel picks an abstract address that is free.
        net::bind(&listener, &SocketAddrUnix::new_unnamed())?;
        net::listen(&listener, libc::SOMAXCONN)?;
        let address = SocketAddrUnix::try_from(net::getsockname(&listener)?)?;
        let address = address.abstract_name().ok_or(io::ErrorKind::AddrNotAvailable)?.to_vec();
        let (control, far_end) = UnixStream::pair()?;

        // SAFETY: the process has one thread, so the child may do anything. It leaves by _exit.
        let forked = unsafe { libc::fork() };
        if forked < 0 {
            return Err(io::Error::last_os_error());
        }
        if let Some(pid) = Pid::from_raw(forked) {
            return Ok(Self { pid, address, control });
        }
        drop(control);
        let own = [listener.as_raw_fd(), far_end.as_raw_fd()];
        detach(files.iter().map(|file| file.as_raw_fd()).chain(own).collect());
        let _ =
            panic::catch_unwind(panic::AssertUnwindSafe(|| keep(listener, &far_end, run_state)));
        // SAFETY: it runs none of the parent's destructors or exit handlers.
        unsafe { libc::_exit(0) }
    }

    /// Waits until the keeper holds none of the descriptors that the command will inherit.
    pub fn wait_until_detached(&self) -> io::Result<()> {
        (&self.control).read_exact(&mut [0])
    }

    pub fn pid(&self) -> i32 {
        self.pid.as_raw_pid()
    }

    pub fn address(&self) -> &[u8] {
        &self.address
    }

    /// Returns nothing if the keeper was killed.
    pub fn finish(self) -> Option<Report> {
        let _ = self.control.shutdown(Shutdown::Write);
        let mut text = String::new();
        let _ = BufReader::new(&self.control).read_line(&mut text);
        let _ = self.control.set_read_timeout(Some(LINGER_WAIT));
        if matches!((&self.control).read(&mut [0]), Ok(0)) {
            let _ = process::waitpid(Some(self.pid), WaitOptions::empty());
        }
        serde_json::from_str(&text).ok()
    }
}

fn keep(listener: OwnedFd, control: &UnixStream, run_state: &RunState) {
    let _ = { control }.write_all(&[0]);
    let report = serve::until_closed(listener, control, run_state);
    let text = serde_json::to_string(&report).unwrap_or_default() + "\n";
    let _ = { control }.write_all(text.as_bytes());
    let start = Instant::now();
    while run_state.starting.load(SeqCst) > 0 && start.elapsed() < LINGER {
        thread::sleep(Duration::from_millis(1));
    }
}

/// Lets go of the job, and of every descriptor but those that are `kept`.
fn detach(kept: Vec<RawFd>) {
    // SAFETY: a zeroed set is valid, and blocking signals runs no code.
    unsafe {
        let mut all = mem::zeroed();
        libc::sigfillset(&mut all);
        libc::sigprocmask(libc::SIG_SETMASK, &all, ptr::null_mut());
    }
    let _ = process::setsid();
    // This process may outlast ktoll, and must not keep a file system from being unmounted.
    let _ = process::chdir(c"/");
    // A kill by ktoll's name or by the job's command line must leave this process to flush.
    Alias::new(c"buffer-keeper").assume();
    for resource in [Resource::Nofile, Resource::Fsize] {
        let maximum = process::getrlimit(resource).maximum;
        let _ = process::setrlimit(resource, Rlimit { current: maximum, maximum });
    }
    // A descriptor for the listing is free, since the child has closed ktoll's end of the socket.
    let open = proc::numbered_entries("/proc/self/fd").unwrap_or_default();
    for fd in open.into_iter().filter(|fd| !kept.contains(fd)) {
        // SAFETY: the child never returns to the code that owns these.
        unsafe { libc::close(fd) };
    }
    // Otherwise a program's file could become stderr, and get the message of a panic.
    for _ in 0..3 {
        mem::forget(rustix::fs::open("/", OFlags::PATH, Mode::empty()));
    }
}
