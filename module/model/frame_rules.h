/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The rules by which a session unwinds user stacks, as its client has sent them (uapi/group.h).
 *
 * They only make the table of groups last longer, so a rule for which there is no room is
 * simply not kept. A rule is never changed or removed, and so is read without a lock.
 */
#ifndef TRACECTL_MODEL_FRAME_RULES_H
#define TRACECTL_MODEL_FRAME_RULES_H

#include "uapi/group.h"

/* A zeroed structure has no memory yet. */
struct tl_frame_rules {
	struct tracectl_frame_rule *slots;	/* a slot is free while its IP is 0 */
};

/* These may sleep, and the first needs the batch mutex. */
int tl_frame_rules_open(struct tl_frame_rules *rules);
void tl_frame_rules_destroy(struct tl_frame_rules *rules);
void tl_frame_rules_add(struct tl_frame_rules *rules, const struct tracectl_frame_rule *rule);

/* This works in any context, once the table is open. */
const struct tracectl_frame_rule *tl_frame_rule_find(const struct tl_frame_rules *rules, u64 space,
						     u64 ip);

#endif /* TRACECTL_MODEL_FRAME_RULES_H */
