// Calls through code that it generates.
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static long callback(void) {
    char byte;
    return read(0, &byte, 1) + 1;
}

int main(void) {
#ifdef __aarch64__
    // stp x29, x30, [sp, -16]!; mov x29, sp; blr x0; ldp x29, x30, [sp], 16; ret
    const unsigned code[] = {0xa9bf7bfd, 0x910003fd, 0xd63f0000, 0xa8c17bfd, 0xd65f03c0};
#else
    // push rbp; mov rbp, rsp; call rdi; pop rbp; ret
    const unsigned char code[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3};
#endif
    void *page = mmap(NULL, sizeof code, PROT_READ | PROT_WRITE | PROT_EXEC,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(page, code, sizeof code);
    __builtin___clear_cache(page, (char *)page + sizeof code);
    return ((long (*)(long (*)(void)))page)(callback) == 7;
}
