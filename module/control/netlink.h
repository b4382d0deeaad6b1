/* SPDX-License-Identifier: GPL-2.0-only */
/* The generic netlink family; uapi/netlink.h has the protocol. */
#ifndef TRACECTL_CONTROL_NETLINK_H
#define TRACECTL_CONTROL_NETLINK_H

#include <net/genetlink.h>

extern struct genl_family tl_family;

int tl_netlink_permit(struct sk_buff *skb, struct netlink_ext_ack *extack);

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
