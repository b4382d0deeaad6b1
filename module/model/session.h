/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A session is an independent tracer, with its own rules, scope and rings.
 *
 * Sessions are created and destroyed by batches, and have a lifetime like
 * everything that events consult. The structure outlives that for as long as a
 * reader or a waiting thread has a reference to it. The batch mutex protects
 * it, except where noted.
 */
#ifndef TRACECTL_MODEL_SESSION_H
#define TRACECTL_MODEL_SESSION_H

#include <linux/kref.h>

#include "base/buffer.h"
#include "base/generation.h"
#include "model/binding_types.h"
#include "model/groups.h"
#include "model/probe.h"
#include "model/scope_types.h"
#include "model/site.h"

struct pid_namespace;

/* These say what the batch in progress has done to a session. */
#define TL_SESSION_CHANGED	BIT(0)	/* it gets a RULES record */
#define TL_SESSION_GREW		BIT(1)	/* its scope grew: insert breakpoints */
#define TL_SESSION_SHRANK	BIT(2)	/* its scope shrank: remove breakpoints */

struct tl_session_config {
	u32 buffer_size;
	u32 on_full;
	u32 timeout_ms;
};

struct tl_session {
	/* Each of these parts belongs to the file that declares its type. */
	struct tl_session_bindings bindings;
	struct tl_buffer buffer;
	struct tl_scope scope;
	struct tl_probes probes;
	struct tl_uses uses;
	struct tl_groups groups;

	/* These never change, so anybody who has the session may read them. */
	struct pid_namespace *pid_ns;	/* NULL for the initial one */
	u32 id;
	u32 timeout_ms;			/* how long a thread waits for the reader */
	const void *owner;		/* the client that it ends with, or NULL */
	char name[TRACECTL_MAX_SESSION + 1];

	unsigned long gaps;		/* a bit for each tracectl_gap_cause; set atomically */

	struct tl_life life;
	struct kref refs;
	unsigned int touched;		/* TL_SESSION_* */
	bool received_hand_over;	/* a process has been handed to it, at any time */
	struct list_head batch_node;	/* in tl_touched_sessions; once dead, to be freed */
	struct list_head node;		/* in tl_sessions */
	struct hlist_node name_node;
	struct rcu_head rcu;
};

/*
 * These list the sessions that are alive or about to be, and those that the
 * batch in progress has touched.
 */
extern struct list_head tl_sessions;
extern struct list_head tl_touched_sessions;

struct tl_session *tl_session_create(const char *name, const struct tl_session_config *config,
				     const void *owner);
void tl_session_destroy(struct tl_session *session);
struct tl_session *tl_session_find(const char *name);
void tl_session_touch(struct tl_session *session, unsigned int how);
void tl_sessions_settle(void);
bool tl_sessions_reap(void);

/* These do not need the batch mutex. */
struct tl_session *tl_session_peek(u32 id);
struct tl_session *tl_session_get(u32 id);
struct tl_session *tl_session_get_named(const char *name);
struct tl_session *tl_session_get_next(unsigned long *id);
void tl_session_put(struct tl_session *session);

static inline bool tl_session_destroyed(const struct tl_session *session)
{
	return tl_has_ended(&session->life);
}

#endif /* TRACECTL_MODEL_SESSION_H */
