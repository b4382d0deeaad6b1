// SPDX-License-Identifier: GPL-2.0-only
/*
 * Connects to the module, sends it requests, and turns its refusals into errors that
 * say what to do. A connection is a generic netlink socket and an open /dev/tracectl.
 * The module ties staged batches and owned sessions to that descriptor, so they end
 * with the process.
 */
#include <errno.h>
#include <fcntl.h>
#include <netlink/genl/genl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/error.h"
#include "lib/control/client.h"
#include "uapi/ring.h"

/* The oldest module that has all that this library needs. */
#define MIN_ABI		1
/* This is more than any datagram that the module sends. */
#define RECEIVE_SIZE	(64 * 1024)

static struct nl_msg *new_request(int family, int cmd, int version, int flags, size_t size)
{
	struct nl_msg *request = nlmsg_alloc_size(NLMSG_HDRLEN + GENL_HDRLEN + size);

	if (!request) {
		lib_no_memory();
		return NULL;
	}
	genlmsg_put(request, NL_AUTO_PORT, NL_AUTO_SEQ, family, 0, flags, cmd, version);
	return request;
}

struct nl_msg *client_request(struct tctl *tctl, enum tracectl_cmd cmd, size_t size)
{
	bool dump = cmd != TRACECTL_CMD_INFO && cmd != TRACECTL_CMD_BATCH &&
		    cmd != TRACECTL_CMD_FRAMES;

	return new_request(tctl->family, cmd, TRACECTL_GENL_VERSION, dump ? NLM_F_DUMP : 0, size);
}

static const char *attr_string(const struct nlattr *attr)
{
	return attr && memchr(nla_data(attr), 0, nla_len(attr)) ? nla_data(attr) : NULL;
}

/* Returns the result that an NLMSG_ERROR or an NLMSG_DONE carries. */
static int result_of_ack(struct nlmsghdr *header)
{
	int length = header->nlmsg_type == NLMSG_ERROR ? sizeof(struct nlmsgerr) : sizeof(int);
	int code = nlmsg_datalen(header) >= length ? -*(int *)nlmsg_data(header) : EBADMSG;
	const char *reason = NULL;

	if (code <= 0)
		return 0;
	if (header->nlmsg_flags & NLM_F_ACK_TLVS)
		reason = attr_string(nlmsg_find_attr(header, length, NLMSGERR_ATTR_MSG));
	/* The module does not know an attribute, a flag or the command. */
	if (reason ? !strncasecmp(reason, "unknown ", 8) : code == EOPNOTSUPP)
		return lib_error(EOPNOTSUPP, "the module is too old for this (%s): upgrade it to %s",
				 reason ?: "unknown command", tctl_version());
	if (reason)
		return lib_error(code, "%s", reason);
	if (code == EPERM)
		return lib_error(code, "permission denied: tracing needs root (CAP_SYS_ADMIN)");
	return lib_error(code, "the module refused: %s", strerror(code));
}

/*
 * This replaces libnl's own loop, which peeks at each datagram, copies each message,
 * and drops the text of an extended acknowledgement.
 */
static int receive_reply(struct tctl *tctl, uint32_t sequence, struct reply *reply)
{
	for (;;) {
		struct nlmsghdr *header;
		int length;

		if (reply->capacity - reply->size < RECEIVE_SIZE) {
			size_t capacity = 2 * reply->size + RECEIVE_SIZE + 1024;
			char *data = realloc(reply->data, capacity);

			if (!data)
				return lib_no_memory();
			reply->data = data;
			reply->capacity = capacity;
		}
		header = (void *)(reply->data + reply->size);
		length = TEMP_FAILURE_RETRY(recv(nl_socket_get_fd(tctl->socket), header,
						 RECEIVE_SIZE, MSG_TRUNC));
		if (length < 0)
			return lib_error(errno, "cannot hear from the module: %m");
		if (length > RECEIVE_SIZE)
			return lib_error(EMSGSIZE,
					 "the module's reply is too long: upgrade tracectl");

		/* A message with another sequence number is left over from a call that failed. */
		for (; nlmsg_ok(header, length) && header->nlmsg_seq == sequence;
		     header = nlmsg_next(header, &length)) {
			if (header->nlmsg_type == NLMSG_ERROR || header->nlmsg_type == NLMSG_DONE)
				return result_of_ack(header);
			reply->size += NLMSG_ALIGN(header->nlmsg_len);
		}
	}
}

int client_call(struct tctl *tctl, struct nl_msg *request, struct reply *reply)
{
	uint32_t sequence;
	int err;

	reply->size = 0;
	reply->position = 0;
	if (!request)
		return -ENOMEM;
	err = nl_send_auto(tctl->socket, request);
	sequence = nlmsg_hdr(request)->nlmsg_seq;
	nlmsg_free(request);
	if (err < 0)
		return lib_error(EIO, "cannot send to the module: %s", nl_geterror(err));
	return receive_reply(tctl, sequence, reply);
}

bool reply_next(struct reply *reply)
{
	while (reply->position < reply->size) {
		struct nlmsghdr *header = (void *)(reply->data + reply->position);

		reply->position += NLMSG_ALIGN(header->nlmsg_len);
		if (!nlmsg_parse(header, GENL_HDRLEN, reply->attrs, TRACECTL_A_MAX, NULL))
			return true;
	}
	return false;
}

void reply_free(struct reply *reply)
{
	free(reply->data);
}

size_t reply_copy(const struct reply *reply, enum tracectl_attr type, void *to, size_t size)
{
	memset(to, 0, size);
	return nla_memcpy(to, reply->attrs[type], size);
}

