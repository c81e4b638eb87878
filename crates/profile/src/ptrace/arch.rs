//! Where registers are, in what `PTRACE_GETREGSET` returns.

use ktoll_probe::Abi;
use ktoll_stacks::Registers;

use super::{Tid, sys};

/// The instruction, stack and frame pointers and the link register, native and 32-bit.
#[cfg(target_arch = "x86_64")]
const PLACES: [[usize; 4]; 2] = [[16, 19, 4, 16], [12, 15, 5, 12]];
#[cfg(target_arch = "aarch64")]
const PLACES: [[usize; 4]; 2] = [[32, 31, 29, 30], [15, 13, 11, 14]];

pub fn stack_registers(tid: Tid) -> Option<Registers> {
    let (abi, words) = sys::registers(tid)?;
    let [ip, sp, fp, lr] = PLACES[usize::from(abi == Abi::Compat)].map(|place| words[place]);
    Some(Registers { ip, sp, fp, lr })
}

/// Most calls restart by themselves after attaching has interrupted them. This restarts the waits
/// that would fail with `EINTR` instead, unless a signal's handler runs first.
#[cfg(target_arch = "x86_64")]
pub fn restart_interrupted_wait(tid: Tid) {
    const RESULT: usize = libc::RAX as usize;
    const NUMBER: usize = libc::ORIG_RAX as usize;
    const ERESTARTNOHAND: i64 = 514;
    // These have done nothing when they fail so. Calls on a socket do if it has a timeout.
    const WAITS: &[i64] = &[
        libc::SYS_accept,
        libc::SYS_accept4,
        libc::SYS_read,
        libc::SYS_readv,
        libc::SYS_recvfrom,
        libc::SYS_recvmsg,
        libc::SYS_recvmmsg,
        libc::SYS_write,
        libc::SYS_writev,
        libc::SYS_sendto,
        libc::SYS_sendmsg,
        libc::SYS_sendmmsg,
        libc::SYS_io_getevents,
        libc::SYS_io_uring_enter,
        libc::SYS_epoll_wait,
        libc::SYS_epoll_pwait,
        libc::SYS_epoll_pwait2,
        libc::SYS_rt_sigtimedwait,
        libc::SYS_semop,
        libc::SYS_semtimedop,
    ];
    if let Some((Abi::Native, words)) = sys::registers(tid)
        && words[RESULT].cast_signed() == -i64::from(libc::EINTR)
        && WAITS.contains(&words[NUMBER].cast_signed())
    {
        sys::set_register(tid, RESULT, -ERESTARTNOHAND);
    }
}

/// The result has overwritten the first argument, so the call cannot be made again.
#[cfg(target_arch = "aarch64")]
pub fn restart_interrupted_wait(_: Tid) {}
