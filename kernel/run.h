/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* From the device to the calls: who may run, the checked program, and the loop over it. */
#ifndef KTOLL_RUN_H
#define KTOLL_RUN_H

#include <linux/audit.h>
#include <linux/sched.h>
#include <linux/seccomp.h>

#include "calls.h"
#include "identity.h"

/*
 * The kernel's own copy of the calls that one ioctl asked for. Index 0 is call `first`.
 * The memory is used again by the next ioctl, since clearing it costs more than a cheap call.
 */
struct ktoll_program {
	u32 room;
	u32 first;
	s64 *results;
	char paths[2 * PATH_MAX];
	struct ktoll_step steps[];
};

int ktoll_load(struct ktoll_program **program, struct ktoll_run *run);
int ktoll_execute(struct ktoll_program *program, struct ktoll_run *run);
bool ktoll_would_restart(long code);

/* These watch or filter each entry into the kernel, and would miss the calls of a batch. */
static inline enum ktoll_stop refusal(void)
{
	if (seccomp_mode(&current->seccomp))
		return KTOLL_STOP_SECCOMP;
	if (READ_ONCE(current->ptrace))
		return KTOLL_STOP_PTRACE;
#ifdef SYSCALL_WORK_SYSCALL_USER_DISPATCH
	if (test_syscall_work(SYSCALL_USER_DISPATCH))
		return KTOLL_STOP_DISPATCH;
#endif
	/* The context is a dummy while there are no rules, and absent if rules exempt the task. */
	if (audit_enabled && !audit_dummy_context())
		return KTOLL_STOP_AUDIT;
	return KTOLL_STOP_NONE;
}

#endif
