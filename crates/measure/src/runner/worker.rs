//! A station in a process of its own.
//!
//! Whatever a case sets (slack, affinity, children) ends with that process, and a seccomp filter
//! that kills on its call takes no other case along.

use std::io::{BufReader, Read, Write};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::time::Duration;

use ktoll_record::Nanos;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::rounds::Source;
use super::station::{Station, Visit};
use crate::Case;
use crate::experiment::{ALLOW_THE_CALL, Observed, Outcome, Unavailable};
use crate::os::answer::{self, NAP};
use crate::os::child::Child;
use crate::os::real_time;
use crate::site::Site;

const NAPS: u32 = 20;
/// A case gets a nap more for each of these that it holds, as a slice may walk it all.
const BYTES_A_NAP: u64 = 4 << 20;

pub struct Worker {
    socket: BufReader<UnixStream>,
    child: Child,
    naps: u32,
}

impl Worker {
    /// Starts the process. [`Worker::ready`] then says whether the case could be set up.
    pub fn spawn(case: &Case, site: &Site, slice: Nanos) -> Outcome<Self> {
        let (near, far) = UnixStream::pair().map_err(|e| Unavailable::failed("socketpair", e))?;
        near.set_read_timeout(Some(NAP)).map_err(|e| Unavailable::failed("setsockopt", e))?;
        let mut near = Some(near);
        let child = Child::fork(site.permits, || {
            // With this copy closed, the death of the runner reads as end of file.
            near = None;
            serve(case, site, slice, far).map_or(1, |()| 0)
        });
        let child = child.map_err(|error| Unavailable::failed("fork", error))?;
        let near = near.expect("only the child drops its copy");
        let naps = NAPS + ((case.memory)(&case.params) / BYTES_A_NAP) as u32;
        Ok(Self { socket: BufReader::with_capacity(512, near), child, naps })
    }

    pub fn ready(&mut self) -> Outcome<Observed> {
        self.receive()
    }

    fn receive<T: DeserializeOwned>(&mut self) -> Outcome<T> {
        let mut line = Vec::new();
        if let Err(waited) = self.read_line(&mut line) {
            self.child.end();
            return Err(Unavailable::new(
                format!("timed out: its task or its partner made no progress for {waited:?}"),
                "rerun when nothing stops or starves ktoll's processes",
            ));
        }
        serde_json::from_slice(&line).unwrap_or_else(|_| Err(self.cause_of_death()))
    }

    fn read_line(&mut self, line: &mut Vec<u8>) -> Result<(), Duration> {
        answer::read_line(&mut self.socket, &self.child, self.naps, line)
    }

    fn cause_of_death(&mut self) -> Unavailable {
        match self.child.end() {
            Some(status) if status.signal() == Some(libc::SIGSYS) => Unavailable::new(
                "a seccomp filter killed it (SIGSYS) for a system call that it needs",
                ALLOW_THE_CALL,
            ),
            Some(status) if status.signal() == Some(libc::SIGALRM) => real_time::overran(),
            status => Unavailable::new(
                format!("its process ended early ({})", status.unwrap_or_default()),
                "rerun, and look for an out-of-memory kill in the kernel log",
            ),
        }
    }
}

impl Source for Worker {
    fn visit(&mut self) -> Outcome<Visit> {
        // If the worker is gone, receiving finds out why.
        let _ = self.socket.get_mut().write_all(&[0]);
        self.receive()
    }
}

impl Drop for Worker {
    /// Lets the worker reap its own partner before it is killed.
    fn drop(&mut self) {
        let _ = self.socket.get_ref().shutdown(Shutdown::Write);
        if self.child.is_unreaped() {
            let _ = self.read_line(&mut Vec::new());
        }
    }
}

fn serve(case: &Case, site: &Site, slice: Nanos, mut socket: UnixStream) -> std::io::Result<()> {
    let (mut station, observed) = match Station::set_up(case, site, slice) {
        Ok(ready) => ready,
        Err(unavailable) => return send(&socket, &Outcome::<()>::Err(unavailable)),
    };
    send(&socket, &Outcome::Ok(observed))?;
    while socket.read_exact(&mut [0]).is_ok() {
        send(&socket, &station.visit())?;
    }
    Ok(())
}

fn send(mut socket: &UnixStream, message: &impl Serialize) -> std::io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    socket.write_all(&line)
}
