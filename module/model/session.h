/* SPDX-License-Identifier: GPL-2.0-only */
/* A session: an independent tracer. Unless noted, under the batch mutex. */
#ifndef TRACECTL_SESSION_H
#define TRACECTL_SESSION_H

#include <linux/kref.h>
#include <linux/rhashtable-types.h>
#include <linux/xarray.h>

#include "base/buffer.h"
#include "base/generation.h"

struct pid_namespace;

/* What the batch in progress has done to a session. */
#define TL_SESSION_CHANGED	BIT(0)	/* it gets a RULES record */
#define TL_SESSION_GREW		BIT(1)	/* its scope; breakpoints are wanted */
#define TL_SESSION_SHRANK	BIT(2)	/* its scope; breakpoints are to go */

struct tl_session_config {
	u32 buffer_size;
	u32 on_full;
	u32 timeout_ms;
};

struct tl_session {
	/* Constant, and read by the event path. */
	unsigned long salt;		/* spreads its bindings over the table */
	struct pid_namespace *pid_ns;	/* NULL for the initial one */
	struct tl_buffer buffer;
	u32 id;
	u32 timeout_ms;
	const void *owner;		/* whose end is also the session's */
	char name[TRACECTL_MAX_SESSION + 1];

	struct tl_life life;
	struct kref refs;
	unsigned int touched;
	struct list_head batch_node;	/* in tl_touched_sessions, then the grave */
	struct list_head node;		/* in tl_sessions */
	struct hlist_node name_node;
	struct rcu_head rcu;

	/* binding.c */
	struct list_head bindings;
	unsigned int nr_bindings;	/* as committed; read without the mutex */
	bool throttled;			/* set by the event path */

	/* probe.c */
	struct xarray probes;		/* by id; RCU for readers */
	u32 last_probe_id;
	bool is_heir;			/* it has been handed a process */
	u64 past_hits;			/* of probes since freed */
	struct rhashtable disabled;	/* by digest */
	struct list_head retired;
	struct list_head marked;

	/* site.c */
	struct rhashtable uses;		/* by site; RCU for readers */
	struct list_head use_list;

	/* scope.c, under its lock */
	struct list_head members;
	unsigned int nr_irregular;	/* members that are not whole processes */
	bool overlaps;			/* two members may hold one task */

	/* block.c: tl_buffer_consumed() + 1 when a writer last gave up */
	u64 stalled_at;
};

/* Alive, or about to be. */
extern struct list_head tl_sessions;
extern struct list_head tl_touched_sessions;

struct tl_session *tl_session_create(const char *name, const struct tl_session_config *config,
				     const void *owner);
void tl_session_destroy(struct tl_session *session);
struct tl_session *tl_session_find(const char *name);
void tl_session_touch(struct tl_session *session, unsigned int how);
void tl_sessions_settle(void);
bool tl_sessions_reap(void);

/* Without the mutex. */
struct tl_session *tl_session_peek(u32 id);
struct tl_session *tl_session_get(u32 id);
struct tl_session *tl_session_get_named(const char *name);
struct tl_session *tl_session_get_next(unsigned long *id);
void tl_session_put(struct tl_session *session);

static inline bool tl_session_destroyed(const struct tl_session *session)
{
	return READ_ONCE(session->life.dead) <= tl_gen();
}

#endif /* TRACECTL_SESSION_H */
