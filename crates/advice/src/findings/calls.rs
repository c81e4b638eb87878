//! Families of system calls that do the same job, 32-bit names included.

pub type Family = &'static [&'static str];

#[rustfmt::skip]
pub const READS: Family = &[
    "read", "pread64", "readv", "preadv", "preadv2", "recv", "recvfrom", "recvmsg",
];
#[rustfmt::skip]
pub const WRITES: Family = &[
    "write", "pwrite64", "writev", "pwritev", "pwritev2", "send", "sendto", "sendmsg",
];
/// Calls that already move data in bulk.
#[rustfmt::skip]
pub const BULK: Family = &[
    "sendfile", "sendfile64", "splice", "tee", "vmsplice", "copy_file_range", "sendmmsg",
    "recvmmsg", "recvmmsg_time64", "io_uring_enter", "io_submit",
];
pub const OPENS: Family = &["open", "openat", "openat2", "creat"];
/// Calls that ask about a path without opening it.
#[rustfmt::skip]
pub const STATS: Family = &[
    "stat", "stat64", "lstat", "lstat64", "newfstatat", "fstatat64", "statx", "access",
    "faccessat", "faccessat2", "readlink", "readlinkat", "statfs", "statfs64",
];
pub const EXECS: Family = &["execve", "execveat"];
pub const FUTEXES: Family =
    &["futex", "futex_time64", "futex_wait", "futex_wake", "futex_waitv", "futex_requeue"];
pub const FORKS: Family = &["fork", "vfork", "clone", "clone3"];
#[rustfmt::skip]
pub const POLLS: Family = &[
    "poll", "ppoll", "ppoll_time64", "select", "_newselect", "pselect6", "pselect6_time64",
    "epoll_wait", "epoll_pwait", "epoll_pwait2",
];
