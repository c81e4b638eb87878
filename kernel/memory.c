// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* mmap and munmap. */
#include <linux/magic.h>
#include <linux/mm.h>
#include <linux/mman.h>

#include "calls.h"

long ktoll_mmap(struct ktoll_entry *entry, const u64 *arg)
{
	unsigned long flags = arg[3];
	struct file *file = NULL;
	long result;

	/* Huge pages need set-up that is not exported. A fixed mapping may release files. */
	if (flags & (MAP_HUGETLB | MAP_FIXED) || offset_in_page(arg[5]) ||
	    arg[5] + PAGE_ALIGN(arg[1]) < arg[5])
		return hand_back(entry);
	if (!(flags & MAP_ANONYMOUS)) {
		file = fget(arg[4]);
		if (!file)
			return -EBADF;
	}
	if (file && file_inode(file)->i_sb->s_magic == HUGETLBFS_MAGIC)
		result = hand_back(entry);
	else
		result = vm_mmap(file, arg[0], arg[1], arg[2], flags, arg[5]);
	if (file)
		fput(file);
	return result;
}

long ktoll_munmap(struct ktoll_entry *entry, const u64 *arg)
{
	unsigned long start = untagged_addr(arg[0]), length = arg[1];
	struct vm_area_struct *area;

	/* A mapping may hold the last reference to its file: see close.c. */
	if (mmap_read_lock_killable(current->mm))
		return -EINTR;
	area = find_vma(current->mm, start);
	if (area && length > area->vm_end - start)
		entry->release_matters = true;
	else if (area && area->vm_file)
		ktoll_defer_release(entry, area->vm_file);
	mmap_read_unlock(current->mm);
	return vm_munmap(start, length);
}
