//! The flags of the calls. Each set holds only bits that keep a batch's promises: there is no
//! `MAP_FIXED`, which replaces memory, and no `MSG_ZEROCOPY`, which keeps a buffer.

macro_rules! flags {
    ($(#[$doc:meta])* $name:ident { $($(#[$about:meta])* $flag:ident = $bits:expr,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        pub struct $name(i32);

        impl $name {
            $($(#[$about])* pub const $flag: Self = Self($bits);)*

            /// The flags with these bits, or `None` if a bit is not one of the constants here.
            pub const fn from_bits(bits: i32) -> Option<Self> {
                if bits & !(0 $(| Self::$flag.0)*) == 0 { Some(Self(bits)) } else { None }
            }

            /// The bits, as [`Self::from_bits`] takes them.
            pub const fn bits(self) -> i32 {
                self.0
            }
        }

        impl std::ops::BitOr for $name {
            type Output = Self;

            fn bitor(self, other: Self) -> Self {
                Self(self.0 | other.0)
            }
        }
    };
}

flags! {
    /// The `O_` flags of open(2). Give one of `READ`, `WRITE` and `READ_WRITE`.
    OpenFlags {
        /// `O_RDONLY`, which is no bit: `READ | WRITE` is only `WRITE`.
        READ = libc::O_RDONLY,
        /// `O_WRONLY`
        WRITE = libc::O_WRONLY,
        /// `O_RDWR`
        READ_WRITE = libc::O_RDWR,
        /// `O_APPEND`
        APPEND = libc::O_APPEND,
        /// `O_CLOEXEC`, which is always added.
        CLOEXEC = libc::O_CLOEXEC,
        /// `O_CREAT`
        CREATE = libc::O_CREAT,
        /// `O_DIRECT`
        DIRECT = libc::O_DIRECT,
        /// `O_DIRECTORY`
        DIRECTORY = libc::O_DIRECTORY,
        /// `O_DSYNC`
        DSYNC = libc::O_DSYNC,
        /// `O_EXCL`
        EXCLUSIVE = libc::O_EXCL,
        /// `O_NOATIME`
        NO_ATIME = libc::O_NOATIME,
        /// `O_NOCTTY`
        NO_CTTY = libc::O_NOCTTY,
        /// `O_NOFOLLOW`
        NO_FOLLOW = libc::O_NOFOLLOW,
        /// `O_NONBLOCK`
        NONBLOCK = libc::O_NONBLOCK,
        /// `O_PATH`
        PATH = libc::O_PATH,
        /// `O_SYNC`
        SYNC = libc::O_SYNC,
        /// `O_TMPFILE`
        TMPFILE = libc::O_TMPFILE,
        /// `O_TRUNC`
        TRUNCATE = libc::O_TRUNC,
    }
}

flags! {
    /// The `AT_` flags of statx(2).
    StatFlags {
        /// Follow symbolic links.
        NONE = 0,
        /// `AT_SYMLINK_NOFOLLOW`
        NO_FOLLOW = libc::AT_SYMLINK_NOFOLLOW,
        /// `AT_NO_AUTOMOUNT`
        NO_AUTOMOUNT = libc::AT_NO_AUTOMOUNT,
        /// `AT_STATX_FORCE_SYNC`
        FORCE_SYNC = 0x2000,
        /// `AT_STATX_DONT_SYNC`
        DONT_SYNC = 0x4000,
    }
}

flags! {
    /// The flags of renameat2(2).
    RenameFlags {
        /// Replace the target.
        NONE = 0,
        /// `RENAME_NOREPLACE`
        NO_REPLACE = libc::RENAME_NOREPLACE as i32,
        /// `RENAME_EXCHANGE`
        EXCHANGE = libc::RENAME_EXCHANGE as i32,
    }
}

flags! {
    /// The `MSG_` flags of send(2) and recv(2).
    MessageFlags {
        /// No flag.
        NONE = 0,
        /// `MSG_DONTWAIT`
        DONT_WAIT = libc::MSG_DONTWAIT,
        /// `MSG_EOR`
        END_OF_RECORD = libc::MSG_EOR,
        /// `MSG_MORE`
        MORE = libc::MSG_MORE,
        /// `MSG_NOSIGNAL`, which is always added to a send.
        NO_SIGNAL = libc::MSG_NOSIGNAL,
        /// `MSG_PEEK`
        PEEK = libc::MSG_PEEK,
        /// `MSG_TRUNC`
        TRUNCATE = libc::MSG_TRUNC,
        /// `MSG_WAITALL`
        WAIT_ALL = libc::MSG_WAITALL,
    }
}

flags! {
    /// The flags of accept4(2).
    AcceptFlags {
        /// No flag.
        NONE = 0,
        /// `SOCK_CLOEXEC`, which is always added.
        CLOEXEC = libc::SOCK_CLOEXEC,
        /// `SOCK_NONBLOCK`
        NONBLOCK = libc::SOCK_NONBLOCK,
    }
}

flags! {
    /// How to map memory. The bits are this library's own.
    MapFlags {
        /// `PROT_READ` and `MAP_PRIVATE`, which the other flags add to or replace.
        READ = 0,
        /// `PROT_WRITE`
        WRITE = 1,
        /// `MAP_SHARED`
        SHARED = 2,
        /// `MAP_POPULATE`
        POPULATE = 4,
    }
}

impl MapFlags {
    /// The `prot` and `flags` arguments of mmap(2).
    pub(crate) fn split(self) -> (i32, i32) {
        let pick = |flag: Self, set, clear| if self.0 & flag.0 != 0 { set } else { clear };
        (
            libc::PROT_READ | pick(Self::WRITE, libc::PROT_WRITE, 0),
            pick(Self::SHARED, libc::MAP_SHARED, libc::MAP_PRIVATE)
                | pick(Self::POPULATE, libc::MAP_POPULATE, 0),
        )
    }
}
