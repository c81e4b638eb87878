// Scenarios that make the same system calls on every run. Usage: calls SCENARIO [COUNT]
#include "common.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

static char *again[] = { "/proc/self/exe", "plain", NULL };
static long count = 100;
static atomic_int ready;
static int leased;

static void plain(void)
{
	mark(count);
	CHECK(close(-1) < 0);
}

static void reap(pid_t child)
{
	int status = 0;
	CHECK(child > 0 && waitpid(child, &status, 0) == child && status == 0);
}

static void in_child(const char *name, long marks)
{
	pid_t child = fork();
	if (child == 0) {
		prctl(PR_SET_NAME, name);
		mark(marks);
		_exit(0);
	}
	reap(child);
}

// The last letter of the name says how many tens of marks to make.
static void *work(void *name)
{
	prctl(PR_SET_NAME, name);
	mark(10L * (((char *)name)[strlen(name) - 1] - '0'));
	return NULL;
}

static void threads(void)
{
	char *names[] = { "worker-1", "worker-2", "worker-3", "worker-4" };
	pthread_t workers[4];
	for (int index = 0; index < 4; index++)
		CHECK(pthread_create(&workers[index], NULL, work, names[index]) == 0);
	// Joining would call futex only if the thread was still running.
	for (int index = 0; index < 4; index++)
		while (pthread_tryjoin_np(workers[index], NULL) != 0) {}
}

static void children(void)
{
	in_child("forked", 50);
	// posix_spawn is a vfork and an exec.
	pid_t child = 0;
	CHECK(posix_spawn(&child, again[0], NULL, NULL, again, environ) == 0);
	reap(child);
	CHECK(execl("/missing", "missing", NULL) < 0);
	execv(again[0], again);
	CHECK(0);
}

static void *exec_when_ready(void *unused)
{
	while (!ready) {}
	execv(again[0], again);
	CHECK(0);
	return unused;
}

static void exec_from_thread(void)
{
	pthread_t thread;
	CHECK(pthread_create(&thread, NULL, exec_when_ready, NULL) == 0);
	for (ready = 1;;) {}
}

static void *block_for_ever(void *unused)
{
	ready = 1;
	pause();
	return unused;
}

// The thread's last call never returns.
static void abandoned_thread(void)
{
	pthread_t thread;
	CHECK(pthread_create(&thread, NULL, block_for_ever, NULL) == 0);
	while (!ready) {}
	mark(count);
}

#ifdef __x86_64__
static void compat(void)
{
	// In the 64-bit table these numbers are semget and stat.
	enum { GETPPID = 64, WRITE = 4, PPOLL_TIME64 = 414 };
	long result = 0;
	REPEAT(count)
		__asm__ volatile("int $0x80" : "=a"(result) : "a"(GETPPID) : "r8", "r9", "r10", "r11");
	__asm__ volatile("int $0x80" : "=a"(result) : "a"(WRITE), "b"(-1) : "r8", "r9", "r10", "r11");
	CHECK((int)result == -EBADF);

	// Two polls wait for a microsecond, and one not at all.
	struct timespec *timeout =
		mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_32BIT, -1, 0);
	CHECK(timeout != MAP_FAILED);
	for (int poll = 0; poll < 3; poll++) {
		timeout->tv_nsec = poll < 2 ? 1000 : 0;
		__asm__ volatile("int $0x80"
				 : "=a"(result)
				 : "a"(PPOLL_TIME64), "b"(0), "c"(0), "d"(timeout), "S"(0), "D"(0)
				 : "r8", "r9", "r10", "r11", "memory");
		CHECK((int)result == 0);
	}
}
#endif

static void pid_namespace(void)
{
	CHECK(unshare(CLONE_NEWPID) == 0 || unshare(CLONE_NEWUSER | CLONE_NEWPID) == 0);
	in_child("inner", count);
}

static void denied(void)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_getppid, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog filter = { 4, rules };
	CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
	CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
	mark(count);
}

static void give_up_lease(int signal)
{
	(void)signal;
	fcntl(leased, F_SETLEASE, F_UNLCK);
}

// Opening a file that this process has leased signals it and blocks, with no timer to race.
static void interrupted(void)
{
	struct sigaction action = { .sa_handler = give_up_lease };
	leased = open("leased", O_RDONLY | O_CREAT, 0600);
	CHECK(sigaction(SIGIO, &action, NULL) == 0 && fcntl(leased, F_SETLEASE, F_RDLCK) == 0);
	CHECK(open("leased", O_WRONLY) < 0 && errno == EINTR);
	action.sa_flags = SA_RESTART;
	CHECK(sigaction(SIGIO, &action, NULL) == 0 && fcntl(leased, F_SETLEASE, F_RDLCK) == 0);
	CHECK(open("leased", O_WRONLY) >= 0 && unlink("leased") == 0);
	mark(count);
}

static void short_lives(void)
{
	REPEAT(count)
		in_child("brief", 1);
}

static const struct {
	const char *name;
	void (*run)(void);
} SCENARIOS[] = {
	{ "plain", plain },
	{ "threads", threads },
	{ "children", children },
	{ "exec-from-thread", exec_from_thread },
	{ "abandoned-thread", abandoned_thread },
#ifdef __x86_64__
	{ "compat", compat },
#endif
	{ "pid-namespace", pid_namespace },
	{ "denied", denied },
	{ "interrupted", interrupted },
	{ "short-lives", short_lives },
};

int main(int argc, char **argv)
{
	// Under ptrace even an ignored SIGCHLD interrupts a call, if it comes at the wrong moment.
	sigset_t sigchld;
	sigemptyset(&sigchld);
	sigaddset(&sigchld, SIGCHLD);
	CHECK(argc > 1 && sigprocmask(SIG_BLOCK, &sigchld, NULL) == 0);
	if (argc > 2)
		count = strtol(argv[2], NULL, 10);
	for (size_t index = 0; index < sizeof SCENARIOS / sizeof *SCENARIOS; index++) {
		if (strcmp(argv[1], SCENARIOS[index].name) == 0) {
			SCENARIOS[index].run();
			return 0;
		}
	}
	return 1;
}
