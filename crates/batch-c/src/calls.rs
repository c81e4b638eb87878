//! The calls that a batch can hold, named after the system calls.

use std::ffi::c_int;
use std::io::SeekFrom;

use ktoll_batch::{
    AcceptFlags, Buffer, MAX_VECTORS, MapFlags, MessageFlags, OpenFlags, Problem, RenameFlags,
    StatFlags,
};

use crate::draft::call;
use crate::fault::{Checked, Fault};
use crate::refs::AnyCall::{Count, Data, Descriptor, Done, Listing, Mapped, Number, Status};
use crate::refs::Table;
use crate::{Batch, Ref, pointer};

/// A mapping is readable and private unless these flags say otherwise.
pub const KTOLL_MAP_READ: c_int = 0;
/// PROT_WRITE.
pub const KTOLL_MAP_WRITE: c_int = 1;
/// MAP_SHARED.
pub const KTOLL_MAP_SHARED: c_int = 2;
/// MAP_POPULATE.
pub const KTOLL_MAP_POPULATE: c_int = 4;

const _: () = assert!(KTOLL_MAP_READ == MapFlags::READ.bits());
const _: () = assert!(KTOLL_MAP_WRITE == MapFlags::WRITE.bits());
const _: () = assert!(KTOLL_MAP_SHARED == MapFlags::SHARED.bits());
const _: () = assert!(KTOLL_MAP_POPULATE == MapFlags::POPULATE.bits());

fn allowed<F>(flags: c_int, parse: fn(i32) -> Option<F>) -> Checked<F> {
    parse(flags)
        .ok_or_else(|| Fault::invalid(format!("a batch does not allow the flags {flags:#x}")))
}

/// # Safety
/// If the memory is mapped, it holds `count` handles.
unsafe fn vectors(refs: &Table, buffers: *const Ref, count: usize) -> Checked<Vec<Buffer>> {
    if count > MAX_VECTORS {
        return Err(Problem::TooManyVectors.into());
    }
    // SAFETY: the caller vouches for the array, which is read at once.
    let buffers = unsafe { pointer::array(buffers, count, "the array of buffers") }?;
    buffers.iter().map(|&buffer| refs.buffer(buffer)).collect()
}

/// openat(2), with its O_ flags. O_CLOEXEC is always added.
#[unsafe(no_mangle)]
pub extern "C" fn ktoll_open(batch: Option<&mut Batch>, path: Ref, flags: c_int, mode: u32) -> Ref {
    call(batch, "open", |draft, refs| {
        Ok(Descriptor(draft.open_with_mode(
            refs.location(path)?,
            allowed(flags, OpenFlags::from_bits)?,
            mode,
        )))
    })
}

/// close(2), of an open or an accept of this batch. No skip passes over it.
#[unsafe(no_mangle)]
pub extern "C" fn ktoll_close(batch: Option<&mut Batch>, opened: Ref) -> Ref {
    call(batch, "close", |draft, refs| Ok(Done(draft.close(refs.opened(opened)?))))
}

/// statx(2) of a path, with its AT_ flags. See ktoll_get_statx.
#[unsafe(no_mangle)]
pub extern "C" fn ktoll_statx(batch: Option<&mut Batch>, path: Ref, flags: c_int) -> Ref {
    call(batch, "statx", |draft, refs| {
        Ok(Status(draft.stat(refs.location(path)?, allowed(flags, StatFlags::from_bits)?)))
    })
}

/// statx(2) of a descriptor.
#[unsafe(no_mangle)]
pub extern "C" fn ktoll_fstatx(batch: Option<&mut Batch>, fd: Ref) -> Ref {
    call(batch, "statx", |draft, refs| Ok(Status(draft.stat_fd(refs.fd(fd)?))))
}

/// getdents64(2): the next entries of a directory, as many as fit. See ktoll_next_entry.
#[unsafe(no_mangle)]
pub extern "C" fn ktoll_getdents(batch: Option<&mut Batch>, fd: Ref, buffer: Ref) -> Ref {
    call(batch, "getdents", |draft, refs| {
        Ok(Listing(draft.read_dir(refs.fd(fd)?, refs.span(buffer)?)))
    })
}

/// unlinkat(2) of anything but a directory.
#[unsafe(no_mangle)]
pub extern "C" fn ktoll_unlink(batch: Option<&mut Batch>, path: Ref) -> Ref {
    call(batch, "unlink", |draft, refs| Ok(Done(draft.unlink(refs.location(path)?))))
}

/// unlinkat(2) of an empty directory.
#[unsafe(no_mangle)]
pub extern "C" fn ktoll_rmdir(batch: Option<&mut Batch>, path: Ref) -> Ref {
    call(batch, "unlink", |draft, refs| Ok(Done(draft.rmdir(refs.location(path)?))))
}

/// mkdirat(2).
#[unsafe(no_mangle)]
pub extern "C" fn ktoll_mkdir(batch: Option<&mut Batch>, path: Ref, mode: u32) -> Ref {
    call(batch, "mkdir", |draft, refs| Ok(Done(draft.mkdir(refs.location(path)?, mode))))
}

