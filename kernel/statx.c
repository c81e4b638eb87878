// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* statx. A mount's id is private to the kernel, so the result leaves that field out. */
#include <linux/cred.h>
#include <linux/namei.h>

#include "calls.h"

#define SERVED_FIELDS (STATX_BASIC_STATS | STATX_BTIME)
#define SERVED_FLAGS (AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT | AT_EMPTY_PATH | AT_STATX_SYNC_TYPE)

static struct statx_timestamp timestamp(struct timespec64 time)
{
	return (struct statx_timestamp){ .tv_sec = time.tv_sec, .tv_nsec = time.tv_nsec };
}

static int copy_out(const struct kstat *from, bool mount_root, void __user *buffer)
{
	/* The upper half of the attributes is the kernel's own. */
	u32 known = from->attributes_mask | STATX_ATTR_MOUNT_ROOT;
	struct statx to = {
		.stx_mask = from->result_mask & SERVED_FIELDS,
		.stx_blksize = from->blksize,
		.stx_attributes = (u32)from->attributes | (mount_root ? STATX_ATTR_MOUNT_ROOT : 0),
		.stx_attributes_mask = known,
		.stx_nlink = from->nlink,
		.stx_uid = from_kuid_munged(current_user_ns(), from->uid),
		.stx_gid = from_kgid_munged(current_user_ns(), from->gid),
		.stx_mode = from->mode,
		.stx_ino = from->ino,
		.stx_size = from->size,
		.stx_blocks = from->blocks,
		.stx_atime = timestamp(from->atime),
		.stx_btime = timestamp(from->btime),
		.stx_ctime = timestamp(from->ctime),
		.stx_mtime = timestamp(from->mtime),
		.stx_rdev_major = MAJOR(from->rdev),
		.stx_rdev_minor = MINOR(from->rdev),
		.stx_dev_major = MAJOR(from->dev),
		.stx_dev_minor = MINOR(from->dev),
	};

	/* Every byte of the structure belongs to a field, so nothing of the stack goes out. */
	return copy_to_user(buffer, &to, sizeof(to)) ? -EFAULT : 0;
}

static int find(struct ktoll_entry *entry, int fd, const char __user *name, unsigned int flags,
		struct path *path)
{
	unsigned int lookup = 0;
	struct file *file;
	char first;

	if (!(flags & AT_SYMLINK_NOFOLLOW))
		lookup |= LOOKUP_FOLLOW;
	if (!(flags & AT_NO_AUTOMOUNT))
		lookup |= LOOKUP_AUTOMOUNT;
	if (flags & AT_EMPTY_PATH && !name)
		return hand_back(entry);
	if (!(flags & AT_EMPTY_PATH) || get_user(first, name) || first)
		return user_path_at(fd, name, lookup, path);
	file = fget_raw(fd);
	if (!file)
		return hand_back(entry);
	*path = file->f_path;
	path_get(path);
	fput(file);
	return 0;
}

long ktoll_statx(struct ktoll_entry *entry, const u64 *arg)
{
	unsigned int flags = arg[2], fields = arg[3];
	struct kstat stat;
	struct path path;
	bool mount_root;
	int error;

	if (fields & ~SERVED_FIELDS || flags & ~SERVED_FLAGS ||
	    (flags & AT_STATX_SYNC_TYPE) == AT_STATX_SYNC_TYPE)
		return hand_back(entry);
	error = find(entry, arg[0], u64_to_user_ptr(arg[1]), flags, &path);
	if (error || entry->stop)
		return error;
	error = vfs_getattr(&path, &stat, fields, flags);
	mount_root = path.dentry == path.mnt->mnt_root;
	path_put(&path);
	/* The direct call retries the one, and asks the block layer about the other. */
	if (error == -ESTALE || (!error && S_ISBLK(stat.mode)))
		return hand_back(entry);
	return error ?: copy_out(&stat, mount_root, u64_to_user_ptr(arg[4]));
}
