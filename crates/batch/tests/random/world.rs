//! The files that a random program works on, made anew for each executor.
#![allow(unsafe_code)]

use std::fs::{self, File};
use std::io::{Read, Seek, Write};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::net::{UnixDatagram, UnixStream};
use std::path::Path;

use tempfile::TempDir;

use crate::common::{open, pattern};

/// The first so many descriptors are of regular files, each of its own.
pub const REGULAR: usize = 4;

pub struct World {
    _folder: TempDir,
    pub directory: File,
    pub files: Vec<File>,
    root: std::path::PathBuf,
}

impl World {
    pub fn new(parent: &Path, signals: bool) -> Self {
        let folder = tempfile::tempdir_in(parent).unwrap();
        let root = folder.path().to_owned();
        let make = |name: &str, len| {
            fs::write(root.join(name), pattern(len)).unwrap();
            root.join(name)
        };
        let direct = make("direct", 8192);
        let mut files = vec![
            open(make("0", 3000), 0).unwrap(),
            open(make("1", 100), libc::O_APPEND).unwrap(),
            File::open(make("2", 700)).unwrap(),
            // Before Linux 6.6, tmpfs has no direct I/O.
            open(&direct, libc::O_DIRECT).or_else(|_| open(&direct, 0)).unwrap(),
            File::open("/proc/version").unwrap(),
        ];
        // A signal cuts a long read of zeroes short at any page.
        let device = |path| File::options().read(!signals).write(true).open(path).unwrap();
        files.extend(["/dev/full", "/dev/zero", "/dev/null"].map(device));
        // SAFETY: the descriptor is new, and owned by nothing else.
        let counter = unsafe { OwnedFd::from_raw_fd(libc::eventfd(7, libc::EFD_CLOEXEC)) };
        let (reader, mut writer) = std::io::pipe().unwrap();
        writer.write_all(&pattern(500)).unwrap();
        let (datagram, datagram_peer) = UnixDatagram::pair().unwrap();
        datagram_peer.send(b"one").unwrap();
        datagram_peer.send(&pattern(300)).unwrap();
        let (stream, stream_peer) = UnixStream::pair().unwrap();
        let (hung_up, _) = UnixStream::pair().unwrap();
        // Shut down as well as closed: a child of another test may hold the peer for a moment.
        hung_up.shutdown(std::net::Shutdown::Both).unwrap();
        let others: [OwnedFd; 8] = [
            counter,
            reader.into(),
            writer.into(),
            datagram.into(),
            datagram_peer.into(),
            stream.into(),
            stream_peer.into(),
            hung_up.into(),
        ];
        for fd in others {
            let (raw, least) = (fd.as_raw_fd(), 1);
            // SAFETY: the option is one int. What is no socket ignores it with an error.
            unsafe {
                libc::fcntl(raw, libc::F_SETFL, libc::O_NONBLOCK);
                libc::setsockopt(
                    raw,
                    libc::SOL_SOCKET,
                    libc::SO_SNDBUF,
                    (&raw const least).cast(),
                    4,
                );
            }
            files.push(fd.into());
        }
        Self { directory: File::open(&root).unwrap(), _folder: folder, files, root }
    }

    pub fn disk_is_full(&self) -> bool {
        // SAFETY: zeroes are a valid statfs, which the call fills.
        unsafe {
            let mut disk: libc::statfs = std::mem::zeroed();
            libc::fstatfs(self.directory.as_raw_fd(), &mut disk) == 0 && disk.f_bavail == 0
        }
    }

    /// Every offset, every unread message and every file's contents.
    pub fn state(&self) -> Vec<(String, Vec<u8>)> {
        let mut state = Vec::new();
        for (index, mut file) in self.files.iter().enumerate() {
            state.push((format!("offset {index}: {:?}", file.stream_position().ok()), vec![]));
            let mut message = [0; 8192];
            while let Some(Ok(len @ 1..)) = (index >= 8).then(|| file.read(&mut message)) {
                state.push((format!("unread {index}"), message[..len].to_vec()));
            }
        }
        for name in ["0", "1", "2", "3", "4", "direct"] {
            let contents = fs::read(self.root.join(name)).map_err(|error| error.kind());
            state.push((
                format!("{name}: {:?}", contents.as_ref().err()),
                contents.unwrap_or_default(),
            ));
        }
        state
    }
}
