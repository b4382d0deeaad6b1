/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The connection to the module: netlink requests and their replies. Batches, queries
 * and the live reader are built on it, and nothing else touches the socket.
 */
#ifndef LIB_CONTROL_CLIENT_H
#define LIB_CONTROL_CLIENT_H

#include <netlink/attr.h>
#include <netlink/msg.h>
#include <stdbool.h>
#include <tracectl.h>

#include "lib/base/arch.h"
#include "uapi/netlink.h"

struct tctl {
	struct tctl_connect_opts opts;
	struct tctl_module module;
	uint32_t features;		/* TRACECTL_FEATURE_* */
	char version[32];
	char arch[ARCH_NAME_SIZE];
	struct nl_sock *socket;
	int family;
	int device;			/* owns staged batches and OWNED sessions */
	uint64_t commits;		/* counts them; the module remembers only the last */
};

/* A reply holds all the messages that answer one request. Zero it before its first use. */
struct reply {
	char *data;
	size_t size;
	size_t capacity;
	size_t position;
	struct nlattr *attrs[TRACECTL_A_MAX + 1];	/* of the current message */
};

/* Makes a request with room for @size bytes of attributes, which the caller must not exceed. */
struct nl_msg *client_request(struct tctl *tctl, enum tracectl_cmd cmd, size_t size);

/*
 * Sends and frees @request, which may be a NULL from client_request(), and
 * waits for the whole reply. Even if this fails, @reply needs reply_free().
 */
int client_call(struct tctl *tctl, struct nl_msg *request, struct reply *reply);

/* Moves to the first or the next message; false after the last. */
bool reply_next(struct reply *reply);
void reply_free(struct reply *reply);

/* An attribute that is missing or malformed reads as 0, or as NULL. */
uint32_t reply_u32(const struct reply *reply, enum tracectl_attr type);
uint64_t reply_u64(const struct reply *reply, enum tracectl_attr type);
const char *reply_string(const struct reply *reply, enum tracectl_attr type);
/* Fills the rest of @to with zeroes, and returns how many bytes there were. */
size_t reply_copy(const struct reply *reply, enum tracectl_attr type, void *to, size_t size);

/* Returns a new descriptor of the device. */
int client_open_device(void);
int client_check_session(const char *name);

void client_message(struct tctl *tctl, enum tctl_level level, int op, const char *format, ...)
	__attribute__((format(printf, 4, 5)));

#endif /* LIB_CONTROL_CLIENT_H */
