// Stops, kills and replaces threads that are busy with calls. Usage: stops SCENARIO [ROUNDS]
// Each scenario makes one mark a round.
#include "common.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>

static long rounds = 20;
// How many calls the busy threads have made, in this process and its children.
static atomic_long *progress;

static void *keep_busy(void *unused)
{
	for (;; ++*progress)
		(void)getuid();
	return unused;
}

static void start(void *(*run)(void *), long threads)
{
	pthread_t thread;
	REPEAT(threads)
		CHECK(pthread_create(&thread, NULL, run, NULL) == 0);
}

static void await_progress(long calls)
{
	for (long goal = *progress + calls; *progress < goal;)
		usleep(100);
}

static pid_t busy_child(void)
{
	pid_t child = fork();
	CHECK(child >= 0);
	if (child == 0) {
		start(keep_busy, 3);
		keep_busy(NULL);
	}
	return child;
}

static int signal_and_wait(pid_t child, int signal, int options)
{
	int status = 0;
	CHECK(kill(child, signal) == 0 && waitpid(child, &status, options) == child);
	return status;
}

static void group_stop(void)
{
	pid_t child = busy_child();
	REPEAT(rounds) {
		await_progress(10);
		CHECK(WIFSTOPPED(signal_and_wait(child, SIGSTOP, WUNTRACED)));
		long stopped_at = *progress;
		mark(1);
		usleep(2000);
		CHECK(*progress == stopped_at);
		CHECK(WIFCONTINUED(signal_and_wait(child, SIGCONT, WCONTINUED)));
	}
	signal_and_wait(child, SIGKILL, 0);
}

// Each child gets a little further than the last.
static void kill_children(void)
{
	REPEAT(rounds) {
		pid_t child = busy_child();
		await_progress(repeat);
		CHECK(WTERMSIG(signal_and_wait(child, SIGKILL, 0)) == SIGKILL);
		mark(1);
	}
}

static atomic_bool all_started;

static void *exec_next_round(void *unused)
{
	// Starting a thread fails with EAGAIN while another is in execve.
	while (!all_started)
		usleep(100);
	char left[24];
	snprintf(left, sizeof left, "%ld", rounds - 1);
	await_progress(10);
	CHECK(execl("/proc/thread-self/exe", "stops", "rival-execs", left, NULL) == 0);
	return unused;
}

static void rival_execs(void)
{
	if (rounds == 0)
		return;
	mark(1);
	start(keep_busy, 2);
	start(exec_next_round, 2);
	all_started = 1;
	keep_busy(NULL);
}

static pthread_t leader;

static void *outlive_leader(void *unused)
{
	CHECK(pthread_join(leader, NULL) == 0);
	mark(rounds);
	return unused;
}

static void leader_first(void)
{
	leader = pthread_self();
	start(outlive_leader, 1);
	pthread_exit(NULL);
}

int main(int argc, char **argv)
{
	int shared = MAP_SHARED | MAP_ANONYMOUS;
	progress = mmap(NULL, sizeof *progress, PROT_READ | PROT_WRITE, shared, -1, 0);
	CHECK(argc > 1 && progress != MAP_FAILED);
	if (argc > 2)
		rounds = strtol(argv[2], NULL, 10);
	if (strcmp(argv[1], "group-stop") == 0)
		group_stop();
	else if (strcmp(argv[1], "kill-children") == 0)
		kill_children();
	else if (strcmp(argv[1], "rival-execs") == 0)
		rival_execs();
	else if (strcmp(argv[1], "leader-first") == 0)
		leader_first();
	else
		return 1;
	return 0;
}
