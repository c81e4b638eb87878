// Loops that `ktoll run` cannot help, and one that fills all its buffers. Its input is a file.
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { ROUNDS = 300000, FILES = 500, AT_A_TIME = 8 };

static void *idle(void *unused) {
    pause();
    return unused;
}

// Prints the peak of resident memory, in KiB.
static int write_files(void) {
    char text[256] = "";
    int files[FILES];
    for (int file = 0; file < FILES; file++) {
        snprintf(text, sizeof text, "file%d", file);
        files[file] = open(text, O_WRONLY | O_CREAT, 0600);
        unlink(text);
    }
    for (int first = 0; first + AT_A_TIME <= FILES; first += AT_A_TIME) {
        for (int call = 0; call < 4000 * AT_A_TIME; call++)
            if (write(files[first + call % AT_A_TIME], text, 100) != 100) return 1;
        for (int file = first; file < first + AT_A_TIME; file++)
            if (ftruncate(files[file], 0) != 0) return 1;
    }
    FILE *status = fopen("/proc/self/status", "r");
    long peak = 0;
    while (status && fgets(text, sizeof text, status)) sscanf(text, "VmHWM: %ld", &peak);
    return !status || fclose(status) != 0 || printf("%ld\n", peak) < 0;
}

int main(int count, char **words) {
    const char *loop = count > 1 ? words[1] : "";
    char bytes[4] = "";
    int ends[2], failed = pipe(ends);
    pthread_t thread;
    if (strcmp(loop, "files") == 0) return write_files();
    if (strcmp(loop, "thread") == 0) failed |= pthread_create(&thread, NULL, idle, NULL);
    for (long round = 0; round < ROUNDS && !failed; round++) {
        if (*loop == 's') lseek(0, round * 7919 % 1000000, SEEK_SET);
        if (*loop == 'm' || (*loop == 'b' && round % 700 == 0)) getppid();
        if (*loop == 'b') failed = write(1, bytes, 4) != 4;
        else if (*loop == 'p')
            failed = write(ends[1], bytes, 4) != 4 || read(ends[0], bytes, 4) != 4;
        else failed = read(0, bytes, 4) != 4;
    }
    return failed;
}
