// A dynamic 32-bit program that needs only the loader.
void _start(void) { __asm__ volatile("int $0x80" : : "a"(1), "b"(7)); }
