/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Each thread's time off the CPU, for rules with TRACECTL_RULE_SCHED.
 *
 * A thread has two running totals: the time that it has been asleep, and the time that it
 * has been runnable but had no CPU. hooks/sched.c adds to them, and only while the thread
 * is off the CPU. So a thread can read its own in any context, and they are still right
 * for a hit that a stub has logged since the thread was last switched in. A call notes
 * them at its entry, and its share is how much they have grown by its exit.
 *
 * The totals are kept from a thread's first such entry on. Other threads have none.
 */
#ifndef TRACECTL_MODEL_SCHED_H
#define TRACECTL_MODEL_SCHED_H

#include "model/thread.h"
#include "uapi/record.h"

struct tl_sched {
	struct tracectl_record_sched totals;
	u64 since;	/* when it left the CPU or was woken; 0 while it is on the CPU */
	bool sleeping;
};

extern struct tl_thread_part tl_sched_part;

/* These need the batch mutex. */
int tl_sched_open(void);
void tl_sched_close(void);

void tl_sched_fork(const struct task_struct *child);

/* These are for the current thread. They work in any context, with preemption off. */
struct tracectl_record_sched tl_sched_mark(void);
bool tl_sched_split(struct tracectl_record_sched *split, struct tracectl_record_sched mark,
		    u64 began, u64 duration);

/* This is the mark of an entry at which the totals were not known, or not wanted. */
#define TL_SCHED_UNKNOWN	((struct tracectl_record_sched) { .asleep = U64_MAX })

#endif /* TRACECTL_MODEL_SCHED_H */
