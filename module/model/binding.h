/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A binding is one session's rule at one function or marker, for a lifetime.
 *
 * It ties together what a hit needs: the rule, the probe that names its
 * records, and the session's rings. It also keeps the function's sites hooked.
 * Bindings are changed under the batch mutex. The event path finds one, with
 * preemption off, in a global hash table, by the session and a key that the
 * hook's handler already has.
 */
#ifndef TRACECTL_MODEL_BINDING_H
#define TRACECTL_MODEL_BINDING_H

#include <linux/hash.h>
#include <linux/rculist.h>

#include "model/probe.h"
#include "model/session.h"
#include "model/site.h"

#define TL_BINDING_BITS	16

/*
 * This stands for the operation that made a binding in the batch in progress.
 * The binding is counted in it, and a failure of the binding is reported with
 * its tag.
 */
struct tl_origin {
	u32 tag;
	struct tracectl_changes changes;
};

struct tl_binding {
	struct hlist_node node;
	unsigned long key;
	struct tl_session *session;
	struct tl_life life;
	/*
	 * These are the first word of its records, or 0 if the rule is not
	 * plain and so its events take the slow path.
	 */
	u64 plain_entry;
	u64 plain_exit;
	u64 direct_entry;		/* likewise, without the size; see event/direct.c */
	u64 under_entry;		/* takes the place of @plain_entry with RULE_UNDER */
	struct tl_ring __percpu *rings;
	const struct tl_rule *rule;
	u64 __percpu *hits;
	u32 id;
	u32 flags;			/* TRACECTL_SITE_* */
	struct tl_probe *probe;
	struct tl_site *site;

	/*
	 * The event path writes these, if the rule has a max_rate. @window is the start of the
	 * second in which hits are being counted, and has nothing to do with jumps.
	 */
	u64 window;
	atomic_t in_window;
	bool throttled;

	bool simple_calls;		/* its calls have exits, no loop and no saved values */
	u8 trap_reason;			/* why it keeps its sites on traps, or 0 */
	bool replaces;			/* another rule at the same function */
	bool records_all;		/* though it has a role; see enum tracectl_role */
	u16 nr_exits;
	u16 nr_used;			/* sites that it keeps hooked, ->site first */
	struct tl_origin *origin;	/* NULL once its first batch is over */
	struct list_head session_node;
	struct list_head batch_node;	/* stamped; once dead, to be freed */
	struct tl_site *exits[];
};

/* The hash table is allocated only while there are sessions. */
extern struct hlist_head *tl_bindings;

/* This counts the bindings with RULE_SCHED that an event may still find. */
extern unsigned int tl_nr_sched_bindings;

static __always_inline struct hlist_head *tl_binding_bucket(unsigned long key,
							    const struct tl_session *session)
{
	return &tl_bindings[hash_32(key + session->bindings.salt, TL_BINDING_BITS)];
}

static __always_inline struct tl_binding *tl_binding_find(unsigned long key,
							  const struct tl_session *session, u64 gen)
{
	struct tl_binding *binding;

	tl_assert_rcu_or_batch();
	hlist_for_each_entry_rcu_notrace(binding, tl_binding_bucket(key, session), node) {
		if (likely(binding->key == key && binding->session == session &&
			   tl_alive(&binding->life, gen)))
			return binding;
	}
	return NULL;
}

int tl_bindings_open(void);
void tl_bindings_close(void);
int tl_bind(struct tl_session *session, struct tl_rule *rule, struct file *file,
	    const struct tl_target *target, struct tl_origin *origin);
int tl_bind_like(struct tl_session *session, struct tl_session *other, struct tl_origin *origin);
struct tl_binding *tl_binding_at(struct tl_session *session, const struct tl_source *source,
				 struct file *file, u64 address);
struct tl_binding *tl_binding_by_id(struct tl_session *session, u32 id);
void tl_unbind(struct tl_binding *binding);
unsigned int tl_unbind_all(struct tl_session *session);
void tl_bindings_drop_unwinders(void);
void tl_bindings_throttle(struct tl_session *session);
struct tl_binding *tl_bindings_check_hooked(int *err);
struct tl_binding *tl_bindings_find_refused(int *err);
void tl_bindings_settle(void);
bool tl_bindings_reap(void);

/* RCU is enough for this one. */
u8 tl_binding_trap_reason(const struct tl_binding *binding);

#endif /* TRACECTL_MODEL_BINDING_H */
