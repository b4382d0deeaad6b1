// SPDX-License-Identifier: GPL-2.0-only
/* Preloaded into tracectl, adds an attribute of some later release to each batch. */
#include <linux/genetlink.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "uapi/netlink.h"

ssize_t sendmsg(int fd, const struct msghdr *message, int flags)
{
	static const struct nlattr unknown = { NLA_HDRLEN, TRACECTL_A_MAX + 1 };
	size_t size = message->msg_iov->iov_len;
	struct nlmsghdr *header = malloc(size + sizeof(unknown));
	const struct genlmsghdr *genl = NLMSG_DATA(header);
	ssize_t sent;

	memcpy(header, message->msg_iov->iov_base, size);
	if (header->nlmsg_type != GENL_ID_CTRL && genl->cmd == TRACECTL_CMD_BATCH) {
		memcpy((char *)header + size, &unknown, sizeof(unknown));
		header->nlmsg_len += sizeof(unknown);
	}
	sent = send(fd, header, header->nlmsg_len, flags);
	free(header);
	return sent;
}
