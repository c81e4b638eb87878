//! What a library without `std` must bring. Its own string functions keep the shim from running
//! code of the program, which could make a system call halfway through a change to a buffer.

use core::arch::{asm, global_asm};

#[used]
#[unsafe(link_section = ".init_array")]
static START: extern "C" fn() = super::start;

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    // SAFETY: it only raises SIGILL. The keeper then writes out what was accepted.
    unsafe { asm!("ud2", options(noreturn)) }
}

global_asm!(
    ".globl memcpy, memset, memcmp, bcmp, strlen",
    ".hidden memcpy, memset, memcmp, bcmp, strlen",
    // A string instruction takes longer to start than a few bytes take to copy.
    "memcpy: mov rax, rdi; cmp rdx, 64; jae 4f",
    "2: cmp rdx, 8; jb 3f; sub rdx, 8; mov rcx, [rsi+rdx]; mov [rdi+rdx], rcx; jmp 2b",
    "3: sub rdx, 1; jb 5f; mov cl, [rsi+rdx]; mov [rdi+rdx], cl; jmp 3b",
    "4: mov rcx, rdx; rep movsb",
    "5: ret",
    "memset: mov r8, rdi; mov eax, esi; mov rcx, rdx; rep stosb; mov rax, r8; ret",
    "memcmp: bcmp: xor eax, eax; xor ecx, ecx",
    "2: cmp rcx, rdx; je 3f; movzx eax, byte ptr [rdi+rcx]; movzx r8d, byte ptr [rsi+rcx]",
    "inc rcx; sub eax, r8d; jz 2b",
    "3: ret",
    "strlen: mov rax, -1",
    "2: inc rax; cmp byte ptr [rdi+rax], 0; jne 2b; ret",
);
