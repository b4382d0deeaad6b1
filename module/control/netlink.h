/* SPDX-License-Identifier: GPL-2.0-only */
/* The generic netlink family; uapi/netlink.h has the protocol. */
#ifndef TRACECTL_CONTROL_NETLINK_H
#define TRACECTL_CONTROL_NETLINK_H

#include <net/genetlink.h>

#include "control/chardev.h"

extern struct genl_family tl_family;

/* Checks that the sender may trace. GENL_ADMIN_PERM would let CAP_NET_ADMIN do so. */
static inline int tl_netlink_permit(struct sk_buff *skb, struct netlink_ext_ack *extack)
{
	const char *reason = "tracing needs CAP_SYS_ADMIN in the initial user namespace";

	if (netlink_capable(skb, CAP_SYS_ADMIN))
		reason = tl_lockdown_reason();
	if (reason && extack)
		extack->_msg = reason;
	return reason ? -EPERM : 0;
}

/* These are in query.c. */
int tl_query_start(struct netlink_callback *cb);
int tl_dump_changes(struct sk_buff *skb, struct netlink_callback *cb);
int tl_dump_sessions(struct sk_buff *skb, struct netlink_callback *cb);
int tl_dump_scope(struct sk_buff *skb, struct netlink_callback *cb);
int tl_dump_probes(struct sk_buff *skb, struct netlink_callback *cb);

/* These are in groups.c. */
int tl_dump_groups(struct sk_buff *skb, struct netlink_callback *cb);
int tl_handle_frames(struct sk_buff *skb, struct genl_info *info);

#endif /* TRACECTL_CONTROL_NETLINK_H */
