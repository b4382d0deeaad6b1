/* SPDX-License-Identifier: GPL-2.0-only */
/* The part of a session that binding.c owns. It stands apart because binding.h needs session.h. */
#ifndef TRACECTL_MODEL_BINDING_TYPES_H
#define TRACECTL_MODEL_BINDING_TYPES_H

#include <linux/hash.h>
#include <linux/list.h>

/* The batch mutex protects this, except where noted. */
struct tl_session_bindings {
	unsigned long salt;		/* constant; spreads them over the global table */
	struct list_head list;
	unsigned int count;		/* as committed; queries read it without the mutex */
	bool throttled;			/* one has just been throttled; set by the event path */
	bool lost_root;			/* a root on a user function has been unbound */
};

static inline void tl_session_bindings_init(struct tl_session_bindings *bindings, u32 session_id)
{
	bindings->salt = (unsigned long)hash_32(session_id, 32) << 4;
	INIT_LIST_HEAD(&bindings->list);
}

#endif /* TRACECTL_MODEL_BINDING_TYPES_H */
