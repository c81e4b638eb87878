//! The answer of statx(2).
#![allow(unsafe_code)]

use std::fmt;
use std::time::{Duration, SystemTime};

use crate::program::{Op, Step};

/// `STATX_BASIC_STATS`
pub(crate) const BASIC_FIELDS: i32 = 0x7ff;

#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(C)]
struct Timestamp {
    seconds: i64,
    nanoseconds: u32,
    reserved: u32,
}

impl Timestamp {
    fn time(self) -> SystemTime {
        let (epoch, whole) =
            (SystemTime::UNIX_EPOCH, Duration::from_secs(self.seconds.unsigned_abs()));
        if self.seconds < 0 { epoch.checked_sub(whole) } else { epoch.checked_add(whole) }
            .and_then(|time| time.checked_add(Duration::from_nanos(self.nanoseconds.into())))
            .unwrap_or(epoch)
    }
}

/// A file's status, laid out as the kernel's `struct statx`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Stat {
    mask: u32,
    block_size: u32,
    attributes: u64,
    links: u32,
    uid: u32,
    gid: u32,
    mode: u16,
    padding: u16,
    inode: u64,
    size: u64,
    blocks: u64,
    attributes_mask: u64,
    accessed: Timestamp,
    created: Timestamp,
    changed: Timestamp,
    modified: Timestamp,
    special_device: [u32; 2],
    device: [u32; 2],
    spare: [u64; 14],
}

const _: () = assert!(size_of::<Stat>() == 256);

impl Stat {
    /// The buffer of a statx step.
    #[inline]
    pub(crate) fn written_by(step: &Step) -> &Self {
        assert!(step.op == Op::Statx);
        // SAFETY: the builder gives each statx an aligned, zeroed buffer of its own that lives as
        // long as the steps. Any bytes are a valid `Stat`, and only that call writes them.
        unsafe { &*(step.args[4] as *const Self) }
    }

    /// The size in bytes.
    pub fn size(&self) -> u64 {
        self.size
    }

    /// The space in use, in units of 512 bytes.
    pub fn blocks(&self) -> u64 {
        self.blocks
    }

    /// What sort of file it is.
    pub fn file_type(&self) -> FileType {
        FileType::from_dirent((self.mode >> 12) as u8)
    }

    /// The type and permission bits.
    pub fn mode(&self) -> u32 {
        self.mode.into()
    }

    /// The number of hard links.
    pub fn links(&self) -> u32 {
        self.links
    }

    /// The owner.
    pub fn uid(&self) -> u32 {
        self.uid
    }

    /// The group.
    pub fn gid(&self) -> u32 {
        self.gid
    }

    /// The inode number.
    pub fn inode(&self) -> u64 {
        self.inode
    }

    /// The device that holds the file, as `st_dev`.
    pub fn device(&self) -> u64 {
        libc::makedev(self.device[0], self.device[1])
    }

    /// When the contents were last read.
    pub fn accessed(&self) -> SystemTime {
        self.accessed.time()
    }

    /// When the contents last changed.
    pub fn modified(&self) -> SystemTime {
        self.modified.time()
    }

    /// When the status last changed.
    pub fn changed(&self) -> SystemTime {
        self.changed.time()
    }
}

/// Only what has a method counts: the kernel adds other fields unasked, and the module does not.
macro_rules! compare_and_show {
    ($($field:ident),*) => {
        impl PartialEq for Stat {
            fn eq(&self, other: &Self) -> bool {
                $(self.$field == other.$field)&&*
            }
        }

        impl fmt::Debug for Stat {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_struct("Stat")
                    $(.field(stringify!($field), &self.$field()))*
                    .finish_non_exhaustive()
            }
        }
    };
}

compare_and_show!(size, blocks, mode, links, uid, gid, inode, device, accessed, modified, changed);

impl Eq for Stat {}

/// What sort of file a name stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the names say it")]
pub enum FileType {
    File,
    Directory,
    Symlink,
    Fifo,
    Socket,
    CharacterDevice,
    BlockDevice,
    /// Some file systems leave the type out of their listings.
    Unknown,
}

impl FileType {
    pub(crate) fn from_dirent(d_type: u8) -> Self {
        match d_type {
            libc::DT_REG => Self::File,
            libc::DT_DIR => Self::Directory,
            libc::DT_LNK => Self::Symlink,
            libc::DT_FIFO => Self::Fifo,
            libc::DT_SOCK => Self::Socket,
            libc::DT_CHR => Self::CharacterDevice,
            libc::DT_BLK => Self::BlockDevice,
            _ => Self::Unknown,
        }
    }
}
