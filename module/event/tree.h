/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Beginning and ending trees, and telling whether a hit is within one; tree.c explains how.
 * These run in any context, inside the recursion guard, except where noted.
 */
#ifndef TRACECTL_EVENT_TREE_H
#define TRACECTL_EVENT_TREE_H

#include "event/event.h"
#include "model/tree.h"

struct tl_tree *tl_tree_search(const struct tl_binding *binding, struct tl_trees *trees, u64 time,
			       u64 frame, bool by_jump);
struct tl_tree *tl_tree_begin(const struct tl_binding *binding, const struct tl_event *event);
void tl_tree_note_call(const struct tl_binding *binding, const struct tl_call *call);
void tl_tree_note_inner(struct tl_tree *tree, const struct tl_binding *binding, u64 time,
			bool wanted);
struct tl_tree *tl_tree_of_exit(const struct tl_binding *binding, const struct tl_event *event,
				const struct tl_return *call, bool *outermost);
void tl_tree_judge(struct tl_tree *tree, const struct tl_binding *binding,
		   const struct tl_event *event, u64 began, enum tracectl_tree_state verdict);
void tl_trees_unwind(const struct tl_event *event);
bool tl_trees_check_doubt(void);
void tl_trees_forget_call(u32 session, unsigned long function, u64 frame, u64 began);

/* These need only preemption off. They are for the current thread. */
void tl_trees_fork(const struct task_struct *child);
void tl_trees_abandon(bool user_calls_only);

/* Returns the innermost tree of the binding's session that an entry or a marker is in, or NULL. */
static __always_inline struct tl_tree *tl_tree_around(const struct tl_binding *binding,
						      struct tl_event event)
{
	struct tl_trees *trees = tl_trees_here(event.frame, false);

	if (!trees || !trees->count)
		return NULL;
	return tl_tree_search(binding, trees, event.time, event.frame, event.by_jump);
}

/*
 * A hit that came by a jump can only be judged by where it is on the stack. This returns the
 * frame below which tl_tree_around() would find any such hit in a tree of @session, or 0.
 */
static __always_inline u64 tl_tree_frame(const struct tl_session *session, u64 gen)
{
	const struct tl_trees *trees = tl_trees_here(true, false);
	const struct tl_tree *tree;

	if (!trees || trees->count != 1)
		return 0;

	tree = trees->tree;
	return tree->sessions[0] == session->id && tree->gen == gen &&
	       tree->frame < TRACECTL_FRAME_OTHER ? tree->frame : 0;
}

/* Tells whether the next hit of @task must wait for tl_trees_check_doubt(). */
static __always_inline bool tl_trees_in_doubt(const struct task_struct *task)
{
	const struct tl_trees *trees = tl_thread_find(&tl_tree_part, task);

	return trees && unlikely(trees->unwinder);
}

/* Ends any tree that is left of a call in the kernel, once its exit has been served. */
static __always_inline void tl_trees_call_ended(unsigned long function, u64 began)
{
	if (unlikely(!tl_is_in_no_tree()))
		tl_trees_forget_call(0, function, 0, began);
}

#endif /* TRACECTL_EVENT_TREE_H */
