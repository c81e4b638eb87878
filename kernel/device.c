// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* /dev/ktoll, which runs many system calls in one entry into the kernel. */
#include <linux/compat.h>
#include <linux/miscdevice.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/slab.h>

#include "run.h"

static int run_program(struct file *device, struct ktoll_run *run)
{
	struct ktoll_program *program;
	int error;

	/* Checked here and not at open, since a descriptor can be passed on. */
	run->stop = refusal();
	if (run->stop)
		return -EPERM;
	/*
	 * The ioctl of a lone thread only borrows the descriptor's reference, and the program may
	 * close that descriptor. This one keeps the file, and so the module, until user mode.
	 */
	get_file(device);
	/* A run has its memory to itself: a thread that finds none allocates its own. */
	program = xchg(&device->private_data, NULL);
	error = ktoll_load(&program, run) ?: ktoll_execute(program, run);
	program = xchg(&device->private_data, program);
	if (program)
		kvfree(program);
	fput(device);
	return error;
}

/* Never returns a restart code, with which the kernel would run the calls again. */
static long device_ioctl(struct file *device, unsigned int command, unsigned long argument)
{
	struct ktoll_run __user *request = (void __user *)argument;
	struct ktoll_run run;
	int error;

	/* Their structures and flags differ from those that the calls here assume. */
	if (in_compat_syscall())
		return -EPERM;
	if (command != KTOLL_IOCTL_RUN)
		return -ENOTTY;
	if (copy_from_user(&run, request, sizeof(run)))
		return -EFAULT;
	error = run_program(device, &run);
	return copy_to_user(request, &run, sizeof(run)) ? -EFAULT : error;
}

static int device_open(struct inode *inode, struct file *device)
{
	device->private_data = NULL;
	return nonseekable_open(inode, device);
}

static int device_release(struct inode *inode, struct file *device)
{
	kvfree(device->private_data);
	return 0;
}

static const struct file_operations methods = {
	.owner = THIS_MODULE,
	.open = device_open,
	.release = device_release,
	.unlocked_ioctl = device_ioctl,
	.compat_ioctl = device_ioctl,
};

static struct miscdevice device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "ktoll",
	.fops = &methods,
	.mode = 0600,
};
module_misc_device(device);

MODULE_DESCRIPTION("Runs a batch of system calls in one entry into the kernel");
MODULE_LICENSE("Dual MIT/GPL");
