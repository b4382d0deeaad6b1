/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The recursion guard, held with preemption off from before an event reads the
 * clock until its records are committed. An event may interrupt another, but
 * one that the event path itself causes is only counted. A flush looks at the
 * guard to tell when a CPU has no record in the making.
 */
#ifndef TRACECTL_GUARD_H
#define TRACECTL_GUARD_H

#include <linux/percpu.h>
#include <linux/preempt.h>

/* The context of this CPU's innermost event, or 0. */
DECLARE_PER_CPU(u32, tl_guard);

/* Returns false on recursion. Otherwise pass *@outer to tl_guard_leave(). */
static __always_inline bool tl_guard_enter(u32 *outer)
{
	u32 context = (preempt_count() & (NMI_MASK | HARDIRQ_MASK | SOFTIRQ_OFFSET)) | 1;

	*outer = raw_cpu_read(tl_guard);
	if (unlikely(*outer == context))
		return false;
	raw_cpu_write(tl_guard, context);
	barrier();
	return true;
}

static __always_inline void tl_guard_leave(u32 outer)
{
	barrier();
	raw_cpu_write(tl_guard, outer);
}

/* For what is not a hit, and so cannot recurse. Turns preemption off too. */
static __always_inline u32 tl_guard_begin(void)
{
	u32 outer;

	preempt_disable_notrace();
	tl_guard_enter(&outer);
	return outer;
}

static __always_inline void tl_guard_end(u32 outer)
{
	tl_guard_leave(outer);
	preempt_enable_notrace();
}

#endif /* TRACECTL_GUARD_H */
