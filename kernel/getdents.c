// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* getdents64. */
#include <linux/types.h>
#include <linux/dirent.h>
#include <linux/sched/signal.h>

#include "calls.h"

#define HEADER_SIZE offsetof(struct linux_dirent64, d_name)
/* Above these bits, newer kernels pass flags. */
#define TYPE_BITS 0xf

struct listing {
	struct dir_context context;
	char __user *buffer;
	int size, used;
	/* The record before, whose d_off is the position of the one that follows it. */
	struct linux_dirent64 __user *last;
	int error;
};

static int append(struct listing *listing, const char *name, int length, loff_t position,
		  u64 inode, unsigned int type)
{
	struct linux_dirent64 __user *record = (void __user *)listing->buffer + listing->used;
	struct linux_dirent64 header = { .d_ino = inode, .d_type = type & TYPE_BITS };

	/* A damaged file system must not make a name look like a path. */
	if (length <= 0 || length >= PATH_MAX || memchr(name, '/', length))
		return -EIO;
	header.d_reclen = ALIGN(HEADER_SIZE + length + 1, sizeof(u64));
	if (listing->used + header.d_reclen > (long)listing->size)
		return -EINVAL;
	if (listing->last && signal_pending(current))
		return -EINTR;
	if ((listing->last && put_user(position, &listing->last->d_off)) ||
	    copy_to_user(record, &header, HEADER_SIZE) ||
	    copy_to_user(record->d_name, name, length) || put_user(0, record->d_name + length))
		return -EFAULT;
	listing->last = record;
	listing->used += header.d_reclen;
	return 0;
}

static filldir_result take_name(struct dir_context *context, const char *name, int length,
				loff_t position, u64 inode, unsigned int type)
{
	struct listing *listing = container_of(context, struct listing, context);

	listing->error = append(listing, name, length, position, inode, type);
	return listing->error ? FILLDIR_STOP : FILLDIR_MORE;
}

long ktoll_getdents(struct ktoll_entry *entry, const u64 *arg)
{
	struct listing listing = {
		.context.actor = take_name,
		.buffer = u64_to_user_ptr(arg[1]),
		/* Keeps `used` from overflowing. A size that is negative as an int stays so. */
		.size = min_t(int, arg[2], INT_MAX - 2 * PATH_MAX),
	};
	struct file *file = fget(arg[0]);
	int result;

	if (!file)
		return -EBADF;
	lock_position(file);
	result = iterate_dir(file, &listing.context);
	if (listing.last)
		result = put_user(listing.context.pos, &listing.last->d_off) ?: listing.used;
	else if (result >= 0)
		result = listing.error;
	unlock_position(file);
	fput(file);
	return result;
}
