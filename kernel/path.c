// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* Paths and the directories that they start from. */
#include <linux/namei.h>

#include "calls.h"

/* Copies the first (0) or second (1) path of a call. It lasts until the next call. */
char *ktoll_copy_path(struct ktoll_entry *entry, unsigned int which, u64 address)
{
	char *path = entry->paths + which * PATH_MAX;
	long length = strncpy_from_user(path, u64_to_user_ptr(address), PATH_MAX);

	if (length < 0)
		return ERR_PTR(length);
	return length == PATH_MAX ? ERR_PTR(-ENAMETOOLONG) : path;
}

/* On success the caller puts `directory`. */
int ktoll_directory(int fd, struct path *directory)
{
	struct file *file = fget_raw(fd);
	int error = -ENOTDIR;

	if (!file)
		return -EBADF;
	if (d_can_lookup(file->f_path.dentry)) {
		*directory = file->f_path;
		path_get(directory);
		error = 0;
	}
	fput(file);
	return error;
}
