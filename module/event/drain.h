/* SPDX-License-Identifier: GPL-2.0-only */
/* Turning the hits that stubs have logged into events; drain.c says when and how. */
#ifndef TRACECTL_EVENT_DRAIN_H
#define TRACECTL_EVENT_DRAIN_H

#include <linux/percpu.h>

#include "base/guard.h"
#include "event/backlog.h"

/* What a CPU knows of the jumps of the task that it runs. It changes with interrupts off. */
struct tl_jump_cpu {
	struct tl_space *space;		/* NULL unless the task's mm has one */
	struct tl_hit_buffer *buffer;	/* NULL unless that has one for this CPU */

	/* These say how the buffer was last opened. */
	unsigned long empty;		/* the cursor while it holds no hit */
	struct tl_clock_sample opened;
	u64 gen;
};

DECLARE_PER_CPU(struct tl_jump_cpu, tl_jump_cpu);

/* These work in any context but NMI. */
bool tl_drain_here(void);
void tl_drain_for_fault(void);
void __tl_drain_pending(void);

/* These need interrupts off. */
void tl_drain_for_switch(struct task_struct *next);
bool tl_drain_for_room(void);

/* These interrupt other CPUs and wait for them, and so need interrupts on. */
void tl_drain_space(struct tl_space *space);
void tl_drain_buffers(void);
void tl_drain_all_cpus(void);

/* Tells whether the current task may have logged hits that are yet to be served. */
static __always_inline bool tl_drain_may_be_pending(void)
{
	return static_branch_unlikely(&tl_jumps_in_use) && raw_cpu_read(tl_jump_cpu.buffer);
}

/*
 * Whoever is about to write a record for the current task calls this first, so that
 * the record follows the hits that the task has logged. It needs preemption off.
 */
static __always_inline void tl_drain_pending(void)
{
	if (tl_drain_may_be_pending())
		__tl_drain_pending();
}

#endif /* TRACECTL_EVENT_DRAIN_H */
