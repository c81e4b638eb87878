/* SPDX-License-Identifier: MIT OR (GPL-2.0-only WITH Linux-syscall-note) */
/* The interface of /dev/ktoll. docs/module.md describes it. */
#ifndef KTOLL_MODULE_H
#define KTOLL_MODULE_H

#include <linux/ioctl.h>
#include <linux/types.h>

/* The most calls in a program, and the most of them that one ioctl takes. */
#define KTOLL_PROGRAM_CALLS 32768
#define KTOLL_ENTRY_CALLS 4096

/* The result of a call that did not run. Other results are a value, or a negated errno. */
#define KTOLL_RESULT_SKIPPED (-0x7fffffffffffffffLL - 1)

/* Each takes the arguments of the system call of that name. */
enum ktoll_op {
	KTOLL_OP_OPENAT,
	KTOLL_OP_CLOSE,
	KTOLL_OP_READ,
	KTOLL_OP_WRITE,
	KTOLL_OP_PREAD64,
	KTOLL_OP_PWRITE64,
	KTOLL_OP_READV,
	KTOLL_OP_WRITEV,
	KTOLL_OP_PREADV,
	KTOLL_OP_PWRITEV,
	KTOLL_OP_LSEEK,
	KTOLL_OP_STATX,
	KTOLL_OP_GETDENTS64,
	KTOLL_OP_FSYNC,
	KTOLL_OP_FDATASYNC,
	KTOLL_OP_MMAP,
	KTOLL_OP_MUNMAP,
	KTOLL_OP_UNLINKAT,
	KTOLL_OP_RENAMEAT2,
	KTOLL_OP_MKDIRAT,
	KTOLL_OP_SENDTO,
	KTOLL_OP_RECVFROM,
	KTOLL_OP_ACCEPT4,
	KTOLL_OP_GETPID,
	KTOLL_OP_GETPPID,
	KTOLL_OP_GETTID,
	KTOLL_OP_GETUID,
	KTOLL_OP_GETEUID,
	KTOLL_OP_GETGID,
	KTOLL_OP_GETEGID,
	KTOLL_OP_COUNT
};

/* A link takes the earlier call's result, or the stx_size that it, a statx, wrote. */
#define KTOLL_SOURCE_RESULT 0
#define KTOLL_SOURCE_SIZE 1

/* Lowers args[arg] to a value from an earlier call. If that one failed, this one is skipped. */
struct ktoll_link {
	__u16 call;
	__u8 arg;
	__u8 source;
};

/* Runs even when a skip passes over it. */
#define KTOLL_STEP_CLEAN_UP 1
/* EINTR is its result, where other calls start again. */
#define KTOLL_STEP_INTERRUPTIBLE 2
/* Skipped, as if it lacked an input. */
#define KTOLL_STEP_DISABLED 4

struct ktoll_step {
	__u64 args[6];
	struct ktoll_link links[3];
	/* The later call to go on with after each sort of result; 0 for the next one. */
	__u16 on_failure;
	__u16 on_zero;
	__u16 on_positive;
	__u8 op;
	__u8 flags;
	__u8 link_count;
	__u8 ignored[3];
};

/* Why the ioctl returned. In every case, call `next` has not run. */
enum ktoll_stop {
	KTOLL_STOP_NONE,
	/* Make that call yourself, then go on after it. */
	KTOLL_STOP_HANDED_BACK,
	/* A signal or the release of a file needed user mode. Go on with that call. */
	KTOLL_STOP_PAUSED,
	/* With EINVAL: that call breaks a rule. Nothing ran. */
	KTOLL_STOP_MALFORMED,
	/* With EPERM: the calls would escape this. */
	KTOLL_STOP_SECCOMP,
	KTOLL_STOP_PTRACE,
	KTOLL_STOP_DISPATCH,
	KTOLL_STOP_AUDIT,
};

struct ktoll_run {
	/* The addresses of call 0 and of its result, an __s64. */
	__u64 steps;
	__u64 results;
	/* In and out: the first call to run. The results before it are the inputs of links. */
	__u32 next;
	/* The call after the last one to run. */
	__u32 end;
	/* In and out: calls before this one are being skipped over. Start with 0. */
	__u32 resume;
	/* Out: an enum ktoll_stop. */
	__u32 stop;
};

#define KTOLL_IOCTL_RUN _IOWR(0xB9, 0xC0, struct ktoll_run)

#endif
