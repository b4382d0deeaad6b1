/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A probe is what the id in a record means, a rule at a named address, together
 * with its counts.
 *
 * A reader looks an id up when it first meets it, which can be long after the
 * rule was disabled. So a probe outlives its binding for as long as the rings
 * may hold records of it. A rule that is enabled again meanwhile takes its old
 * probe back, so switching a rule on and off does not pile up probes. Probes
 * are changed under the batch mutex, and queries read them under RCU.
 */
#ifndef TRACECTL_MODEL_PROBE_H
#define TRACECTL_MODEL_PROBE_H

#include <linux/rhashtable-types.h>
#include <linux/xarray.h>

#include "base/counter.h"
#include "base/stat.h"
#include "model/rule.h"

struct tl_binding;
struct tl_buffer;
struct tl_cell;
struct tl_life;

struct tl_probe {
	u32 id;
	bool indexed;			/* in probes->disabled */
	u64 born;			/* the generation from which queries show it */
	u64 digest;			/* while it is indexed */
	u64 address;
	atomic64_t missed;		/* calls of its function that a hook did not pass on */
	u64 written;			/* tl_buffer_written() before it was made */
	struct tl_counter hits;
	struct tl_stat __percpu *stat;
	struct tl_cell *others[2];	/* for the keys that do not fit, by the sign of the value */
	struct tl_rule *rule;
	struct tl_binding __rcu *binding;	/* the latest, until that is unlinked */
	struct rhash_head index_node;
	union {
		struct list_head node;	/* in probes->retired or ->marked */
		struct rcu_head rcu;
	};
	char name[];
};

/* The probes of one session. */
struct tl_probes {
	struct xarray by_id;		/* queries read it under RCU */
	u32 last_id;
	u32 most_labels;		/* the largest A_LABELS that any of them has had */
	u64 past_hits;			/* of the probes that have been freed */
	u64 written;			/* for the probes that are born in @written_gen */
	u64 written_gen;
	struct rhashtable disabled;	/* by digest, to be enabled again */
	struct list_head retired;	/* unreachable, but the rings may name them */
	struct list_head marked;	/* retired before the last tl_buffer_mark() */
	struct tl_buffer *buffer;	/* the session's */
	const struct tl_life *life;	/* the session's */
};

int tl_probes_init(struct tl_probes *probes, struct tl_buffer *buffer, const struct tl_life *life);
void tl_probes_destroy(struct tl_probes *probes);
void tl_probes_collect(struct tl_probes *probes);
struct tl_probe *tl_probe_get(struct tl_probes *probes, struct tl_rule *rule, u64 address,
			      const char *name);
bool tl_probe_is(const struct tl_probe *probe, const struct tl_rule *rule, u64 address,
		 const char *name);
void tl_probe_disabled(struct tl_probes *probes, struct tl_probe *probe);
void tl_probe_retire(struct tl_probes *probes, struct tl_probe *probe, bool received_hand_over);

#endif /* TRACECTL_MODEL_PROBE_H */
