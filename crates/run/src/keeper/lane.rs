//! The keeper's side of one buffered descriptor.

use std::io;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::sync::atomic::Ordering::SeqCst;

use ktoll_preload::protocol::{BUFFER_BYTES, LANE_BYTES, Lane, Reason};
use rustix::fs::{OFlags, SeekFrom, fcntl_getfl, fstat, fstatvfs, seek, tell};
use rustix::process::{Resource, getrlimit};

use crate::shared::Shared;
use crate::{Failure, Report};

/// With less room on the disk the program makes its own writes, and gets its errors on time.
const SPARE_BYTES: u64 = 16 << 20;
const MOST_FAILURES: usize = 10;

pub struct OpenLane {
    /// The program's own open file, so the offset is shared.
    file: OwnedFd,
    shared: Shared<Lane>,
    pub writes: bool,
}

impl OpenLane {
    /// Also gives the memory, for the shim to map.
    pub fn open(file: OwnedFd, writes: bool) -> Result<(Self, OwnedFd), Reason> {
        if writes && getrlimit(Resource::Fsize).current.is_some() {
            return Err(Reason::SizeLimit);
        }
        if writes && !has_room(&file) {
            return Err(Reason::DiskFull);
        }
        let (shared, memory) =
            Shared::create(c"ktoll-lane", LANE_BYTES).map_err(|_| Reason::OutOfReach)?;
        Ok((Self { file, shared, writes }, memory))
    }

    /// Writes what has been accepted so far. The program may be adding to it.
    pub fn flush(&self) {
        let lane = &*self.shared;
        let to = lane.accepted.load(SeqCst).min(BUFFER_BYTES as u64);
        let mut from = lane.written.load(SeqCst);
        if from >= to {
            return;
        }
        while from < to && lane.error.load(SeqCst) == 0 {
            match self.write(from, to) {
                Ok(bytes @ 1..) => from += bytes as u64,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                failed => {
                    let errno = failed.err().and_then(|error| error.raw_os_error());
                    lane.error.store(errno.unwrap_or(libc::EIO), SeqCst);
                }
            }
            lane.written.store(from, SeqCst);
            lane.batch_to.store(0, SeqCst);
        }
        if from < to || !has_room(&self.file) {
            lane.recalled.store(true, SeqCst);
        }
    }

    /// First leaves word of the write, so that the shim can finish it if this process is killed.
    fn write(&self, from: u64, to: u64) -> io::Result<usize> {
        let appends = fcntl_getfl(&self.file)?.contains(OFlags::APPEND);
        let offset = if appends { fstat(&self.file)?.st_size as u64 } else { tell(&self.file)? };
        self.shared.batch_offset.store(offset, SeqCst);
        self.shared.batch_from.store(from, SeqCst);
        self.shared.batch_to.store(to, SeqCst);
        self.shared.made.fetch_add(1, SeqCst);
        self.shared.write_to(self.file.as_fd(), from as usize..to as usize)
    }

    /// Flushes and starts the buffer afresh, while the program waits.
    pub fn empty(&self) {
        self.flush();
        if self.shared.error.load(SeqCst) == 0 {
            // In this order, no byte counts as unwritten again.
            self.shared.accepted.store(0, SeqCst);
            self.shared.written.store(0, SeqCst);
        }
    }

    /// A process that still runs sees the recall on its next call, and sees to the rest itself.
    pub fn close(self, has_ended: bool, report: &mut Report) {
        let lane = &*self.shared;
        lane.recalled.store(true, SeqCst);
        if self.writes {
            self.flush();
        } else if has_ended {
            self.give_back();
        }
        let merged = if self.writes { &mut report.writes } else { &mut report.reads };
        merged.served = merged.served.saturating_add(lane.served.load(SeqCst));
        merged.made = merged.made.saturating_add(lane.made.load(SeqCst));
        if report.failures.len() < MOST_FAILURES {
            report.failures.extend(self.failure());
        }
    }

    /// Where the process died with bytes that it had read ahead.
    fn give_back(&self) {
        let (position, ahead) = (self.shared.position.load(SeqCst), self.shared.ahead.load(SeqCst));
        if ahead <= position {
            return;
        }
        match tell(&self.file) {
            Ok(offset) if (position..=ahead).contains(&offset) => {
                let _ = seek(&self.file, SeekFrom::Start(position));
            }
            _ => self.shared.overtaken.store(true, SeqCst),
        }
    }

    fn failure(&self) -> Option<Failure> {
        let lane = &*self.shared;
        let file = || {
            let path = std::fs::read_link(format!("/proc/self/fd/{}", self.file.as_raw_fd()));
            path.map_or("a file".into(), |path| path.display().to_string())
        };
        match lane.error.load(SeqCst) {
            0 => lane.overtaken.load(SeqCst).then(|| Failure::Overtaken { file: file() }),
            errno => {
                let bytes = lane.accepted.load(SeqCst).saturating_sub(lane.written.load(SeqCst));
                Some(Failure::Write { file: file(), bytes, errno })
            }
        }
    }
}

/// A file system of no blocks has no limit.
fn has_room(file: &OwnedFd) -> bool {
    let room = |fs: rustix::fs::StatVfs| fs.f_bavail.saturating_mul(fs.f_frsize);
    fstatvfs(file).is_ok_and(|fs| fs.f_blocks == 0 || room(fs) >= SPARE_BYTES)
}
