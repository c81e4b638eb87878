//! Whether kernel auditing is on.

use std::time::Duration;

use rustix::io::Errno;
use rustix::net::sockopt::{Timeout, set_socket_timeout};
use rustix::net::{self, AddressFamily, SocketFlags, SocketType, netlink};

use crate::root::Root;

const AUDIT_GET: u16 = 1000;
const HEADER_BYTES: usize = size_of::<libc::nlmsghdr>();
/// A kernel thread sends the reply, so it can be late on a busy machine.
const REPLY_WAIT: Duration = Duration::from_millis(50);

pub(crate) fn enabled(root: &Root) -> Option<bool> {
    root.ask_unfiltered(from_kernel).or_else(|| from_files(root))
}

fn from_files(root: &Root) -> Option<bool> {
    // Every kernel built with auditing has `loginuid`.
    if root.has("proc/self/status") == Some(true) && root.has("proc/self/loginuid") == Some(false) {
        return Some(false);
    }
    match crate::boot::options(root)?.get("audit")?.as_str() {
        "0" | "off" => Some(false),
        "1" | "on" => Some(true),
        _ => None,
    }
}

/// The kernel answers only with `CAP_AUDIT_CONTROL`, but tells anyone that it has no auditing.
fn from_kernel() -> Option<bool> {
    let (family, flags) = (AddressFamily::NETLINK, SocketFlags::CLOEXEC);
    let socket = match net::socket_with(family, SocketType::RAW, flags, Some(netlink::AUDIT)) {
        Ok(socket) => socket,
        Err(error) => return (error == Errno::PROTONOSUPPORT).then_some(false),
    };
    set_socket_timeout(&socket, Timeout::Recv, Some(REPLY_WAIT)).ok()?;
    let mut request = [0; HEADER_BYTES];
    request[..4].copy_from_slice(&(HEADER_BYTES as u32).to_ne_bytes());
    request[4..6].copy_from_slice(&AUDIT_GET.to_ne_bytes());
    request[6..8].copy_from_slice(&(libc::NLM_F_REQUEST as u16).to_ne_bytes());
    net::send(&socket, &request, net::SendFlags::DONTWAIT).ok()?;
    let mut reply = [0; 256];
    let length = rustix::io::read(&socket, &mut reply).ok()?;
    parse_status(&reply[..length])
}

/// Reads `enabled`, the second word of `struct audit_status`. A refusal has another message type.
pub(crate) fn parse_status(reply: &[u8]) -> Option<bool> {
    let enabled = reply.get(HEADER_BYTES + 4..HEADER_BYTES + 8)?;
    (reply[4..6] == AUDIT_GET.to_ne_bytes()).then(|| enabled != [0; 4])
}