uint32_t reply_u32(const struct reply *reply, enum tracectl_attr type)
{
	uint32_t value;

	reply_copy(reply, type, &value, sizeof(value));
	return value;
}

uint64_t reply_u64(const struct reply *reply, enum tracectl_attr type)
{
	uint64_t value;

	reply_copy(reply, type, &value, sizeof(value));
	return value;
}

const char *reply_string(const struct reply *reply, enum tracectl_attr type)
{
	return attr_string(reply->attrs[type]);
}

int client_open_device(void)
{
	int fd = open(TRACECTL_DEVICE, O_RDWR | O_CLOEXEC);

	if (fd >= 0)
		return fd;
	if (errno == ENOENT)
		return lib_error(ENOENT, "the module is loaded but %s is missing: %s",
				 TRACECTL_DEVICE,
				 "mount devtmpfs, or give the device to this container");
	return lib_error(errno, "cannot open %s: %m", TRACECTL_DEVICE);
}

int client_check_session(const char *name)
{
	if (!name || !*name || strlen(name) > TRACECTL_MAX_SESSION)
		return lib_error(EINVAL, "a session's name has 1 to %d characters",
				 TRACECTL_MAX_SESSION);
	return 0;
}

void client_message(struct tctl *tctl, enum tctl_level level, int op, const char *format, ...)
{
	char message[LIB_MESSAGE_SIZE];
	va_list args;

	if (!tctl->opts.message)
		return;
	va_start(args, format);
	lib_format(message, format, args);
	va_end(args);
	tctl->opts.message(tctl->opts.context, level, op, message);
}

static int open_socket(struct tctl *tctl)
{
	int on = 1, fd, err;

	tctl->socket = nl_socket_alloc();
	if (!tctl->socket)
		return lib_no_memory();
	err = genl_connect(tctl->socket) ?:
	      nl_socket_set_buffer_size(tctl->socket, 1 << 18, 1 << 18);
	if (err)
		return lib_error(EIO, "cannot open a netlink socket: %s", nl_geterror(err));
	fd = nl_socket_get_fd(tctl->socket);
	if (setsockopt(fd, SOL_NETLINK, NETLINK_EXT_ACK, &on, sizeof(on)) ||
	    setsockopt(fd, SOL_NETLINK, NETLINK_CAP_ACK, &on, sizeof(on)))
		return lib_error(errno, "cannot set up the netlink socket: %m");
	return 0;
}

/* Asking for the family by name makes the kernel load the module, by its alias. */
static int find_family(struct tctl *tctl, struct reply *reply)
{
	struct nl_msg *request = new_request(GENL_ID_CTRL, CTRL_CMD_GETFAMILY, 1, 0, 32);
	int err;

	if (request)
		nla_put_string(request, CTRL_ATTR_FAMILY_NAME, TRACECTL_GENL_NAME);
	err = client_call(tctl, request, reply);
	if (err == -ENOENT || (!err && !reply_next(reply)))
		return lib_error(ENOENT, "the tracectl module is not loaded: %s",
				 "try 'modprobe tracectl' as root, or 'tracectl doctor'");
	if (!err)
		tctl->family = reply_u32(reply, (int)CTRL_ATTR_FAMILY_ID);
	return err;
}

static int read_module_info(struct tctl *tctl, struct reply *reply)
{
	int err = client_call(tctl, client_request(tctl, TRACECTL_CMD_INFO, 0), reply);

	if (err)
		return err;
	if (!reply_next(reply))
		return lib_error(EPROTO, "the module does not tell its version");
	snprintf(tctl->version, sizeof(tctl->version), "%s",
		 reply_string(reply, TRACECTL_A_VERSION) ?: "unknown");
	tctl->module.version = tctl->version;
	snprintf(tctl->arch, sizeof(tctl->arch), "%s",
		 reply_string(reply, TRACECTL_A_ARCH) ?: ARCH_IF_UNNAMED);
	tctl->module.arch = tctl->arch;
	tctl->module.abi = reply_u32(reply, TRACECTL_A_ABI);
	tctl->features = reply_u32(reply, TRACECTL_A_FEATURES);
	if (tctl->features & TRACECTL_FEATURE_KRETPROBES)
		tctl->module.flags |= TCTL_MODULE_SLOW_EXITS;
	if (tctl->features & TRACECTL_FEATURE_JUMPS)
		tctl->module.flags |= TCTL_MODULE_JUMPS;
	if (tctl->module.abi < MIN_ABI)
		return lib_error(EPROTO,
				 "the module (%s) is too old for tracectl %s: upgrade the module",
				 tctl->version, tctl_version());
	return 0;
}

struct tctl *tctl_connect(const struct tctl_connect_opts *opts)
{
	struct tctl *tctl = calloc(1, sizeof(*tctl));
	struct reply reply = {};
	int err;

	if (!tctl) {
		lib_no_memory();
		return NULL;
	}
	err = lib_copy_opts(&tctl->opts, sizeof(tctl->opts), opts) ?: open_socket(tctl) ?:
	      find_family(tctl, &reply) ?: read_module_info(tctl, &reply);
	reply_free(&reply);
	tctl->device = err ?: client_open_device();
	if (tctl->device >= 0)
		return tctl;
	tctl_disconnect(tctl);
	return NULL;
}

void tctl_disconnect(struct tctl *tctl)
{
	if (!tctl)
		return;
	if (tctl->device >= 0)
		close(tctl->device);
	nl_socket_free(tctl->socket);
	free(tctl);
}

const struct tctl_module *tctl_module(const struct tctl *tctl)
{
	return &tctl->module;
}