/// renameat2(2), with its RENAME_ flags.
#[unsafe(no_mangle)]
pub extern "C" fn ktoll_rename(batch: Option<&mut Batch>, from: Ref, to: Ref, flags: c_int) -> Ref {
    call(batch, "rename", |draft, refs| {
        let flags = allowed(flags, RenameFlags::from_bits)?;
        Ok(Done(draft.rename(refs.location(from)?, refs.location(to)?, flags)))
    })
}

/// read(2).
#[unsafe(no_mangle)]
pub extern "C" fn ktoll_read(batch: Option<&mut Batch>, fd: Ref, buffer: Ref) -> Ref {
    call(batch, "read", |draft, refs| Ok(Data(draft.read(refs.fd(fd)?, refs.span(buffer)?))))
}

/// write(2).
#[unsafe(no_mangle)]
pub extern "C" fn ktoll_write(batch: Option<&mut Batch>, fd: Ref, buffer: Ref) -> Ref {
    call(batch, "write", |draft, refs| Ok(Count(draft.write(refs.fd(fd)?, refs.span(buffer)?))))
}

/// pread(2).
#[unsafe(no_mangle)]
pub extern "C" fn ktoll_pread(batch: Option<&mut Batch>, fd: Ref, buffer: Ref, offset: Ref) -> Ref {
    call(batch, "pread", |draft, refs| {
        Ok(Data(draft.read_at(refs.fd(fd)?, refs.span(buffer)?, refs.amount(offset)?)))
    })
}

/// pwrite(2).
#[unsafe(no_mangle)]
pub extern "C" fn ktoll_pwrite(
    batch: Option<&mut Batch>,
    fd: Ref,
    buffer: Ref,
    offset: Ref,
) -> Ref {
    call(batch, "pwrite", |draft, refs| {
        Ok(Count(draft.write_at(refs.fd(fd)?, refs.span(buffer)?, refs.amount(offset)?)))
    })
}

/// readv(2). The array is copied.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ktoll_readv(
    batch: Option<&mut Batch>,
    fd: Ref,
    buffers: *const Ref,
    count: usize,
) -> Ref {
    call(batch, "readv", |draft, refs| {
        // SAFETY: the caller vouches for the array.
        let buffers = unsafe { vectors(refs, buffers, count) }?;
        Ok(Count(draft.read_vectored(refs.fd(fd)?, &buffers)))
    })
}

/// writev(2). The array is copied.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ktoll_writev(
    batch: Option<&mut Batch>,
    fd: Ref,
    buffers: *const Ref,
    count: usize,
) -> Ref {
    call(batch, "writev", |draft, refs| {
        // SAFETY: the caller vouches for the array.
        let buffers = unsafe { vectors(refs, buffers, count) }?;
        Ok(Count(draft.write_vectored(refs.fd(fd)?, &buffers)))
    })
}

/// preadv(2). The array is copied.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ktoll_preadv(
    batch: Option<&mut Batch>,
    fd: Ref,
    buffers: *const Ref,
    count: usize,
    offset: Ref,
) -> Ref {
    call(batch, "preadv", |draft, refs| {
        // SAFETY: the caller vouches for the array.
        let buffers = unsafe { vectors(refs, buffers, count) }?;
        Ok(Count(draft.read_vectored_at(refs.fd(fd)?, &buffers, refs.amount(offset)?)))
    })
}

/// pwritev(2). The array is copied.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ktoll_pwritev(
    batch: Option<&mut Batch>,
    fd: Ref,
    buffers: *const Ref,
    count: usize,
    offset: Ref,
) -> Ref {
    call(batch, "pwritev", |draft, refs| {
        // SAFETY: the caller vouches for the array.
        let buffers = unsafe { vectors(refs, buffers, count) }?;
        Ok(Count(draft.write_vectored_at(refs.fd(fd)?, &buffers, refs.amount(offset)?)))
    })
}

/// lseek(2), with SEEK_SET, SEEK_CUR or SEEK_END.
#[unsafe(no_mangle)]
pub extern "C" fn ktoll_seek(
    batch: Option<&mut Batch>,
    fd: Ref,
    offset: i64,
    whence: c_int,
) -> Ref {
    call(batch, "seek", |draft, refs| {
        let to = match whence {
            libc::SEEK_SET => SeekFrom::Start(offset as u64),
            libc::SEEK_CUR => SeekFrom::Current(offset),
            libc::SEEK_END => SeekFrom::End(offset),
            _ => return Err(Fault::invalid(format!("a batch does not allow whence {whence}"))),
        };
        Ok(Number(draft.seek(refs.fd(fd)?, to)))
    })
}

/// lseek(2) from the start, to an offset that need not be a constant.
#[unsafe(no_mangle)]
pub extern "C" fn ktoll_seek_to(batch: Option<&mut Batch>, fd: Ref, offset: Ref) -> Ref {
    call(batch, "seek", |draft, refs| Ok(Number(draft.seek_to(refs.fd(fd)?, refs.amount(offset)?))))
}

