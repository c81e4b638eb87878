//! The keeper: the process that writes buffers out, and gives back what was read ahead.
//!
//! While it lives, it alone writes. So a program that is killed is never halfway through a flush.
//! It has its own session and blocks all signals, so it finishes its work after a kill of ktoll or
//! of the whole job, and it then ends by itself.
#![allow(unsafe_code)]

mod lane;
mod serve;

use std::io::{self, Read};
use std::net::Shutdown;
use std::os::fd::{AsRawFd, OwnedFd, RawFd};
use std::os::unix::net::UnixStream;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};
use std::{mem, panic, ptr, thread};

use ktoll_preload::protocol::Board;
use rustix::fs::{Mode, OFlags};
use rustix::net::{self, AddressFamily, SocketAddrUnix, SocketFlags, SocketType};
use rustix::process::{self, Pid, Resource, Rlimit, WaitOptions};

use crate::Report;

/// How long the shim's path stays valid for programs that were starting as the command ended.
const LINGER: Duration = Duration::from_secs(2);
/// How much of that ktoll waits for. One that was killed as it started never reports.
const PATIENCE: Duration = Duration::from_millis(20);

pub struct Keeper {
    pid: Pid,
    address: Vec<u8>,
    /// Closing it tells the keeper to finish. Its report comes back as one line.
    line: UnixStream,
}

impl Keeper {
    /// The keeper holds `files` open under the same numbers.
    pub fn start(board: &Board, files: &[&OwnedFd]) -> io::Result<Self> {
        let flags = SocketFlags::CLOEXEC | SocketFlags::NONBLOCK;
        let listener = net::socket_with(AddressFamily::UNIX, SocketType::SEQPACKET, flags, None)?;
        // The kernel picks an abstract address that is free.
        net::bind(&listener, &SocketAddrUnix::new_unnamed())?;
        net::listen(&listener, libc::SOMAXCONN)?;
        let address = SocketAddrUnix::try_from(net::getsockname(&listener)?)?;
        let address = address.abstract_name().ok_or(io::ErrorKind::AddrNotAvailable)?.to_vec();
        let (line, far_end) = UnixStream::pair()?;

        // SAFETY: the process has one thread, so the child may do anything. It leaves by _exit.
        let forked = unsafe { libc::fork() };
        if forked < 0 {
            return Err(io::Error::last_os_error());
        }
        if let Some(pid) = Pid::from_raw(forked) {
            return Ok(Self { pid, address, line });
        }
        let own = [listener.as_raw_fd(), far_end.as_raw_fd()];
        detach(files.iter().map(|file| file.as_raw_fd()).chain(own).collect());
        let _ = panic::catch_unwind(panic::AssertUnwindSafe(|| keep(listener, &far_end, board)));
        // SAFETY: it runs none of the parent's destructors or exit handlers.
        unsafe { libc::_exit(0) }
    }

    pub fn pid(&self) -> i32 {
        self.pid.as_raw_pid()
    }

    pub fn address(&self) -> &[u8] {
        &self.address
    }

    /// Gives nothing if the keeper was killed.
    pub fn finish(self) -> Option<Report> {
        let _ = self.line.shutdown(Shutdown::Write);
        let mut text = String::new();
        let _ = io::BufRead::read_line(&mut io::BufReader::new(&self.line), &mut text);
        let _ = self.line.set_read_timeout(Some(PATIENCE));
        if matches!((&self.line).read(&mut [0]), Ok(0)) {
            let _ = process::waitpid(Some(self.pid), WaitOptions::empty());
        }
        serde_json::from_str(&text).ok()
    }
}

fn keep(listener: OwnedFd, line: &UnixStream, board: &Board) {
    let report = serve::until_closed(listener, line, board);
    let text = serde_json::to_string(&report).unwrap_or_default() + "\n";
    let _ = io::Write::write_all(&mut { line }, text.as_bytes());
    let start = Instant::now();
    while board.starting.load(SeqCst) > 0 && start.elapsed() < LINGER {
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
    // A kill by ktoll's name must leave this process to write the buffers out.
    let _ = rustix::thread::set_name(c"buffer-keeper");
    for resource in [Resource::Nofile, Resource::Fsize] {
        let maximum = process::getrlimit(resource).maximum;
        let _ = process::setrlimit(resource, Rlimit { current: maximum, maximum });
    }
    let open = std::fs::read_dir("/proc/self/fd").into_iter().flatten().flatten();
    let open = Vec::from_iter(open.filter_map(|entry| entry.file_name().to_str()?.parse().ok()));
    for fd in open.into_iter().filter(|fd| !kept.contains(fd)) {
        // SAFETY: the child never returns to the code that owns these.
        unsafe { libc::close(fd) };
    }
    // Or a program's file could become stderr, and get the message of a panic.
    for _ in 0..3 {
        mem::forget(rustix::fs::open("/", OFlags::PATH, Mode::empty()));
    }
}
