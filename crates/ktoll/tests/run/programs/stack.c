// Prints how much stack it takes to try to start a program that may be read but not executed.
#include <stdio.h>
#include <string.h>
#include <ucontext.h>
#include <unistd.h>

enum { PAINT = 0xa5 };

extern char **environ;
static char **words;

static void start(void) { execve(words[0], words, environ); }

int main(int count, char **arguments) {
    static unsigned char stack[1 << 16];
    ucontext_t here, there;
    if (count < 2 || getcontext(&there) != 0) return 99;
    words = arguments + 1;
    memset(stack, PAINT, sizeof stack);
    there.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    there.uc_link = &here;
    makecontext(&there, start, 0);
    if (swapcontext(&here, &there) != 0) return 99;
    size_t untouched = 0;
    while (stack[untouched] == PAINT) untouched++;
    return printf("%zu\n", sizeof stack - untouched) < 0;
}
