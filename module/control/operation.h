/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The operations of a client's batch. request.c parses and checks each one when
 * it arrives, and operation.c runs them all at the commit.
 */
#ifndef TRACECTL_CONTROL_OPERATION_H
#define TRACECTL_CONTROL_OPERATION_H

#include <net/netlink.h>

#include "model/binding.h"
#include "model/scope.h"

#define TL_UNSET	U32_MAX

struct tl_op {
	struct list_head node;
	u32 type;
	struct tl_origin origin;
	const char *session;
	const char *other;

	/* CREATE */
	struct tl_session_config config;	/* TL_UNSET where not given */
	bool owned;

	/* ATTACH, DETACH, HANDOVER */
	struct tl_selector selector;

	/* ENABLE, DISABLE */
	const struct tl_source *source;
	struct file *file;
	struct tl_rule *rule;
	struct tl_target *targets;
	const u64 *addresses;
	const u32 *probe_ids;
	unsigned int count;			/* of targets, addresses or ids */

	u8 attrs[] __aligned(8);		/* the request, which the pointers point into */
};

struct tl_outcome {
	u64 gen;
	u32 session_id;				/* the last one created */
	const char *reason;			/* of a failure */
	const struct tl_origin *culprit;
	char *site;				/* its name; for kfree() */
};

int tl_ops_run(struct list_head *ops, const void *owner, bool dry_run, struct tl_outcome *outcome);
void tl_op_destroy_session(struct tl_session *session, struct tracectl_changes *changes);

/* These are in request.c. */
extern const struct nla_policy tl_policy[TRACECTL_A_MAX + 1];

struct tl_op *tl_op_parse(const struct nlattr *attr, struct netlink_ext_ack *extack);
void tl_op_free(struct tl_op *op);

#endif /* TRACECTL_CONTROL_OPERATION_H */
