/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The caller's ids, as its own namespaces see them. Inline, since they cost less than a call. */
#ifndef KTOLL_IDENTITY_H
#define KTOLL_IDENTITY_H

#include <linux/cred.h>
#include <linux/sched.h>
#include <linux/user_namespace.h>

#include "ktoll_module.h"

/* These calls take no argument, and have no effect. */
static inline bool is_identity(u8 op)
{
	return op >= KTOLL_OP_GETPID && op <= KTOLL_OP_GETEGID;
}

/* The first namespace maps each id to itself. */
static __always_inline uid_t user_id(const struct cred *cred, kuid_t id)
{
	return likely(cred->user_ns == &init_user_ns) ? __kuid_val(id) :
							from_kuid_munged(cred->user_ns, id);
}

static __always_inline gid_t group_id(const struct cred *cred, kgid_t id)
{
	return likely(cred->user_ns == &init_user_ns) ? __kgid_val(id) :
							from_kgid_munged(cred->user_ns, id);
}

static inline pid_t parent_id(void)
{
	pid_t id;

	rcu_read_lock();
	id = task_tgid_vnr(rcu_dereference(current->real_parent));
	rcu_read_unlock();
	return id;
}

static __always_inline long identity(u8 op)
{
	const struct cred *cred = current_cred();

	switch (op) {
	case KTOLL_OP_GETUID:
		return user_id(cred, cred->uid);
	case KTOLL_OP_GETEUID:
		return user_id(cred, cred->euid);
	case KTOLL_OP_GETGID:
		return group_id(cred, cred->gid);
	case KTOLL_OP_GETEGID:
		return group_id(cred, cred->egid);
	case KTOLL_OP_GETPID:
		return task_tgid_vnr(current);
	case KTOLL_OP_GETTID:
		return task_pid_vnr(current);
	default:
		return parent_id();
	}
}

#endif
