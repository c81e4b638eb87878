//! A batch as plain data: a flat array of system calls, whose arguments are constants or come
//! from earlier calls. Every executor is fed from it.

/// The most calls in one batch.
pub const MAX_CALLS: usize = 32_768;

/// The most buffers in one vectored call: the kernel's `IOV_MAX`.
pub const MAX_VECTORS: usize = 1024;

/// The result of a call that did not run. Other results are a value, or a negated errno.
pub(crate) const SKIPPED: i64 = i64::MIN;

macro_rules! operations {
    ($($op:ident $name:literal $number:ident,)*) => {
        /// A system call that a batch may hold.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[repr(u8)]
        pub(crate) enum Op {
            $($op,)*
        }

        impl Op {
            pub(crate) fn name(self) -> &'static str {
                match self {
                    $(Self::$op => $name,)*
                }
            }

            /// The system call whose arguments [`Step::args`] holds.
            #[inline]
            pub(crate) fn number(self) -> libc::c_long {
                match self {
                    $(Self::$op => libc::$number,)*
                }
            }
        }
    };
}

operations! {
    Open "open" SYS_openat,
    Close "close" SYS_close,
    Read "read" SYS_read,
    Write "write" SYS_write,
    Pread "pread" SYS_pread64,
    Pwrite "pwrite" SYS_pwrite64,
    Readv "readv" SYS_readv,
    Writev "writev" SYS_writev,
    Preadv "preadv" SYS_preadv,
    Pwritev "pwritev" SYS_pwritev,
    Seek "seek" SYS_lseek,
    Statx "statx" SYS_statx,
    Getdents "getdents" SYS_getdents64,
    Fsync "fsync" SYS_fsync,
    Fdatasync "fdatasync" SYS_fdatasync,
    Mmap "mmap" SYS_mmap,
    Munmap "munmap" SYS_munmap,
    Unlink "unlink" SYS_unlinkat,
    Rename "rename" SYS_renameat2,
    Mkdir "mkdir" SYS_mkdirat,
    Send "send" SYS_sendto,
    Recv "recv" SYS_recvfrom,
    Accept "accept" SYS_accept4,
    Getpid "getpid" SYS_getpid,
    Getppid "getppid" SYS_getppid,
    Gettid "gettid" SYS_gettid,
    Getuid "getuid" SYS_getuid,
    Geteuid "geteuid" SYS_geteuid,
    Getgid "getgid" SYS_getgid,
    Getegid "getegid" SYS_getegid,
}

impl Op {
    /// Whether the result is a descriptor or a mapping, which somebody must release.
    pub(crate) fn acquires(self) -> bool {
        matches!(self, Self::Open | Self::Accept | Self::Mmap)
    }

    /// Whether the call releases what its first link acquired.
    pub(crate) fn releases(self) -> bool {
        matches!(self, Self::Close | Self::Munmap)
    }
}

/// What a [`Link`] takes from the earlier call.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(u8)]
pub(crate) enum Source {
    /// Its result.
    #[default]
    Result,
    /// The `stx_size` that it, a statx, wrote to the buffer in its `args[4]`.
    Size,
}

/// An argument that comes from an earlier call. The argument's constant is then an upper bound:
/// the call gets the smaller of the two, so a length never outgrows its buffer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub(crate) struct Link {
    pub call: u16,
    pub arg: u8,
    pub source: Source,
}

/// One call of a program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub(crate) struct Step {
    /// In the kernel's order for [`Op::number`]. Pointers are addresses in this process.
    pub args: [u64; 6],
    pub links: [Link; 3],
    /// The call to go on with after an error or a missing input; 0 for the next one.
    pub on_failure: u16,
    /// The same, after a result of zero.
    pub on_zero: u16,
    /// The same, after a result above zero.
    pub on_positive: u16,
    pub op: Op,
    pub flags: u8,
    pub link_count: u8,
}

impl Step {
    /// Runs even when a skip passes over it.
    pub(crate) const CLEAN_UP: u8 = 1;
    /// `EINTR` is its result, where other calls start again.
    pub(crate) const INTERRUPTIBLE: u8 = 2;
    /// Switched off: treated as a call with a missing input.
    pub(crate) const DISABLED: u8 = 4;

    pub(crate) fn new(op: Op) -> Self {
        Self {
            args: [0; 6],
            links: [Link::default(); 3],
            on_failure: 0,
            on_zero: 0,
            on_positive: 0,
            op,
            flags: if op.releases() { Self::CLEAN_UP } else { 0 },
            link_count: 0,
        }
    }

    #[inline]
    pub(crate) fn links(&self) -> &[Link] {
        &self.links[..usize::from(self.link_count)]
    }

    #[inline]
    pub(crate) fn has(&self, flag: u8) -> bool {
        self.flags & flag != 0
    }

    /// Where to go on after `result`; 0 for the next call.
    #[inline]
    pub(crate) fn target(&self, result: i64) -> usize {
        usize::from(match result {
            ..0 => self.on_failure,
            0 => self.on_zero,
            1.. => self.on_positive,
        })
    }

    /// The arguments with the links filled in, or `None` if an input is missing.
    #[inline(always)]
    pub(crate) fn resolve(&self, steps: &[Step], results: &[i64]) -> Option<[u64; 6]> {
        if self.has(Self::DISABLED) {
            return None;
        }
        // Apart from the rest, so that the arguments of most calls go straight to registers.
        if self.link_count == 0 { Some(self.args) } else { self.follow_links(steps, results) }
    }

    #[inline]
    fn follow_links(&self, steps: &[Step], results: &[i64]) -> Option<[u64; 6]> {
        let mut args = self.args;
        for link in self.links() {
            let source = usize::from(link.call);
            let result = u64::try_from(results[source]).ok()?;
            let value = match link.source {
                Source::Result => result,
                Source::Size => crate::Stat::written_by(&steps[source]).size(),
            };
            let arg = &mut args[usize::from(link.arg)];
            *arg = value.min(*arg);
        }
        Some(args)
    }
}
