// Starts COUNT processes that each wake every PERIOD ms, or never if that is 0. Prints a line when
// all are there. They end when standard input does.
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv) {
    if (argc != 3) {
        return 2;
    }
    const long count = strtol(argv[1], NULL, 10);
    const int period_ms = (int)strtol(argv[2], NULL, 10);
    for (long started = 0; started < count; started++) {
        const pid_t child = fork();
        if (child < 0) {
            perror("fork");
            return 1;
        }
        if (child == 0) {
            struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
            while (poll(&input, 1, period_ms > 0 ? period_ms : -1) == 0) {
            }
            _exit(0);
        }
    }
    if (puts("ready") < 0 || fflush(stdout) != 0) {
        return 1;
    }
    while (wait(NULL) > 0) {
    }
    return 0;
}
