/* SPDX-License-Identifier: GPL-2.0-only */
/* The part of a session that scope.c owns. It stands apart because scope.h needs session.h. */
#ifndef TRACECTL_MODEL_SCOPE_TYPES_H
#define TRACECTL_MODEL_SCOPE_TYPES_H

#include <linux/list.h>

/* This is changed under tl_scope_lock, except where noted. */
struct tl_scope {
	struct list_head members;	/* in the order of their serials */
	unsigned int nr_non_process;	/* members that are a thread, or wide */
	bool overlaps;			/* two members may hold the same task */
	bool crossed;			/* a task has entered or left a wide member; no lock */
	u64 last_exit;			/* the time at which an exit last removed a member */
};

static inline void tl_scope_init(struct tl_scope *scope)
{
	INIT_LIST_HEAD(&scope->members);
}

/* Without the lock, the answer may be out of date as soon as it is given. */
static inline bool tl_scope_is_empty(const struct tl_scope *scope)
{
	return list_empty(&scope->members);
}

#endif /* TRACECTL_MODEL_SCOPE_TYPES_H */
