/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The trees that a thread is in. A tree is the outermost call of a rule with ROLE_ROOT, and
 * rules with RULE_UNDER see only what happens within one. event/tree.c keeps them.
 *
 * A tree may outlive any session or binding, so it holds their numbers and no pointer.
 */
#ifndef TRACECTL_MODEL_TREE_H
#define TRACECTL_MODEL_TREE_H

#include "model/call.h"
#include "model/thread.h"

/* A thread has room for so many: one for each session, and for each fiber. */
#define TL_MAX_TREES		4
#define TL_TREE_SESSIONS	3

struct tl_tree {
	u64 gen;			/* in which its session last had its root's rule */
	u32 sessions[TL_TREE_SESSIONS];	/* its own, and then those that have handed it over */
	bool pending;			/* its verdict comes at its exit */
	bool silent;			/* its root only counts, so it has no records */
	bool is_syscall;
	bool cut_off;			/* its thread exits or execs within it */
	u64 frame;			/* of a user call; see event/frame.h */
	unsigned long return_address;	/* likewise; 0 if unknown */
	struct tl_call_key call;	/* the lineage is set for any kind of call */
	unsigned long function;		/* the key of the root's binding */
	u64 began;
	u64 first_inner;		/* when a root was first called within it, or 0 */
};

struct tl_trees {
	unsigned int count;
	/* While the stack is being unwound, this is the frame of the function that does it. */
	u64 unwinder;
	unsigned long unwinder_caller;
	struct tl_tree tree[TL_MAX_TREES];
};

extern struct tl_thread_part tl_tree_part;

/* This counts the bindings of roots that an event may still find. */
extern unsigned int tl_nr_roots;

/* These need the batch mutex. */
int tl_trees_open(void);
void tl_trees_close_if_unwanted(void);

/* The calls of softirqs, interrupts and NMIs belong to no thread, and have trees of their own. */
DECLARE_PER_CPU(struct tl_trees [3], tl_interrupt_trees);

/*
 * Returns the trees of the present context, or NULL. A hit of a user probe is the thread's
 * @own, even if an interrupt drains it. With @make, the thread gets room if it has none.
 */
static __always_inline struct tl_trees *tl_trees_here(bool own, bool make)
{
	if (likely(own || in_task()))
		return tl_thread_lookup(&tl_tree_part, current, make);
	return raw_cpu_ptr(&tl_interrupt_trees[interrupt_context_level() - 1]);
}

/* This test needs only preemption off, and no event. */
static __always_inline bool tl_is_in_no_tree(void)
{
	const struct tl_trees *trees = tl_trees_here(false, false);

	return !trees || !trees->count;
}

/* This is quicker, and returns false also where it cannot tell at once. See above for @own. */
static __always_inline bool tl_is_plainly_in_no_tree(bool own)
{
	/* Pairs with tl_thread_part_open(). */
	const void *states = smp_load_acquire(&tl_tree_part.states);
	long index;

	if (unlikely(!states || !(own || in_task())))
		return false;
	index = tl_thread_peek();
	if (index < 0)
		return index == -ENOENT;
	return !((const struct tl_trees *)(states + index * tl_tree_part.size))->count;
}

#endif /* TRACECTL_MODEL_TREE_H */
