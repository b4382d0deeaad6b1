/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The open calls of user functions in one process. They are found by where
 * their return address lies, not by thread or order: fibers and goroutines
 * return out of order and on other threads, and an exception returns not at all.
 *
 * Task context, with preemption off.
 */
#ifndef TRACECTL_CALLS_H
#define TRACECTL_CALLS_H

#include <linux/types.h>

struct tl_calls;
struct tl_values;

struct tl_call_key {
	unsigned long stack;	/* 0; or the goroutine; or a uretprobe's site */
	unsigned long slot;	/* of the return address; in Go, below the stack's top */
	u32 lineage;
};

struct tl_call {
	struct tl_call *next;
	struct tl_call_key key;
	unsigned long function;		/* the key of its binding */
	unsigned long return_address;	/* 0 if a uretprobe hides it */
	u64 time;
	u64 gen;
	u32 session;			/* 0 if it is to have no exit record */
	pid_t tid;
	u64 digest;			/* of the rule that made @saved */
	struct tl_values *saved;
};

struct tl_calls *tl_calls_alloc(void);
void tl_calls_free(struct tl_calls *calls);
struct tl_call *tl_call_alloc(void);
void tl_call_free(struct tl_call *call);
void tl_call_cache_drain(void);

struct tl_call *tl_calls_take(struct tl_calls *calls, const struct tl_call_key *key);
struct tl_call *tl_calls_put(struct tl_calls *calls, struct tl_call *list);
struct tl_call *tl_calls_copy(struct tl_calls *calls, pid_t tid, pid_t new_tid);

#endif /* TRACECTL_CALLS_H */
