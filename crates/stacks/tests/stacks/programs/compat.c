// A 32-bit x86 program that needs no 32-bit C library.

static char byte;

__attribute__((noinline)) int inner(void) {
    int result;
    __asm__ volatile("int $0x80" : "=a"(result) : "a"(3), "b"(0), "c"(&byte), "d"(1) : "memory");
    return result;
}

__attribute__((noinline)) int outer(void) { return inner() + 1; }

void _start(void) { __asm__ volatile("int $0x80" : : "a"(1), "b"(outer())); }
