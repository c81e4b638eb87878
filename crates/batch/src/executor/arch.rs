//! The system call instruction.
//!
//! It is inlined, and not called through the C library: mitigations empty the processor's stack
//! of return addresses in the kernel, so each function left after a call costs a misprediction.
#![allow(unsafe_code)]

use std::arch::asm;

/// Makes a system call. Returns its value, or the negated errno.
///
/// # Safety
/// The arguments must be sound for that call.
#[inline(always)]
pub(super) unsafe fn syscall(number: libc::c_long, [a, b, c, d, e, f]: [u64; 6]) -> i64 {
    let result;
    // SAFETY: the caller vouches for the arguments. The registers are those of syscall(2), and the
    // instruction itself overwrites rcx and r11.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        asm!(
            "syscall",
            inlateout("rax") number => result,
            in("rdi") a, in("rsi") b, in("rdx") c, in("r10") d, in("r8") e, in("r9") f,
            lateout("rcx") _, lateout("r11") _,
            options(nostack),
        );
    }
    // SAFETY: the caller vouches for the arguments. The registers are those of syscall(2).
    #[cfg(target_arch = "aarch64")]
    unsafe {
        asm!(
            "svc 0",
            in("x8") number,
            inlateout("x0") a => result,
            in("x1") b, in("x2") c, in("x3") d, in("x4") e, in("x5") f,
            options(nostack),
        );
    }
    result
}
