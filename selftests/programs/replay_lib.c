// SPDX-License-Identifier: GPL-2.0-only
/*
 * Preloaded into tracectl, catches the message that commits a batch. For each
 * number N on standard input it then sends that message with the kernel's Nth
 * allocation failing, and prints two things: whether there were N, and the
 * errno that came back, or "none" if the failure took the answer.
 *
 * Injecting faults into the whole command would spend nearly all of them on
 * opening files and reading symbols.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/genetlink.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "uapi/netlink.h"

#define NO_ANSWER	(-1)

static bool is_batch(const struct nlmsghdr *header)
{
	const struct genlmsghdr *genl = NLMSG_DATA(header);

	return header->nlmsg_type != GENL_ID_CTRL && genl->cmd == TRACECTL_CMD_BATCH;
}

/* The module has answered by the time that sendmsg() returns. */
static int take_answer(int fd)
{
	static long buffer[4096];
	struct nlmsghdr *header = (void *)buffer;
	int error = NO_ANSWER;

	for (;;) {
		if (recv(fd, buffer, sizeof(buffer), MSG_DONTWAIT) < 0) {
			if (errno != ENOBUFS)
				return error;
		} else if (header->nlmsg_type == NLMSG_ERROR) {
			error = -((struct nlmsgerr *)NLMSG_DATA(header))->error;
		}
	}
}

static void replay(int fd, const struct msghdr *message, int fail_nth, const char *n)
{
	char left[16] = "";
	int error;

	if (write(fail_nth, n, strlen(n)) < 0)
		err(1, "fail-nth");
	error = syscall(SYS_sendmsg, fd, message, 0) < 0 ? errno : 0;

	/* A fault that the message has left over may hit these two instead. */
	if (pread(fail_nth, left, sizeof(left) - 1, 0) < 0)
		left[0] = '1';
	if (write(fail_nth, "0", 1) < 0 && errno != EFAULT)
		err(1, "fail-nth");

	error = error ?: take_answer(fd);
	if (error == NO_ANSWER)
		dprintf(1, "%d none\n", !atoi(left));
	else
		dprintf(1, "%d %d\n", !atoi(left), error);
}

ssize_t sendmsg(int fd, const struct msghdr *message, int flags)
{
	char line[32];
	int fail_nth;

	if (!is_batch(message->msg_iov->iov_base))
		return syscall(SYS_sendmsg, fd, message, flags);

	fail_nth = open("/proc/self/fail-nth", O_RDWR);
	if (fail_nth < 0)
		err(1, "fail-nth");
	while (fgets(line, sizeof(line), stdin))
		replay(fd, message, fail_nth, line);
	_exit(0);
}