/// fsync(2).
#[unsafe(no_mangle)]
pub extern "C" fn ktoll_fsync(batch: Option<&mut Batch>, fd: Ref) -> Ref {
    call(batch, "fsync", |draft, refs| Ok(Done(draft.fsync(refs.fd(fd)?))))
}

/// fdatasync(2).
#[unsafe(no_mangle)]
pub extern "C" fn ktoll_fdatasync(batch: Option<&mut Batch>, fd: Ref) -> Ref {
    call(batch, "fdatasync", |draft, refs| Ok(Done(draft.fdatasync(refs.fd(fd)?))))
}

/// mmap(2) of a file, with KTOLL_MAP_ flags, at an address that the kernel picks.
#[unsafe(no_mangle)]
pub extern "C" fn ktoll_mmap(
    batch: Option<&mut Batch>,
    fd: Ref,
    len: Ref,
    offset: Ref,
    flags: c_int,
) -> Ref {
    call(batch, "mmap", |draft, refs| {
        let flags = allowed(flags, MapFlags::from_bits)?;
        Ok(Mapped(draft.mmap(refs.fd(fd)?, refs.amount(len)?, refs.amount(offset)?, flags)))
    })
}

/// mmap(2) of zeroed memory.
#[unsafe(no_mangle)]
pub extern "C" fn ktoll_mmap_anonymous(batch: Option<&mut Batch>, len: Ref, flags: c_int) -> Ref {
    call(batch, "mmap", |draft, refs| {
        Ok(Mapped(draft.mmap_anonymous(refs.amount(len)?, allowed(flags, MapFlags::from_bits)?)))
    })
}

/// munmap(2), of all that an mmap of this batch mapped. No skip passes over it.
#[unsafe(no_mangle)]
pub extern "C" fn ktoll_munmap(batch: Option<&mut Batch>, mapped: Ref) -> Ref {
    call(batch, "munmap", |draft, refs| Ok(Done(draft.munmap(refs.mapped(mapped)?))))
}

/// send(2), with its MSG_ flags. It never raises SIGPIPE.
#[unsafe(no_mangle)]
pub extern "C" fn ktoll_send(batch: Option<&mut Batch>, fd: Ref, buffer: Ref, flags: c_int) -> Ref {
    call(batch, "send", |draft, refs| {
        let flags = allowed(flags, MessageFlags::from_bits)?;
        Ok(Count(draft.send(refs.fd(fd)?, refs.span(buffer)?, flags)))
    })
}

/// recv(2), with its MSG_ flags.
#[unsafe(no_mangle)]
pub extern "C" fn ktoll_recv(batch: Option<&mut Batch>, fd: Ref, buffer: Ref, flags: c_int) -> Ref {
    call(batch, "recv", |draft, refs| {
        let flags = allowed(flags, MessageFlags::from_bits)?;
        Ok(Data(draft.recv(refs.fd(fd)?, refs.span(buffer)?, flags)))
    })
}

/// accept4(2), with its SOCK_ flags. SOCK_CLOEXEC is always added.
#[unsafe(no_mangle)]
pub extern "C" fn ktoll_accept(batch: Option<&mut Batch>, fd: Ref, flags: c_int) -> Ref {
    call(batch, "accept", |draft, refs| {
        Ok(Descriptor(draft.accept(refs.fd(fd)?, allowed(flags, AcceptFlags::from_bits)?)))
    })
}

/// getpid(2).
#[unsafe(no_mangle)]
pub extern "C" fn ktoll_getpid(batch: Option<&mut Batch>) -> Ref {
    call(batch, "getpid", |draft, _| Ok(Number(draft.getpid())))
}

/// getppid(2).
#[unsafe(no_mangle)]
pub extern "C" fn ktoll_getppid(batch: Option<&mut Batch>) -> Ref {
    call(batch, "getppid", |draft, _| Ok(Number(draft.getppid())))
}

/// gettid(2).
#[unsafe(no_mangle)]
pub extern "C" fn ktoll_gettid(batch: Option<&mut Batch>) -> Ref {
    call(batch, "gettid", |draft, _| Ok(Number(draft.gettid())))
}

/// getuid(2).
#[unsafe(no_mangle)]
pub extern "C" fn ktoll_getuid(batch: Option<&mut Batch>) -> Ref {
    call(batch, "getuid", |draft, _| Ok(Number(draft.getuid())))
}

/// geteuid(2).
#[unsafe(no_mangle)]
pub extern "C" fn ktoll_geteuid(batch: Option<&mut Batch>) -> Ref {
    call(batch, "geteuid", |draft, _| Ok(Number(draft.geteuid())))
}

/// getgid(2).
#[unsafe(no_mangle)]
pub extern "C" fn ktoll_getgid(batch: Option<&mut Batch>) -> Ref {
    call(batch, "getgid", |draft, _| Ok(Number(draft.getgid())))
}

/// getegid(2).
#[unsafe(no_mangle)]
pub extern "C" fn ktoll_getegid(batch: Option<&mut Batch>) -> Ref {
    call(batch, "getegid", |draft, _| Ok(Number(draft.getegid())))
}
