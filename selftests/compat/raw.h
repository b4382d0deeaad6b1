/* SPDX-License-Identifier: GPL-2.0-only */
/* Just enough generic netlink to talk to the module with nothing but uapi/. */
#ifndef RAW_H
#define RAW_H

#include <errno.h>
#include <fcntl.h>
#include <linux/genetlink.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "uapi/netlink.h"
#include "uapi/record.h"
#include "uapi/ring.h"
#include "uapi/rule.h"

#define check(condition) ((condition) ? (void)0 : fail(__LINE__, #condition))

struct message {
	struct nlmsghdr header;
	struct genlmsghdr generic;
	char attrs[8192];
};

static struct message request, reply;	/* the reply's first message */
static int netlink, family;

static void fail(int line, const char *condition)
{
	fprintf(stderr, "line %d: not so: %s (%m)\n", line, condition);
	exit(1);
}

static void begin(int cmd, int flags)
{
	request.header = (struct nlmsghdr){
		.nlmsg_len = NLMSG_LENGTH(GENL_HDRLEN), .nlmsg_type = family,
		.nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK | flags,
	};
	request.generic = (struct genlmsghdr){ .cmd = cmd, .version = TRACECTL_GENL_VERSION };
}

static struct nlattr *put(int type, const void *data, size_t size)
{
	struct nlattr *attr = (void *)((char *)&request + request.header.nlmsg_len);

	request.header.nlmsg_len += NLA_HDRLEN + NLA_ALIGN(size);
	check(request.header.nlmsg_len <= sizeof(request));
	*attr = (struct nlattr){ .nla_len = NLA_HDRLEN + size, .nla_type = type };
	memcpy(attr + 1, data, size);
	return attr;
}

static void put_u32(int type, __u32 value)
{
	put(type, &value, sizeof(value));
}

static void put_string(int type, const char *string)
{
	put(type, string, strlen(string) + 1);
}

static struct nlattr *nest(int type)
{
	return put(type | NLA_F_NESTED, "", 0);
}

static void unnest(struct nlattr *attr)
{
	attr->nla_len = (char *)&request + request.header.nlmsg_len - (char *)attr;
}

/* Sends the request, and returns 0 or the errno of the answer. */
static int call(void)
{
	static __u32 buffer[16384];

	reply.header.nlmsg_len = 0;
	check(send(netlink, &request, request.header.nlmsg_len, 0) > 0);
	for (;;) {
		int length = recv(netlink, buffer, sizeof(buffer), 0);

		check(length > 0);
		for (struct nlmsghdr *h = (void *)buffer; NLMSG_OK(h, length);
		     h = NLMSG_NEXT(h, length)) {
			if (h->nlmsg_type == NLMSG_ERROR || h->nlmsg_type == NLMSG_DONE)
				return -*(int *)NLMSG_DATA(h);
			if (!reply.header.nlmsg_len && h->nlmsg_len <= sizeof(reply))
				memcpy(&reply, h, h->nlmsg_len);
		}
	}
}

static const void *get(int type)
{
	for (size_t at = NLMSG_LENGTH(GENL_HDRLEN); at < reply.header.nlmsg_len;) {
		const struct nlattr *attr = (void *)((char *)&reply + at);

		if ((attr->nla_type & NLA_TYPE_MASK) == type)
			return attr + 1;
		at += NLA_ALIGN(attr->nla_len);
	}
	fail(__LINE__, "the reply has the attribute");
	return NULL;
}

static void connect_to_module(void)
{
	netlink = socket(AF_NETLINK, SOCK_RAW, NETLINK_GENERIC);
	family = GENL_ID_CTRL;
	begin(CTRL_CMD_GETFAMILY, 0);
	put_string(CTRL_ATTR_FAMILY_NAME, TRACECTL_GENL_NAME);
	check(!call());
	family = *(const __u16 *)get(CTRL_ATTR_FAMILY_ID);
}

static struct nlattr *begin_op(int type, const char *session)
{
	struct nlattr *op = nest(TRACECTL_A_OP);

	put_u32(TRACECTL_A_OP_TYPE, type);
	put_u32(TRACECTL_A_TAG, type);
	put_string(TRACECTL_A_SESSION, session);
	return op;
}

/* Returns twice its first argument. Its entry and its ret are known without a disassembler. */
long twice(long number, const char *text);
extern const char twice_ret[], __executable_start[];

asm(".pushsection .text; twice: push %rbx; lea (%rdi,%rdi), %rax; pop %rbx; twice_ret: ret; .popsection");

/*
 * Makes the request a batch that creates a session, owned by @device, to trace
 * twice(n=arg1, text=arg2:str) if n >= 0 in this process.
 */
