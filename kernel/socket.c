// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* send and recv. There is no accept, because its LSM check is not exported. */
#include <linux/net.h>
#include <linux/socket.h>

#include "calls.h"

/* The other flags need an address or control data, or mean something else inside the kernel. */
#define SERVED_FLAGS (MSG_DONTWAIT | MSG_NOSIGNAL | MSG_MORE | MSG_EOR | MSG_OOB | MSG_PEEK | \
		      MSG_TRUNC | MSG_WAITALL)

static long exchange(struct ktoll_entry *entry, const u64 *arg, int direction)
{
	unsigned int flags = arg[3];
	struct msghdr message = {};
	struct socket *socket;
	struct iovec vector;
	int result;

	if (flags & ~SERVED_FLAGS || arg[4])
		return hand_back(entry);
	if (waits_for_release(entry))
		return 0;
	result = import_buffer(direction, u64_to_user_ptr(arg[1]), arg[2], &vector,
			       &message.msg_iter);
	if (result)
		return result;
	socket = sockfd_lookup(arg[0], &result);
	if (!socket)
		return result;
	if (socket->file->f_flags & O_NONBLOCK)
		flags |= MSG_DONTWAIT;
	if (direction == WRITE) {
		message.msg_flags = flags;
		result = sock_sendmsg(socket, &message);
	} else {
		result = sock_recvmsg(socket, &message, flags);
	}
	sockfd_put(socket);
	return result;
}

long ktoll_send(struct ktoll_entry *entry, const u64 *arg)
{
	return exchange(entry, arg, WRITE);
}

long ktoll_recv(struct ktoll_entry *entry, const u64 *arg)
{
	return exchange(entry, arg, READ);
}
