// Uses calls in known ways and sizes, some of them on the file that it is given. Usage: files NAME
#include "common.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>

static char buffer[4096];

static void use_file(const char *name)
{
	int file = open(name, O_RDWR | O_CREAT, 0600);
	REPEAT(100)
		CHECK(write(file, buffer, 2) == 2);
	REPEAT(10)
		CHECK(write(file, buffer, 4096) == 4096);
	CHECK(close(file) == 0);
	// The descriptor's number now means another file.
	CHECK(open("second", O_RDWR | O_CREAT, 0600) == file);
	REPEAT(5)
		CHECK(write(file, buffer, 2) == 2);
}

static void use_pipe(void)
{
	int ends[2];
	CHECK(pipe(ends) == 0);
	REPEAT(6)
		CHECK(write(ends[1], buffer, 16) == 16 && read(ends[0], buffer, 4096) == 16);
	struct pollfd readable = { .fd = ends[0], .events = POLLIN };
	struct timespec at_once = { 0 };
	REPEAT(20)
		CHECK(ppoll(&readable, 1, &at_once, NULL) == 0);
	CHECK(write(ends[1], buffer, 16) == 16 && ppoll(&readable, 1, &at_once, NULL) == 1);
}

int main(int argc, char **argv)
{
	CHECK(argc == 2);
	use_file(argv[1]);
	use_pipe();
	REPEAT(7)
		CHECK(open("missing", O_RDONLY) < 0);
	REPEAT(3)
		CHECK(open("second/inside", O_RDONLY) < 0);
	struct timespec time;
	REPEAT(30)
		CHECK(clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time) == 0);
	int word = 0;
	REPEAT(9)
		CHECK(syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, 1) == 0);
	REPEAT(4)
		CHECK(mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);
	return 0;
}
