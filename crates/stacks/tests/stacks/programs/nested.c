#include <unistd.h>

static char byte;

static inline __attribute__((always_inline)) long fetch(void) {
    return read(0, &byte, 1) + 1; // in fetch
}

__attribute__((noinline)) static long hidden(void) {
    return fetch() * 3; // in hidden
}

__attribute__((noinline)) long exported(int depth) {
    volatile char padding[32] = {0};
    long result = depth > 0 ? exported(depth - 1) : hidden(); // in exported
    return result + padding[0];
}

int main(int count, char **arguments) {
    (void)arguments;
    return exported(count > 1 ? 300 : 0) == 1; // in main
}
