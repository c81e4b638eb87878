/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What differs from one kernel to the next. */
#ifndef KTOLL_COMPAT_H
#define KTOLL_COMPAT_H

#include <linux/fs.h>
#include <linux/mount.h>
#include <linux/uio.h>
#include <linux/version.h>

#define SINCE(major, minor) (LINUX_VERSION_CODE >= KERNEL_VERSION(major, minor, 0))

#if !SINCE(5, 10) || !defined(CONFIG_64BIT)
#error "ktoll needs a 64-bit Linux 5.10 or later"
#endif

#define EXPORTS_RW_VERIFY_AREA	SINCE(5, 18)
#define OPEN_NOTIFIES		SINCE(6, 5)
#define ITER_WRITE_HOLDS_OFF_FREEZE SINCE(6, 8)
/* Before this, __fput_sync() is a BUG() outside kernel threads. */
#define CAN_RELEASE_AT_ONCE	SINCE(6, 6)
/* names.c follows the locking rules of directories, which 6.14 began to change. */
#define SERVES_NAMES		(SINCE(6, 1) && !SINCE(6, 14))

#if SINCE(6, 1)
#define filldir_result	bool
#define FILLDIR_MORE	true
#define FILLDIR_STOP	false
#else
#define filldir_result	int
#define FILLDIR_MORE	0
#define FILLDIR_STOP	(-EINVAL)
#endif

#if !SINCE(5, 11)
#define close_fd(fd) __close_fd(current->files, fd)
#endif

#if SINCE(5, 14)
#define open_under(path, name, flags, mode) file_open_root(path, name, flags, mode)
#else
#define open_under(path, name, flags, mode) \
	file_open_root((path)->dentry, (path)->mnt, name, flags, mode)
#endif

#if SINCE(6, 3)
#define mount_map(mnt)	mnt_idmap(mnt)
#define old_mount_map	old_mnt_idmap
#define new_mount_map	new_mnt_idmap
#else
#define mount_map(mnt)	mnt_user_ns(mnt)
#define old_mount_map	old_mnt_userns
#define new_mount_map	new_mnt_userns
#endif

/* `vector` must live as long as `iter`. */
static inline int import_buffer(int direction, void __user *buffer, size_t length,
				struct iovec *vector, struct iov_iter *iter)
{
#if SINCE(6, 4)
	return import_ubuf(direction, buffer, length, iter);
#else
	return import_single_range(direction, buffer, length, vector, iter);
#endif
}

#endif
