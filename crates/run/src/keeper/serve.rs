//! The keeper's loop. A connection that ends, for whatever reason, has its lane closed.

use std::io::{IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use ktoll_preload::protocol::{Board, Reason, message};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use rustix::net::{
    self, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, SocketFlags,
};
use rustix::process::{Resource, geteuid, getrlimit};

use super::lane::OpenLane;
use crate::Report;

/// How long accepted bytes may wait in a buffer.
const DELAY: Duration = Duration::from_millis(50);
const MOST_LANES: u64 = 256;

struct Client {
    socket: OwnedFd,
    lane: Option<OpenLane>,
    /// Whether it waits for the answer to a sweep.
    is_waiting: bool,
}

impl Client {
    /// Whether it has died or hung up, even if a last request is still unread.
    fn has_ended(&self) -> bool {
        let mut source = [PollFd::new(&self.socket, PollFlags::RDHUP)];
        poll(&mut source, Some(&Timespec::default())) == Ok(1)
    }
}

struct Server<'a> {
    board: &'a Board,
    clients: Vec<Client>,
    /// Each takes two descriptors, and running out of those would leave a client unanswered.
    most_clients: usize,
    report: Report,
}

/// Serves until `line` is closed, and then closes every lane.
pub fn until_closed(listener: OwnedFd, line: &UnixStream, board: &Board) -> Report {
    let descriptors = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
    let most_clients = (descriptors.saturating_sub(8) / 2).min(MOST_LANES) as usize;
    let mut server = Server { board, clients: Vec::new(), most_clients, report: Report::default() };
    let mut flushed = Instant::now();
    loop {
        let has_writer = server.lanes().any(|lane| lane.writes);
        let timeout = has_writer.then(|| DELAY.saturating_sub(flushed.elapsed()));
        let sockets = server.clients.iter().map(|client| client.socket.as_fd());
        let sources = [line.as_fd(), listener.as_fd()].into_iter().chain(sockets);
        let mut sources: Vec<_> =
            sources.map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::IN)).collect();
        let _ = poll(&mut sources, timeout.and_then(|it| Timespec::try_from(it).ok()).as_ref());
        let ready: Vec<_> = sources.iter().map(|source| !source.revents().is_empty()).collect();
        if ready[0] {
            break;
        }
        server.attend(|index| ready[index + 2]);
        if ready[1] {
            server.accept(&listener);
        }
        if server.clients.iter().any(|client| client.is_waiting) {
            server.sweep();
        }
        if !has_writer || flushed.elapsed() >= DELAY {
            flushed = Instant::now();
            if has_writer {
                server.flush();
            }
        }
    }
    board.closed.store(true, SeqCst);
    drop(listener);
    for client in std::mem::take(&mut server.clients) {
        server.close(client);
    }
    server.report
}

impl Server<'_> {
    fn lanes(&self) -> impl Iterator<Item = &OpenLane> {
        self.clients.iter().filter_map(|client| client.lane.as_ref())
    }

    fn flush(&self) {
        self.lanes().filter(|lane| lane.writes).for_each(OpenLane::flush);
    }

    fn accept(&mut self, listener: &OwnedFd) {
        let Ok(socket) = net::accept_with(listener, SocketFlags::NONBLOCK) else { return };
        // Anybody can connect to an abstract address. The peer's pid may be 0, which rustix refuses.
        if peer_user(&socket) == Some(geteuid().as_raw()) && self.clients.len() < self.most_clients
        {
            self.clients.push(Client { socket, lane: None, is_waiting: false });
        }
    }

    /// Takes a message from each client that `may_be_ready`.
    fn attend(&mut self, may_be_ready: impl Fn(usize) -> bool) {
        for (index, mut client) in std::mem::take(&mut self.clients).into_iter().enumerate() {
            if !may_be_ready(index) || self.answer(&mut client) {
                self.clients.push(client);
            } else {
                self.close(client);
            }
        }
    }

    /// A process has closed its sockets before its parent learns of its death. So a look at every
    /// client, after the question has come, finds all that the asker knows to be dead.
    fn sweep(&mut self) {
        for client in Vec::from_iter(self.clients.extract_if(.., |client| client.has_ended())) {
            self.close(client);
        }
        // The asker may have seen a process stop instead, or a whole group may be dying.
        self.flush();
        for client in self.clients.iter_mut().filter(|client| client.is_waiting) {
            client.is_waiting = false;
            send(&client.socket, message::DONE, None);
        }
    }

    /// False if the connection is to end.
    fn answer(&self, client: &mut Client) -> bool {
        let (request, file) = match receive(&client.socket) {
            Ok(Some(received)) => received,
            Err(Errno::AGAIN | Errno::INTR) => return true,
            Ok(None) | Err(_) => return false,
        };
        match (request, file, &client.lane) {
            (message::READ | message::WRITE, Some(file), None) => {
                match OpenLane::open(file, request == message::WRITE) {
                    Ok((lane, memory)) => {
                        client.lane = Some(lane);
                        self.board.lanes.fetch_add(1, SeqCst);
                        send(&client.socket, message::DONE, Some(&memory))
                    }
                    Err(reason) => send(&client.socket, reason as u8, None),
                }
            }
            (message::FLUSH, _, Some(lane)) => {
                lane.empty();
                send(&client.socket, message::DONE, None)
            }
            (message::SWEEP, ..) => {
                client.is_waiting = true;
                true
            }
            _ => send(&client.socket, Reason::OutOfReach as u8, None),
        }
    }

    /// The file is closed before the socket, whose end the shim waits for.
    fn close(&mut self, client: Client) {
        let has_ended = client.has_ended();
        if let Some(lane) = client.lane {
            lane.close(has_ended, &mut self.report);
            self.board.lanes.fetch_sub(1, SeqCst);
        }
    }
}

fn peer_user(socket: &OwnedFd) -> Option<u32> {
    let mut peer = libc::ucred { pid: 0, uid: 0, gid: 0 };
    let mut size = size_of_val(&peer) as libc::socklen_t;
    let (fd, place) = (socket.as_raw_fd(), (&raw mut peer).cast());
    // SAFETY: the option's value has that type and size.
    let result =
        unsafe { libc::getsockopt(fd, libc::SOL_SOCKET, libc::SO_PEERCRED, place, &mut size) };
    (result == 0).then_some(peer.uid)
}

/// Gives nothing at the end of the connection.
fn receive(socket: &OwnedFd) -> Result<Option<(u8, Option<OwnedFd>)>, Errno> {
    let (mut byte, mut space) = ([0], [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))]);
    let mut control = RecvAncillaryBuffer::new(&mut space);
    let got =
        net::recvmsg(socket, &mut [IoSliceMut::new(&mut byte)], &mut control, RecvFlags::empty())?;
    let file = control.drain().find_map(|item| match item {
        RecvAncillaryMessage::ScmRights(mut files) => files.next(),
        _ => None,
    });
    Ok((got.bytes > 0).then_some((byte[0], file)))
}

fn send(socket: &OwnedFd, byte: u8, file: Option<&OwnedFd>) -> bool {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let file = file.map(AsFd::as_fd);
    let mut control = SendAncillaryBuffer::new(&mut space);
    if file.is_some() {
        control.push(SendAncillaryMessage::ScmRights(file.as_slice()));
    }
    net::sendmsg(socket, &[IoSlice::new(&[byte])], &mut control, SendFlags::NOSIGNAL).is_ok()
}
