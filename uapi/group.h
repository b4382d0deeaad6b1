/* SPDX-License-Identifier: GPL-2.0-only WITH Linux-syscall-note */
/*
 * Groups: the counts of a rule with RULE_GROUP, kept for each distinct key. They are read
 * with TRACECTL_CMD_GROUPS.
 *
 * The key is the rule's fields that are not HIDDEN, and with A_STACK the stack. The
 * histogram is of the field in A_VALUE, or else of the duration. If that field, the key and
 * the predicate are known at the entry, the entry is counted, and otherwise the exit. The
 * rule may have MAX_FIELDS - 1 fields, and its probes have no A_STAT. With A_SAMPLE, the
 * groups count only the hits that are sampled.
 *
 * A session's groups share one table, and stay until the session ends. Once the table is
 * full, it takes no new key, and such hits count in their probe's groups with GROUP_OTHER.
 *
 * One key may have several groups, which the client adds up: because its values have both
 * signs, because two CPUs met it at one moment, or because of how stacks are told apart.
 */
#ifndef _UAPI_TRACECTL_GROUP_H
#define _UAPI_TRACECTL_GROUP_H

#include <linux/types.h>

#define TRACECTL_GROUP_OTHER	(1 << 0)	/* it has no id and no key */
#define TRACECTL_GROUP_NEGATIVE	(1 << 1)	/* its values are below 0; these are their magnitudes */
#define TRACECTL_GROUP_SCHED	(1 << 2)	/* @asleep and @runnable are known */
#define TRACECTL_GROUP_GUESSED	(1 << 3)	/* some frame of its user stack had no rule */

/* May grow at its end. */
struct tracectl_group {
	__u32 id;		/* 1, 2, ... in the order in which the session met the keys */
	__u32 probe;
	__u32 flags;
	__u32 cpu;		/* of its first hit */
	__u64 space;		/* stands for the address space of its user stack */
	__u64 count;		/* of hits, whether or not they are in the histogram */
	__u64 total;		/* these three are as in struct tracectl_stat */
	__u64 min;
	__u64 max;
	__u64 asleep;
	__u64 runnable;
	__u32 first_bucket;	/* the one that A_BUCKETS begins with; all others are empty */
	__u32 reserved;
};

enum tracectl_frame_base {
	TRACECTL_FRAME_OUTERMOST,	/* it has no caller, or none that can be found */
	TRACECTL_FRAME_FROM_SP,
	TRACECTL_FRAME_FROM_BP,
};

/*
 * The module cannot unwind a user stack by itself, since most programs keep no frame
 * pointers. Where it has no rule for a frame, it takes every address of code in the rest of
 * the stack into the key. That never puts two stacks in one group, but leftovers of earlier
 * calls can spread one stack over many. So the client, having unwound a GUESSED group's
 * stack, sends a rule for each of its frames with TRACECTL_CMD_FRAMES.
 *
 * The caller's SP is the base plus @caller_sp. The return address lies just below that.
 */
struct tracectl_frame_rule {
	__u64 space;		/* from the group */
	__u64 ip;		/* of the first frame, as recorded; of any other, its return address */
	__s32 caller_sp;
	__s16 saved_bp;		/* where the caller's BP is, from the caller's SP; 0 if unchanged */
	__u8 base;		/* enum tracectl_frame_base */
	__u8 reserved;
};

#define TRACECTL_MAX_FRAME_RULES	1024	/* in one message */

#endif /* _UAPI_TRACECTL_GROUP_H */
