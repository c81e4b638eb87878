// Shares calls of getuid among eight threads, and prints the elapsed nanoseconds for each call.
// Usage: getuid_threads CALLS
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { THREADS = 8 };

static double now_ns(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static void *make_calls(void *share)
{
	for (long call = 0; call < *(long *)share; call++)
		(void)getuid();
	return NULL;
}

int main(int argc, char **argv)
{
	long share = argc > 1 ? strtol(argv[1], NULL, 10) / THREADS : 0;
	pthread_t threads[THREADS];
	double start = now_ns();
	for (int at = 0; at < THREADS; at++)
		if (share <= 0 || pthread_create(&threads[at], NULL, make_calls, &share) != 0)
			return 1;
	for (int at = 0; at < THREADS; at++)
		pthread_join(threads[at], NULL);
	printf("%.2f ns\n", (now_ns() - start) / (double)(share * THREADS));
	return 0;
}
