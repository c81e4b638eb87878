//! The calls that a batch can hold.

use std::io::SeekFrom;

use super::Builder;
use super::operands::Arg::{self, Bytes, One, Vectors};
use super::operands::Flow::{Drain, Fill};
use crate::handle::Operand;
use crate::kind::{Count, Data, Descriptor, Done, Listing, Mapped, Number, Status};
use crate::program::{Op, Source};
use crate::stat::BASIC_FIELDS;
use crate::{
    AcceptFlags, Amount, Buffer, Call, Fd, Location, MapFlags, MessageFlags, OpenFlags,
    RenameFlags, Span, StatFlags,
};

fn int(value: i32) -> Arg<'static> {
    One(Operand::int(value))
}

fn on(fd: impl Into<Fd>) -> Arg<'static> {
    One(fd.into().0)
}

fn amount(amount: impl Into<Amount>) -> Arg<'static> {
    One(amount.into().0)
}

fn locate(location: impl Into<Location>) -> [Arg<'static>; 2] {
    let Location { directory, path } = location.into();
    [One(directory), One(Operand::Path(path))]
}

/// Files and directories.
impl Builder<'_> {
    /// openat(2). A new file gets mode 0o666, less the umask.
    pub fn open(&mut self, path: impl Into<Location>, flags: OpenFlags) -> Call<Descriptor> {
        self.open_with_mode(path, flags, 0o666)
    }

    /// openat(2), with the mode of a new file.
    pub fn open_with_mode(
        &mut self,
        path: impl Into<Location>,
        flags: OpenFlags,
        mode: u32,
    ) -> Call<Descriptor> {
        let [directory, path] = locate(path);
        let flags = int(flags.bits() | libc::O_CLOEXEC);
        self.push(Op::Open, &[directory, path, flags, amount(u64::from(mode))])
    }

    /// close(2), of a descriptor that this batch opened. No skip passes over it.
    pub fn close(&mut self, fd: Call<Descriptor>) -> Call<Done> {
        self.push(Op::Close, &[on(fd)])
    }

    /// statx(2) of a path.
    pub fn stat(&mut self, path: impl Into<Location>, flags: StatFlags) -> Call<Status> {
        let [directory, path] = locate(path);
        self.push(Op::Statx, &[directory, path, int(flags.bits()), int(BASIC_FIELDS), Arg::Status])
    }

    /// statx(2) of a descriptor.
    pub fn stat_fd(&mut self, fd: impl Into<Fd>) -> Call<Status> {
        let flags = int(libc::AT_EMPTY_PATH);
        self.push(Op::Statx, &[on(fd), Arg::NoPath, flags, int(BASIC_FIELDS), Arg::Status])
    }

    /// getdents64(2): the next entries of a directory, as many as fit.
    pub fn read_dir(&mut self, fd: impl Into<Fd>, into: impl Into<Span>) -> Call<Listing> {
        self.push(Op::Getdents, &[on(fd), Bytes(into.into(), Fill)])
    }

    /// unlinkat(2) of anything but a directory.
    pub fn unlink(&mut self, path: impl Into<Location>) -> Call<Done> {
        self.push(Op::Unlink, &locate(path))
    }

    /// unlinkat(2) of an empty directory.
    pub fn rmdir(&mut self, path: impl Into<Location>) -> Call<Done> {
        let [directory, path] = locate(path);
        self.push(Op::Unlink, &[directory, path, int(libc::AT_REMOVEDIR)])
    }

    /// mkdirat(2).
    pub fn mkdir(&mut self, path: impl Into<Location>, mode: u32) -> Call<Done> {
        let [directory, path] = locate(path);
        self.push(Op::Mkdir, &[directory, path, amount(u64::from(mode))])
    }

    /// renameat2(2).
    pub fn rename(
        &mut self,
        from: impl Into<Location>,
        to: impl Into<Location>,
        flags: RenameFlags,
    ) -> Call<Done> {
        let ([from_directory, from], [to_directory, to]) = (locate(from), locate(to));
        self.push(Op::Rename, &[from_directory, from, to_directory, to, int(flags.bits())])
    }
}

