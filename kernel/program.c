// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* Copies a program from user space, once, and checks the copy. */
#include <linux/mm.h>
#include <linux/slab.h>

#include "run.h"

#define KNOWN_FLAGS (KTOLL_STEP_CLEAN_UP | KTOLL_STEP_INTERRUPTIBLE | KTOLL_STEP_DISABLED)

static_assert(sizeof(struct ktoll_step) == 72 && sizeof(struct ktoll_run) == 32);

static bool link_is_sound(const struct ktoll_program *program, struct ktoll_link link, u32 index)
{
	if (link.call >= index || link.arg >= ARRAY_SIZE(program->steps->args))
		return false;
	if (link.source != KTOLL_SOURCE_SIZE)
		return link.source == KTOLL_SOURCE_RESULT;
	return link.call < program->first ||
	       program->steps[link.call - program->first].op == KTOLL_OP_STATX;
}

static bool skips_forward(u16 target, u32 index)
{
	return !target || target > index;
}

static bool step_is_sound(const struct ktoll_program *program, u32 index)
{
	const struct ktoll_step *step = &program->steps[index - program->first];
	unsigned int i;

	if (step->op >= KTOLL_OP_COUNT || step->flags & ~KNOWN_FLAGS ||
	    step->link_count > ARRAY_SIZE(step->links))
		return false;
	for (i = 0; i < step->link_count; i++)
		if (!link_is_sound(program, step->links[i], index))
			return false;
	return skips_forward(step->on_failure, index) && skips_forward(step->on_zero, index) &&
	       skips_forward(step->on_positive, index);
}

/* On success the caller unloads the program. */
int ktoll_load(struct ktoll_program *program, struct ktoll_run *run)
{
	const struct ktoll_step __user *steps = u64_to_user_ptr(run->steps);
	u32 count = run->end - run->next, index;

	if (run->next > run->end)
		return -EINVAL;
	if (run->end > KTOLL_PROGRAM_CALLS || count > KTOLL_ENTRY_CALLS)
		return -E2BIG;
	program->first = run->next;
	program->steps = kvmalloc_array(count, sizeof(*steps) + sizeof(s64), GFP_KERNEL_ACCOUNT);
	if (!program->steps)
		return -ENOMEM;
	program->results = (s64 *)(program->steps + count);
	if (copy_from_user(program->steps, steps + run->next, count * sizeof(*steps))) {
		ktoll_unload(program);
		return -EFAULT;
	}
	for (index = run->next; index < run->end; index++) {
		if (!step_is_sound(program, index)) {
			run->next = index;
			run->stop = KTOLL_STOP_MALFORMED;
			ktoll_unload(program);
			return -EINVAL;
		}
	}
	return 0;
}

void ktoll_unload(struct ktoll_program *program)
{
	kvfree(program->steps);
}
