// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* openat. No export opens relative to a descriptor, so that takes two routes of its own. */
#include <linux/fsnotify.h>
#include <linux/namei.h>

#include "calls.h"

static bool is_link(int fd, u64 address)
{
	struct path path;
	bool link;

	if (user_path_at(fd, u64_to_user_ptr(address), 0, &path))
		return false;
	link = d_is_symlink(path.dentry);
	path_put(&path);
	return link;
}

/*
 * file_open_root() takes the directory for the root, which would misdirect ".." and absolute
 * links. So it only gets one name, and may not follow a link.
 */
static struct file *create_in(const char *name, const u64 *arg, int flags)
{
	struct path directory;
	struct file *file;

	if (strchr(name, '/') || !strcmp(name, "..") || ktoll_directory(arg[0], &directory))
		return NULL;
	file = open_under(&directory, name, flags | O_NOFOLLOW, arg[3]);
	path_put(&directory);
	if (flags & O_NOFOLLOW)
		return file;
	/*
	 * A link gives ELOOP, or EACCES if it is somebody else's in a sticky directory. Any other
	 * EACCES may come after the file was made, so that call must not be made again.
	 */
	if (file == ERR_PTR(-ELOOP) || (file == ERR_PTR(-EACCES) && is_link(arg[0], arg[1])))
		return NULL;
	/* Nobody else has the file yet. */
	if (!IS_ERR(file))
		file->f_flags &= ~O_NOFOLLOW;
	return file;
}

/* Walks the path, then opens what it found with every check, as open_by_handle_at does. */
static struct file *find_and_open(int fd, u64 address, int flags)
{
	unsigned int lookup = LOOKUP_AUTOMOUNT;
	struct file *file;
	struct path path;
	int error;

	if (!(flags & O_NOFOLLOW))
		lookup |= LOOKUP_FOLLOW;
	if (flags & O_DIRECTORY)
		lookup |= LOOKUP_DIRECTORY;
	error = user_path_at(fd, u64_to_user_ptr(address), lookup, &path);
	if (error)
		return ERR_PTR(error);
	file = open_under(&path, "", flags, 0);
	path_put(&path);
	return file == ERR_PTR(-ESTALE) ? NULL : file;
}

/* NULL hands the call back. */
static struct file *open_file(const char *name, const u64 *arg)
{
	int fd = arg[0], flags = arg[2] | O_LARGEFILE;

	if (fd == AT_FDCWD || name[0] == '/')
		return filp_open(name, flags, arg[3]);
	if (flags & (O_PATH | __O_TMPFILE))
		return NULL;
	if (flags & O_CREAT)
		return create_in(name, arg, flags);
	return find_and_open(fd, arg[1], flags);
}

long ktoll_openat(struct ktoll_entry *entry, const u64 *arg)
{
	const char *name = ktoll_copy_path(entry, 0, arg[1]);
	struct file *file;
	int fd;

	if (IS_ERR(name))
		return PTR_ERR(name);
	if (!name[0])
		return hand_back(entry);
	fd = get_unused_fd_flags(arg[2]);
	if (fd < 0)
		return fd;
	file = open_file(name, arg);
	if (IS_ERR_OR_NULL(file)) {
		put_unused_fd(fd);
		return file ? PTR_ERR(file) : hand_back(entry);
	}
	if (!OPEN_NOTIFIES)
		fsnotify_open(file);
	fd_install(fd, file);
	return fd;
}
