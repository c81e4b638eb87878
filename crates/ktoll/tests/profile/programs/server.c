// A process to attach to. A second thread echoes each byte of stdin, after 100 marks.
// Usage: server [guarded]
#include "common.h"

#include <pthread.h>
#include <sys/prctl.h>

static void *serve(void *unused)
{
	char byte = 0;
	while (read(STDIN_FILENO, &byte, 1) == 1) {
		mark(100);
		CHECK(write(STDOUT_FILENO, &byte, 1) == 1);
	}
	return unused;
}

int main(int argc, char **argv)
{
	(void)argv;
	// Not even its owner may trace a process that is not dumpable.
	CHECK(prctl(PR_SET_DUMPABLE, argc == 1) == 0);
	// Yama otherwise lets only an ancestor attach. The call fails where there is no Yama.
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	pthread_t thread;
	CHECK(pthread_create(&thread, NULL, serve, NULL) == 0);
	return pthread_join(thread, NULL);
}
