// Calls through x86-64 code that it generates.
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static long callback(void) {
    char byte;
    return read(0, &byte, 1) + 1;
}

int main(void) {
    // push rbp; mov rbp, rsp; call rdi; pop rbp; ret
    const unsigned char code[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3};
    void *page = mmap(NULL, sizeof code, PROT_READ | PROT_WRITE | PROT_EXEC,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(page, code, sizeof code);
    return ((long (*)(long (*)(void)))page)(callback) == 7;
}
