// Many threads wait again and again, and any wait that fails ends the program. It echoes stdin.
#include "common.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/epoll.h>
#include <sys/prctl.h>

enum { THREADS = 64 };

static int nothing;
static atomic_bool done;
static pthread_barrier_t started;

static void *keep_waiting(void *unused)
{
	pthread_barrier_wait(&started);
	struct epoll_event event;
	while (!done)
		CHECK(epoll_wait(nothing, &event, 1, 1) == 0);
	return unused;
}

int main(void)
{
	// Yama otherwise lets only an ancestor attach.
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	nothing = epoll_create1(0);
	CHECK(pthread_barrier_init(&started, NULL, THREADS + 1) == 0);
	pthread_t threads[THREADS];
	REPEAT(THREADS)
		CHECK(pthread_create(&threads[repeat], NULL, keep_waiting, NULL) == 0);
	pthread_barrier_wait(&started);
	char byte = 0;
	while (read(STDIN_FILENO, &byte, 1) == 1)
		CHECK(write(STDOUT_FILENO, &byte, 1) == 1);
	done = 1;
	REPEAT(THREADS)
		CHECK(pthread_join(threads[repeat], NULL) == 0);
	return 0;
}
