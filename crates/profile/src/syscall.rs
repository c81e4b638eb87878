//! The names and shapes of system calls.

use std::borrow::Cow;

use ktoll_probe::{Abi, Operand, Role, Shape, Variant};
use syscalls::{Errno, Sysno};

use crate::arch::CompatCall;

/// A call's name, as strace gives it.
pub fn name(abi: Abi, number: u32) -> Cow<'static, str> {
    let known = match abi {
        Abi::Native => Sysno::new(number as usize).map(|call| call.name()),
        Abi::Compat => CompatCall::new(number as usize).map(|call| call.name()),
    };
    match known {
        // The generic table, which aarch64 uses, has another name for it.
        Some("fstatat") => "newfstatat".into(),
        Some(name) => name.into(),
        None => format!("syscall_{number:#x}").into(),
    }
}

/// An error's name, such as `ENOENT`.
pub fn errno_name(errno: u16) -> Cow<'static, str> {
    Errno::new(errno.into()).name().map_or_else(|| format!("errno {errno}").into(), Cow::from)
}

/// How to read a call's arguments.
pub fn shape(abi: Abi, number: u32) -> Shape {
    let name = name(abi, number);
    if abi == Abi::Compat && matches!(&*name, "mmap" | "select") {
        // These old forms take the address of their arguments.
        return Shape::default();
    }
    // Other 32-bit calls differ from their namesakes only in widths.
    let widths = ["_time64", "_64", "64", "32"];
    let name = widths.iter().fold(&*name, |name, width| name.trim_end_matches(width));
    let (role, timeout_argument) = role(name);
    Shape { operand: operand(name, role), role, timeout_argument, batchable: batchable(name) }
}

/// The variant of a call that has only one, so that no tracer need tell it.
pub fn only_variant(name: &str) -> Option<Variant> {
    match name {
        "futex_wait" | "futex_waitv" => Some(Variant::WAIT),
        "futex_wake" | "futex_requeue" => Some(Variant::WAKE),
        _ => None,
    }
}

fn role(name: &str) -> (Role, u8) {
    let role = match name {
        "poll" => return (Role::PollMillis, 2),
        "epoll_wait" | "epoll_pwait" => return (Role::PollMillis, 3),
        "ppoll" => return (Role::PollPointer, 2),
        "epoll_pwait2" => return (Role::PollPointer, 3),
        "select" | "_newselect" | "pselect6" => return (Role::PollPointer, 4),
        "read" | "pread" | "recv" | "recvfrom" => Role::Read,
        "write" | "pwrite" | "send" | "sendto" => Role::Write,
        "readv" | "preadv" | "preadv2" | "recvmsg" => Role::ReadVector,
        "writev" | "pwritev" | "pwritev2" | "sendmsg" => Role::WriteVector,
        "sendfile" | "splice" | "tee" | "copy_file_range" | "getdents" | "getrandom" => Role::Move,
        "futex" => Role::Futex,
        "clock_gettime" | "clock_getres" => Role::Clock,
        "mmap" | "mmap2" => Role::Map,
        "close" | "close_range" | "dup2" | "dup3" => Role::Close,
        "execve" | "execveat" => Role::Exec,
        _ => Role::Plain,
    };
    (role, 0)
}

fn operand(name: &str, role: Role) -> Operand {
    match name {
        "getrandom" => Operand::None,
        "open" | "creat" | "stat" | "lstat" | "access" | "readlink" | "unlink" | "rename"
        | "mkdir" | "rmdir" | "chdir" | "chmod" | "chown" | "lchown" | "truncate" | "statfs"
        | "getxattr" | "lgetxattr" | "listxattr" | "llistxattr" | "execve" => Operand::Path,
        "openat" | "openat2" | "newfstatat" | "fstatat" | "statx" | "faccessat" | "faccessat2"
        | "readlinkat" | "unlinkat" | "renameat" | "renameat2" | "mkdirat" | "fchmodat"
        | "fchownat" | "utimensat" | "execveat" => Operand::PathAt,
        "close" | "lseek" | "_llseek" | "fstat" | "fstatfs" | "fsync" | "fdatasync" | "syncfs"
        | "sync_file_range" | "ftruncate" | "fallocate" | "fadvise" | "fcntl" | "flock"
        | "ioctl" | "fchmod" | "fchown" | "accept" | "accept4" | "connect" | "shutdown"
        | "getsockopt" | "setsockopt" | "sendmmsg" | "recvmmsg" => Operand::Descriptor,
        _ if moves_bytes(role) => Operand::Descriptor,
        _ => Operand::None,
    }
}

/// Whether a result of 0 or more is a number of bytes.
pub fn moves_bytes(role: Role) -> bool {
    matches!(role, Role::Read | Role::Write | Role::ReadVector | Role::WriteVector | Role::Move)
}

fn batchable(name: &str) -> bool {
    const BATCHABLE: &str = "open openat close read write pread pwrite readv writev preadv pwritev \
        lseek _llseek stat lstat fstat newfstatat fstatat statx getdents fsync fdatasync unlink \
        unlinkat rename renameat renameat2 mkdir mkdirat send sendto recv recvfrom accept accept4";
    BATCHABLE.split(' ').any(|known| known == name)
}

#[cfg(all(test, target_arch = "x86_64"))]
mod tests {
    use super::*;

    #[test]
    fn calls_of_32_bits_are_read_as_the_kernel_reads_them() {
        for (call, operand, role) in [
            (CompatCall::mmap, Operand::None, Role::Plain),
            (CompatCall::mmap2, Operand::None, Role::Map),
            (CompatCall::select, Operand::None, Role::Plain),
            (CompatCall::_newselect, Operand::None, Role::PollPointer),
            (CompatCall::futex_time64, Operand::None, Role::Futex),
            (CompatCall::fadvise64_64, Operand::Descriptor, Role::Plain),
            (CompatCall::pread64, Operand::Descriptor, Role::Read),
            (CompatCall::chown32, Operand::Path, Role::Plain),
        ] {
            let shape = shape(Abi::Compat, call.id() as u32);
            assert_eq!((shape.operand, shape.role), (operand, role), "{call}");
        }
    }
}
