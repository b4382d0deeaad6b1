/* SPDX-License-Identifier: GPL-2.0-only */
/* What the netlink dumps share: reading the request, and framing the messages of the reply. */
#ifndef TRACECTL_CONTROL_DUMP_H
#define TRACECTL_CONTROL_DUMP_H

#include "base/compat.h"
#include "control/netlink.h"
#include "uapi/netlink.h"

static inline const struct nlattr *query_attr(struct netlink_callback *cb, int type)
{
	return tl_dump_attrs(cb) ? tl_dump_attrs(cb)[type] : NULL;
}

static inline u32 query_u32(struct netlink_callback *cb, int type, u32 otherwise)
{
	return query_attr(cb, type) ? nla_get_u32(query_attr(cb, type)) : otherwise;
}

static inline u8 command_of(struct netlink_callback *cb)
{
	return ((struct genlmsghdr *)nlmsg_data(cb->nlh))->cmd;
}

/* Does what genlmsg_put() does, with the family's number from the request. */
static inline void *begin_message(struct sk_buff *skb, struct netlink_callback *cb)
{
	struct nlmsghdr *message = nlmsg_put_answer(skb, cb, cb->nlh->nlmsg_type, GENL_HDRLEN,
						    NLM_F_MULTI);
	struct genlmsghdr *header;

	if (!message)
		return NULL;
	header = nlmsg_data(message);
	*header = (struct genlmsghdr) { .cmd = command_of(cb), .version = TRACECTL_GENL_VERSION };
	return genlmsg_data(header);
}

/* Returns whether the message had room. */
static inline bool end_message(struct sk_buff *skb, void *header, bool overflow)
{
	if (overflow)
		genlmsg_cancel(skb, header);
	else
		genlmsg_end(skb, header);
	return !overflow;
}

/* A dump that returns 0 is over; one with a full buffer is called again. */
static inline int dump_result(struct sk_buff *skb, bool full)
{
	return full ? skb->len ?: -EMSGSIZE : 0;
}

#endif /* TRACECTL_CONTROL_DUMP_H */
