// Prints the mean time of getuid in nanoseconds, from one plain loop that shares no code with ktoll.
// Usage: getuid_loop [CALLS]
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static double now_ns(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

int main(int argc, char **argv)
{
	long calls = argc > 1 ? strtol(argv[1], NULL, 10) : 300000;
	double start = now_ns();
	for (long call = 0; call < calls; call++)
		(void)getuid();
	printf("%.2f ns\n", (now_ns() - start) / (double)calls);
	return 0;
}