static void build_batch(int device, const char *session, __u32 buffer, __u32 on_full)
{
	static const struct tracectl_field fields[] = {
		{ .base = TRACECTL_REG_DI, .index = TRACECTL_REG_NONE, .size = 8, .name = "n" },
		{ .base = TRACECTL_REG_SI, .index = TRACECTL_REG_NONE, .size = 16, .name = "text",
		  .type = TRACECTL_TYPE_STR },
	};
	static const struct tracectl_test test = {
		.op = TRACECTL_TEST_GE, .right = TRACECTL_TEST_CONSTANT,
		.if_true = TRACECTL_TEST_ACCEPT, .if_false = TRACECTL_TEST_REJECT,
	};
	struct tracectl_exit exit = { .offset = twice_ret - __executable_start };
	__u64 entry = (const char *)twice - __executable_start;
	struct nlattr *op, *site;
	static int self;

	self = self ?: open("/proc/self/exe", O_RDONLY);
	begin(TRACECTL_CMD_BATCH, 0);
	put_u32(TRACECTL_A_DEVICE, device);
	put_u32(TRACECTL_A_FLAGS, TRACECTL_BATCH_COMMIT);

	op = begin_op(TRACECTL_OP_CREATE, session);
	put_u32(TRACECTL_A_FLAGS, TRACECTL_SESSION_OWNED);
	put_u32(TRACECTL_A_BUFFER, buffer);
	put_u32(TRACECTL_A_ON_FULL, on_full);
	unnest(op);

	op = begin_op(TRACECTL_OP_ATTACH, session);
	put_u32(TRACECTL_A_SCOPE, TRACECTL_SCOPE_PROCESS);
	put_u32(TRACECTL_A_PID, getpid());
	unnest(op);

	op = begin_op(TRACECTL_OP_ENABLE, session);
	put_u32(TRACECTL_A_KIND, TRACECTL_KIND_USER);
	put_u32(TRACECTL_A_FD, self);
	put(TRACECTL_A_FIELDS, fields, sizeof(fields));
	put(TRACECTL_A_TESTS, &test, sizeof(test));
	site = nest(TRACECTL_A_SITE);
	put(TRACECTL_A_ADDRESS, &entry, sizeof(entry));
	put_string(TRACECTL_A_NAME, "twice");
	put(TRACECTL_A_EXITS, &exit, sizeof(exit));
	unnest(site);
	unnest(op);
}

struct session {
	int owner, reader;
	struct tracectl_open layout;
	const char *rings;
	struct tracectl_cursor *cursors;
};

static void open_session(struct session *s, const char *name, __u32 buffer, __u32 on_full)
{
	s->owner = open(TRACECTL_DEVICE, O_RDWR);
	s->reader = open(TRACECTL_DEVICE, O_RDWR);
	build_batch(s->owner, name, buffer, on_full);
	check(!call());

	s->layout = (struct tracectl_open){
		.session = *(const __u32 *)get(TRACECTL_A_SESSION_ID),
		.flags = TRACECTL_OPEN_CONSUME,
	};
	check(!ioctl(s->reader, TRACECTL_IOC_OPEN, &s->layout));
	s->rings = mmap(NULL, s->layout.rings_size, PROT_READ, MAP_SHARED, s->reader,
			s->layout.rings_offset);
	s->cursors = mmap(NULL, s->layout.cursors_size, PROT_READ | PROT_WRITE, MAP_SHARED,
			  s->reader, s->layout.cursors_offset);
	check(s->rings != MAP_FAILED && s->cursors != MAP_FAILED);
}

static const struct tracectl_ring *ring_of(const struct session *s, __u32 cpu)
{
	return (const void *)(s->rings + cpu * s->layout.ring_stride);
}

/* Passes each unread record to @take, one ring after another. */
static void consume(struct session *s, void (*take)(const struct tracectl_record *record))
{
	for (__u32 i = 0; i < s->layout.nr_rings; i++) {
		const struct tracectl_ring *ring = ring_of(s, i);
		const char *data = (const char *)ring + ring->data_offset;
		__u64 head = __atomic_load_n(&ring->head, __ATOMIC_ACQUIRE);
		__u64 at = s->cursors[i].position;

		check(ring->version == 1 && ring->cpu == i);
		while (at < head) {
			const struct tracectl_record *record = (const void *)(data + at % ring->data_size);

			check(record->size && record->size % 8 == 0);
			take(record);
			at += record->size;
		}
		__atomic_store_n(&s->cursors[i].position, at, __ATOMIC_RELEASE);
	}
}

#endif /* RAW_H */
