// SPDX-License-Identifier: GPL-2.0-only
/*
 * Asks the module directly, with no library that might check privileges first,
 * and prints the name of each request that was granted. Any refusal other than
 * for lack of permission is an error.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/genetlink.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "uapi/netlink.h"
#include "uapi/ring.h"

static struct {
	struct nlmsghdr header;
	struct genlmsghdr genl;
	char attributes[8192];
} message;

/* Leaves the first reply in @message. Returns 0 or an errno. */
static int request(int family, int command, int flags, const char *family_name)
{
	int fd = socket(AF_NETLINK, SOCK_RAW, NETLINK_GENERIC);
	struct nlattr *name = (void *)message.attributes;

	memset(&message, 0, sizeof(message));
	if (family_name) {
		name->nla_type = CTRL_ATTR_FAMILY_NAME;
		name->nla_len = NLA_HDRLEN + sprintf((char *)(name + 1), "%s", family_name) + 1;
	}
	message.header.nlmsg_len = NLMSG_LENGTH(GENL_HDRLEN + NLA_ALIGN(name->nla_len));
	message.header.nlmsg_type = family;
	message.header.nlmsg_flags = NLM_F_REQUEST | flags;
	message.genl.cmd = command;
	message.genl.version = TRACECTL_GENL_VERSION;
	if (fd < 0 || send(fd, &message, message.header.nlmsg_len, 0) < 0 ||
	    recv(fd, &message, sizeof(message), 0) < 0)
		err(1, "netlink");
	close(fd);
	if (message.header.nlmsg_type == NLMSG_ERROR || message.header.nlmsg_type == NLMSG_DONE)
		return -*(int *)NLMSG_DATA(&message.header);
	return 0;
}

static int find_family(void)
{
	struct nlattr *attribute = (void *)message.attributes;

	if (request(GENL_ID_CTRL, CTRL_CMD_GETFAMILY, 0, TRACECTL_GENL_NAME))
		errx(1, "no netlink family");
	while (attribute->nla_type != CTRL_ATTR_FAMILY_ID)
		attribute = (void *)attribute + NLA_ALIGN(attribute->nla_len);
	return *(__u16 *)(attribute + 1);
}

static void report(const char *name, int error)
{
	if (!error)
		puts(name);
	else if (error != EPERM && error != EACCES)
		errx(1, "%s: %s", name, strerror(error));
}

int main(void)
{
	int family = find_family();

	report("device", open(TRACECTL_DEVICE, O_RDWR) < 0 ? errno : 0);
	report("info", request(family, TRACECTL_CMD_INFO, 0, NULL));
	report("sessions", request(family, TRACECTL_CMD_SESSIONS, NLM_F_DUMP, NULL));
	return 0;
}
