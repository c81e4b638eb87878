// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* What a signal does to the call that it interrupts. */
#include <linux/sched/signal.h>

#include "run.h"

/* The first handler that these signals would run. Needs the signal lock. */
static const struct sigaction *first_handler(struct sighand_struct *handlers, sigset_t *pending)
{
	int signal;

	for (signal = 1; signal <= _NSIG; signal++) {
		const struct sigaction *action = &handlers->action[signal - 1].sa;

		if (sigismember(pending, signal) && !sigismember(&current->blocked, signal) &&
		    action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN)
			return action;
	}
	return NULL;
}

/*
 * Whether a direct call that ended with this restart code would be made again, or else fail
 * with EINTR. The ioctl cannot leave that to the kernel, which would repeat the whole run.
 */
bool ktoll_would_restart(long code)
{
	/* Only the task itself replaces this. */
	struct sighand_struct *handlers = rcu_dereference_protected(current->sighand, true);
	const struct sigaction *handler;
	bool restart;

	spin_lock_irq(&handlers->siglock);
	handler = first_handler(handlers, &current->pending.signal) ?:
		  first_handler(handlers, &current->signal->shared_pending.signal);
	restart = !handler || code == -ERESTARTNOINTR ||
		  (code == -ERESTARTSYS && handler->sa_flags & SA_RESTART);
	spin_unlock_irq(&handlers->siglock);
	return restart;
}
