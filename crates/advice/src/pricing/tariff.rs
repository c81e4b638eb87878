//! Which measured case stands for which use of which call.

use ktoll_record::{FileKind, Use, variant};

use self::Source::{Case, Clock, HalfHandOff, Transfer};
use super::sizes;

pub const NULL_CALL: &str = "syscall.getuid";
pub const HAND_OFF: &str = "switch.futex:thread,same-cpu";
pub const CLOCK: &str = "call.clock-gettime";

const READ: &str = "call.read";
const WRITE: &str = "call.write";

/// Where in a price list a price is found.
#[derive(Clone, Copy)]
pub enum Source {
    Case(&'static str),
    Clock(&'static str),
    Transfer { case: &'static str, on: &'static str },
    HalfHandOff,
}

impl Source {
    pub fn globs(self, bytes: Option<f64>) -> Vec<String> {
        match self {
            Case(case) => vec![case.to_owned()],
            Clock(clock) => vec![format!("{CLOCK}:{clock}")],
            HalfHandOff => vec![HAND_OFF.to_owned()],
            Transfer { case, on } => {
                let sizes = sizes::to_measure(on, bytes).iter();
                sizes.map(|size| format!("{case}:{on},{size}")).collect()
            }
        }
    }
}

/// The case that measures a use, if any does, and its kin, the nearest first.
#[derive(Default)]
pub struct Tariff {
    pub own: Option<Source>,
    kin: Vec<Source>,
}

impl Tariff {
    pub fn of(usage: &Use) -> Self {
        let name = usage.name.as_str();
        match usage.errno.as_deref() {
            Some("EBADF") => own("syscall.close-bad-fd", &[]),
            Some("ENOSYS") => own("syscall.nonexistent", &[]),
            _ => on_paths(name, usage)
                .or_else(|| transfers(name, usage))
                .or_else(|| others(name, usage))
                .unwrap_or_default(),
        }
    }

    pub fn sources(self) -> impl Iterator<Item = Source> {
        self.own.into_iter().chain(self.kin)
    }
}

fn own(case: &'static str, kin: &[&'static str]) -> Tariff {
    Tariff { own: Some(Case(case)), ..like(kin) }
}

fn like(kin: &[&'static str]) -> Tariff {
    Tariff { own: None, kin: kin.iter().copied().map(Case).collect() }
}

fn on_paths(name: &str, usage: &Use) -> Option<Tariff> {
    let missing = matches!(usage.errno.as_deref(), Some("ENOENT" | "ENOTDIR"));
    let follows_link =
        usage.variant.as_deref() == Some(variant::LINK) && !name.starts_with("lstat");
    let (stat, open) = match missing {
        true => ("call.stat-missing", "call.open-missing"),
        false if follows_link => ("call.stat-link", "call.open"),
        false => ("call.stat", "call.open"),
    };
    let on_descriptor = !missing
        && !matches!(usage.kind, None | Some(FileKind::Path | FileKind::Many | FileKind::Other));
    Some(match name {
        "fstat" | "fstat64" => own("call.fstat", &[]),
        // With an empty path these are fstat, which is how some C libraries make it.
        "newfstatat" | "fstatat" | "fstatat64" | "statx" if on_descriptor => own("call.fstat", &[]),
        "stat" | "stat64" | "lstat" | "lstat64" | "newfstatat" | "fstatat" | "fstatat64"
        | "statx" | "access" | "faccessat" | "faccessat2" => own(stat, &["call.stat", open]),
        "open" | "openat" | "openat2" => own(open, &[stat, "call.stat"]),
        "readlink" | "readlinkat" | "statfs" | "statfs64" | "chdir" | "getxattr" | "lgetxattr"
        | "listxattr" | "llistxattr" => like(&[stat, "call.stat"]),
        "creat" | "unlink" | "unlinkat" | "mkdir" | "mkdirat" | "rename" | "renameat"
        | "renameat2" | "execve" => like(&[open, stat]),
        _ => return None,
    })
}

fn transfers(name: &str, usage: &Use) -> Option<Tariff> {
    let (case, is_own) = match name {
        "read" | "pread64" | "readv" | "preadv" | "preadv2" => (READ, true),
        "recv" | "recvfrom" | "recvmsg" => (READ, true),
        "write" | "pwrite64" | "writev" | "pwritev" | "pwritev2" => (WRITE, true),
        "send" | "sendto" | "sendmsg" => (WRITE, true),
        "recvmmsg" | "recvmmsg_time64" => (READ, false),
        "sendmmsg" | "sendfile" | "sendfile64" | "splice" | "copy_file_range" => (WRITE, false),
        _ => return None,
    };
    match usage.errno.as_deref() {
        None => {}
        Some("EAGAIN") if case == READ => return Some(own("call.read-empty", &[])),
        // It moved nothing.
        Some(_) => return Some(like(&["call.read-empty"])),
    }
    let needs_socket =
        name.starts_with("recv") || (name.starts_with("send") && !name.starts_with("sendfile"));
    let (media, is_known): (&[&str], bool) = match usage.kind {
        Some(FileKind::Pipe) => (&["pipe", "unix", "file"], true),
        Some(FileKind::Socket) => (&["unix", "pipe", "file"], true),
        Some(FileKind::Tcp) => (&["tcp", "udp", "unix", "file"], true),
        Some(FileKind::Udp) => (&["udp", "tcp", "unix", "file"], true),
        Some(FileKind::Device) => (&["device"], true),
        _ if needs_socket => (&["tcp", "udp", "unix", "file"], false),
        // An eventfd or the like does about as little as a pipe.
        Some(FileKind::Other) => (&["pipe", "device"], false),
        _ => (&["file", "pipe", "device"], true),
    };
    let mut sources = media.iter().map(|on| Transfer { case, on });
    let own = if is_own && is_known { sources.next() } else { None };
    Some(Tariff { own, kin: sources.collect() })
}

fn others(name: &str, usage: &Use) -> Option<Tariff> {
    let variant = usage.variant.as_deref();
    let poll = |case, kin| match variant {
        Some(variant::EMPTY_POLL) => own(case, &[kin]),
        _ => like(&[case, kin]),
    };
    Some(match name {
        "getuid" | "geteuid" | "getgid" | "getegid" | "getuid32" | "geteuid32" | "getgid32"
        | "getegid32" => own(NULL_CALL, &[]),
        "getpid" | "getppid" => own("syscall.getpid", &[]),
        "gettid" => own("syscall.gettid", &[]),
        "sched_yield" => own("syscall.sched-yield", &[]),
        "close" => own("call.close", &["syscall.close-bad-fd"]),
        "lseek" | "_llseek" => own("call.lseek", &["call.fcntl"]),
        "getdents" | "getdents64" => own("call.getdents", &[]),
        "fcntl" | "fcntl64" => own("call.fcntl", &["call.lseek"]),
        "ioctl" | "dup" | "dup2" | "dup3" => like(&["call.fcntl"]),
        "rt_sigprocmask" | "sigprocmask" => own("call.sigprocmask", &[]),
        "rt_sigaction" | "sigaction" | "sigaltstack" => like(&["call.sigprocmask"]),
        "clock_gettime" | "clock_gettime64" | "gettimeofday" | "time" => clock(variant),
        "getrusage" | "times" => Tariff { own: None, kin: vec![Clock("process-cpu")] },
        "epoll_wait" | "epoll_pwait" | "epoll_pwait2" => poll("call.epoll-wait", "call.poll"),
        "poll" | "ppoll" | "ppoll_time64" | "select" | "_newselect" | "pselect6"
        | "pselect6_time64" => poll("call.poll", "call.epoll-wait"),
        "futex" | "futex_time64" | "futex_wait" | "futex_wake" | "futex_waitv"
        | "futex_requeue" => match usage.errno.as_deref() {
            Some("EAGAIN") => own("call.futex-wait", &["call.futex-wake"]),
            _ => Tariff { own: Some(HalfHandOff), ..like(&["call.futex-wake"]) },
        },
        "mmap" | "mmap2" if variant == Some(variant::ANONYMOUS) => own("call.mmap", &[]),
        "mmap" | "mmap2" | "brk" | "mremap" => like(&["call.mmap"]),
        "munmap" => own("call.munmap", &["call.mmap"]),
        "mprotect" | "pkey_mprotect" => own("call.mprotect", &["call.mmap"]),
        "madvise" => like(&["call.mprotect"]),
        _ => return None,
    })
}

fn clock(variant: Option<&str>) -> Tariff {
    let cpu_time = |own, other| Tariff {
        own: Some(Clock(own)),
        kin: vec![Case("clock.process-cpu"), Clock(other), Clock("monotonic")],
    };
    match variant {
        Some("CLOCK_PROCESS_CPUTIME_ID") => cpu_time("process-cpu", "thread-cpu"),
        Some("CLOCK_THREAD_CPUTIME_ID" | "cpu-clock") => cpu_time("thread-cpu", "process-cpu"),
        _ => Tariff { own: Some(Clock("monotonic")), kin: Vec::new() },
    }
}