/// Reading and writing. Counts may be short, as those of the plain calls may.
impl Builder<'_> {
    /// read(2).
    pub fn read(&mut self, fd: impl Into<Fd>, into: impl Into<Span>) -> Call<Data> {
        self.push(Op::Read, &[on(fd), Bytes(into.into(), Fill)])
    }

    /// write(2).
    pub fn write(&mut self, fd: impl Into<Fd>, from: impl Into<Span>) -> Call<Count> {
        self.push(Op::Write, &[on(fd), Bytes(from.into(), Drain)])
    }

    /// pread(2).
    pub fn read_at(
        &mut self,
        fd: impl Into<Fd>,
        into: impl Into<Span>,
        offset: impl Into<Amount>,
    ) -> Call<Data> {
        self.push(Op::Pread, &[on(fd), Bytes(into.into(), Fill), amount(offset)])
    }

    /// pwrite(2).
    pub fn write_at(
        &mut self,
        fd: impl Into<Fd>,
        from: impl Into<Span>,
        offset: impl Into<Amount>,
    ) -> Call<Count> {
        self.push(Op::Pwrite, &[on(fd), Bytes(from.into(), Drain), amount(offset)])
    }

    /// readv(2).
    pub fn read_vectored(&mut self, fd: impl Into<Fd>, into: &[Buffer]) -> Call<Count> {
        self.push(Op::Readv, &[on(fd), Vectors(into, Fill)])
    }

    /// writev(2).
    pub fn write_vectored(&mut self, fd: impl Into<Fd>, from: &[Buffer]) -> Call<Count> {
        self.push(Op::Writev, &[on(fd), Vectors(from, Drain)])
    }

    /// preadv(2).
    pub fn read_vectored_at(
        &mut self,
        fd: impl Into<Fd>,
        into: &[Buffer],
        offset: impl Into<Amount>,
    ) -> Call<Count> {
        self.push(Op::Preadv, &[on(fd), Vectors(into, Fill), amount(offset)])
    }

    /// pwritev(2).
    pub fn write_vectored_at(
        &mut self,
        fd: impl Into<Fd>,
        from: &[Buffer],
        offset: impl Into<Amount>,
    ) -> Call<Count> {
        self.push(Op::Pwritev, &[on(fd), Vectors(from, Drain), amount(offset)])
    }

    /// lseek(2). Yields the new offset.
    pub fn seek(&mut self, fd: impl Into<Fd>, to: SeekFrom) -> Call<Number> {
        let (offset, whence) = match to {
            SeekFrom::Start(offset) => (offset, libc::SEEK_SET),
            SeekFrom::Current(offset) => (offset as u64, libc::SEEK_CUR),
            SeekFrom::End(offset) => (offset as u64, libc::SEEK_END),
        };
        self.push(Op::Seek, &[on(fd), amount(offset), int(whence)])
    }

    /// lseek(2) from the start, to an offset that need not be a constant.
    pub fn seek_to(&mut self, fd: impl Into<Fd>, offset: impl Into<Amount>) -> Call<Number> {
        self.push(Op::Seek, &[on(fd), amount(offset), int(libc::SEEK_SET)])
    }

    /// fsync(2).
    pub fn fsync(&mut self, fd: impl Into<Fd>) -> Call<Done> {
        self.push(Op::Fsync, &[on(fd)])
    }

    /// fdatasync(2).
    pub fn fdatasync(&mut self, fd: impl Into<Fd>) -> Call<Done> {
        self.push(Op::Fdatasync, &[on(fd)])
    }
}

/// Mappings.
impl Builder<'_> {
    /// mmap(2) of a file, at an address that the kernel picks.
    pub fn mmap(
        &mut self,
        fd: impl Into<Fd>,
        len: impl Into<Amount>,
        offset: impl Into<Amount>,
        flags: MapFlags,
    ) -> Call<Mapped> {
        self.map(len.into(), flags.split(), on(fd), amount(offset))
    }

    /// mmap(2) of zeroed memory.
    pub fn mmap_anonymous(&mut self, len: impl Into<Amount>, flags: MapFlags) -> Call<Mapped> {
        let (protection, flags) = flags.split();
        self.map(len.into(), (protection, flags | libc::MAP_ANONYMOUS), int(-1), int(0))
    }

    fn map(
        &mut self,
        len: Amount,
        (protection, flags): (i32, i32),
        fd: Arg,
        offset: Arg,
    ) -> Call<Mapped> {
        let call =
            self.push(Op::Mmap, &[int(0), amount(len), int(protection), int(flags), fd, offset]);
        self.map_lengths.push((call.index(), len.0));
        call
    }

    /// munmap(2), of all that an mmap of this batch mapped. No skip passes over it.
    pub fn munmap(&mut self, mapping: Call<Mapped>) -> Call<Done> {
        let address = One(Operand::Link(mapping.0, Source::Result));
        self.push(Op::Munmap, &[address, Arg::LengthOf(mapping.0)])
    }
}

/// Sockets.
impl Builder<'_> {
    /// send(2). It never raises `SIGPIPE`.
    pub fn send(
        &mut self,
        fd: impl Into<Fd>,
        from: impl Into<Span>,
        flags: MessageFlags,
    ) -> Call<Count> {
        let flags = int(flags.bits() | libc::MSG_NOSIGNAL);
        self.push(Op::Send, &[on(fd), Bytes(from.into(), Drain), flags])
    }

    /// recv(2).
    pub fn recv(
        &mut self,
        fd: impl Into<Fd>,
        into: impl Into<Span>,
        flags: MessageFlags,
    ) -> Call<Data> {
        self.push(Op::Recv, &[on(fd), Bytes(into.into(), Fill), int(flags.bits())])
    }

    /// accept4(2).
    pub fn accept(&mut self, fd: impl Into<Fd>, flags: AcceptFlags) -> Call<Descriptor> {
        self.push(Op::Accept, &[on(fd), int(0), int(0), int(flags.bits() | libc::SOCK_CLOEXEC)])
    }
}

macro_rules! identity_calls {
    ($($name:ident $op:ident),*) => {
        /// Identity.
        impl Builder<'_> {$(
            #[doc = concat!(stringify!($name), "(2).")]
            pub fn $name(&mut self) -> Call<Number> {
                self.push(Op::$op, &[])
            }
        )*}
    };
}

identity_calls!(
    getpid Getpid, getppid Getppid, gettid Gettid,
    getuid Getuid, geteuid Geteuid, getgid Getgid, getegid Getegid
);
