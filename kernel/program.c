// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* Copies a program from user space, once, and checks the copy. */
#include <linux/log2.h>
#include <linux/mm.h>
#include <linux/slab.h>

#include "run.h"

#define KNOWN_FLAGS (KTOLL_STEP_CLEAN_UP | KTOLL_STEP_INTERRUPTIBLE | KTOLL_STEP_DISABLED)

#define FEWEST_CALLS 64U

static_assert(offsetof(struct ktoll_step, links) == 6 * sizeof(u64));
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
	/* 0, for the next call, wraps around. */
	return target - 1U >= index;
}

static bool step_is_sound(const struct ktoll_program *program, const struct ktoll_step *step,
			  u32 index)
{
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

/* Word by word, which leaves out the arguments of calls that have none. */
static int copy_steps(struct ktoll_step *to, const struct ktoll_step __user *from, u32 count)
{
	const struct ktoll_step *end = to + count;

	if (!user_read_access_begin(from, count * sizeof(*from)))
		return -EFAULT;
#define COPY_WORD(word) \
	unsafe_get_user(((u64 *)to)[word], (const u64 __user *)from + (word), fault)
	for (; to < end; to++, from++) {
		COPY_WORD(6);
		COPY_WORD(7);
		COPY_WORD(8);
		if (is_identity(to->op))
			continue;
		COPY_WORD(0);
		COPY_WORD(1);
		COPY_WORD(2);
		COPY_WORD(3);
		COPY_WORD(4);
		COPY_WORD(5);
	}
	user_read_access_end();
	return 0;
fault:
	user_read_access_end();
	return -EFAULT;
}

static struct ktoll_program *with_room(struct ktoll_program *program, u32 count)
{
	u32 room = roundup_pow_of_two(max(count, FEWEST_CALLS));

	if (program && program->room >= count)
		return program;
	kvfree(program);
	program = kvzalloc(struct_size(program, steps, room) + room * sizeof(s64),
			   GFP_KERNEL_ACCOUNT);
	if (program) {
		program->room = room;
		program->results = (s64 *)(program->steps + room);
	}
	return program;
}

/* `*memory` is an earlier program or NULL, and may be replaced. It stays the caller's to free. */
int ktoll_load(struct ktoll_program **memory, struct ktoll_run *run)
{
	const struct ktoll_step __user *steps = u64_to_user_ptr(run->steps);
	u32 first = run->next, count = run->end - first, i;
	struct ktoll_program *program;

	if (first > run->end)
		return -EINVAL;
	if (run->end > KTOLL_PROGRAM_CALLS || count > KTOLL_ENTRY_CALLS)
		return -E2BIG;
	program = with_room(*memory, count);
	*memory = program;
	if (!program)
		return -ENOMEM;
	program->first = first;
	if (copy_steps(program->steps, steps + first, count))
		return -EFAULT;
	for (i = 0; i < count; i++) {
		if (unlikely(!step_is_sound(program, &program->steps[i], first + i))) {
			run->next = first + i;
			run->stop = KTOLL_STOP_MALFORMED;
			return -EINVAL;
		}
	}
	return 0;
}
