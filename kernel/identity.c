// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* The caller's ids, as its own namespaces see them. */
#include <linux/cred.h>
#include <linux/sched.h>

#include "calls.h"

#define IDENTITY(name, value)						\
	long ktoll_##name(struct ktoll_entry *entry, const u64 *arg)	\
	{								\
		return value;						\
	}

static pid_t parent_id(void)
{
	pid_t id;

	rcu_read_lock();
	id = task_tgid_vnr(rcu_dereference(current->real_parent));
	rcu_read_unlock();
	return id;
}

IDENTITY(getuid, from_kuid_munged(current_user_ns(), current_uid()))
IDENTITY(geteuid, from_kuid_munged(current_user_ns(), current_euid()))
IDENTITY(getgid, from_kgid_munged(current_user_ns(), current_gid()))
IDENTITY(getegid, from_kgid_munged(current_user_ns(), current_egid()))
IDENTITY(getpid, task_tgid_vnr(current))
IDENTITY(getppid, parent_id())
IDENTITY(gettid, task_pid_vnr(current))
