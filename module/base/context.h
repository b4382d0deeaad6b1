/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The batch mutex, and assertions of the locks and contexts that functions need.
 *
 * The assertions compile to nothing in a kernel without lock debugging. With it,
 * those that the event path uses decide from the preemption count or a per-CPU
 * variable and call no function, so they are safe under an ftrace hook and in an
 * NMI.
 */
#ifndef TRACECTL_BASE_CONTEXT_H
#define TRACECTL_BASE_CONTEXT_H

#include <linux/kernel.h>
#include <linux/lockdep.h>
#include <linux/mutex.h>
#include <linux/rcupdate.h>
#include <linux/sched.h>

/*
 * This serialises batches, and protects sessions, bindings, probes, sites and
 * hooks. Only control/batch.c waits for it; a traced task that promotes a site, or
 * demotes its own windows, only tries it.
 */
extern struct mutex tl_batch_mutex;

/* The task that is running a function for tl_batch_call_in_worker(), or NULL. */
extern struct task_struct *tl_batch_worker;

void tl_batch_call_in_worker(void (*func)(void *data), void *data);

#define __tl_in_batch()	(lockdep_is_held(&tl_batch_mutex) != LOCK_STATE_NOT_HELD || \
			 READ_ONCE(tl_batch_worker) == current)
#define __tl_in_rcu()	(!preemptible() || rcu_read_lock_held())

/* The caller holds the batch mutex, or is the worker that its holder waits for. */
#define tl_assert_batch()		lockdep_assert_once(__tl_in_batch())

/* The caller is an RCU reader. Having preemption off counts as that. */
#define tl_assert_rcu()			lockdep_assert_once(__tl_in_rcu())

#define tl_assert_rcu_or_batch()	lockdep_assert_once(__tl_in_rcu() || __tl_in_batch())

/* A bare might_sleep() is also a preemption point, which is not free in any kernel. */
#ifdef CONFIG_DEBUG_ATOMIC_SLEEP
#define tl_assert_may_sleep()		might_sleep()
#else
#define tl_assert_may_sleep()		do { } while (0)
#endif

#endif /* TRACECTL_BASE_CONTEXT_H */
