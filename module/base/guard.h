/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The recursion guard.
 *
 * The event path calls kernel functions, such as the clock's, and a rule may
 * trace those. Each CPU therefore notes that it is in the event path, and in
 * which context: task, softirq, interrupt or NMI. A hit in another context has
 * interrupted the event, and is served. A hit in the same context was caused by
 * the event path itself, and is only counted as lost.
 *
 * An event holds the guard, with preemption off, from before it reads the clock
 * until its records are committed. A reader's flush relies on that: a CPU that
 * is outside the guard has no record in the making.
 */
#ifndef TRACECTL_BASE_GUARD_H
#define TRACECTL_BASE_GUARD_H

#include <linux/lockdep.h>
#include <linux/percpu.h>
#include <linux/preempt.h>

/* This holds the preempt_count() of this CPU's innermost event, or 0 outside events. */
DECLARE_PER_CPU(u32, tl_guard);

#define TL_CONTEXT_MASK	(NMI_MASK | HARDIRQ_MASK | SOFTIRQ_OFFSET)

/* The caller is inside the guard, and so has preemption off. */
#define tl_assert_guard()	lockdep_assert_once(raw_cpu_read(tl_guard))

/* Returns what to pass to tl_guard_leave(): 0 unless this interrupts an event. */
static __always_inline u32 tl_guard_enter(void)
{
	u32 outer = raw_cpu_read(tl_guard);

	lockdep_assert_preemption_disabled();

	/* The value is never 0, even in a kernel that does not count preempt_disable(). */
	raw_cpu_write(tl_guard, preempt_count() + !IS_ENABLED(CONFIG_PREEMPT_COUNT));
	barrier();
	return outer;
}

static __always_inline void tl_guard_leave(u32 outer)
{
	barrier();
	raw_cpu_write(tl_guard, outer);
}

/* Tells whether the event that has just entered was caused by the event path. */
static __always_inline bool tl_guard_recursed(u32 outer)
{
	return outer && !((outer ^ preempt_count()) & TL_CONTEXT_MASK);
}

/* These two enter and leave the guard, and turn preemption off and on as well. */
static __always_inline u32 tl_guard_begin(void)
{
	preempt_disable_notrace();
	return tl_guard_enter();
}

static __always_inline void tl_guard_end(u32 outer)
{
	tl_guard_leave(outer);
	preempt_enable_notrace();
}

#endif /* TRACECTL_BASE_GUARD_H */
