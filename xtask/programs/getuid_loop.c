// Prints the mean time of getuid in nanoseconds, from one plain loop that shares no code with ktoll.
#include <stdio.h>
#include <time.h>
#include <unistd.h>

static const long CALLS = 300000;

static double now_ns(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

int main(void)
{
	double start = now_ns();
	for (long call = 0; call < CALLS; call++)
		(void)getuid();
	printf("%.2f ns\n", (now_ns() - start) / (double)CALLS);
	return 0;
}
