/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The frame of a user call: the word at the end of a record that says where on which
 * stack the call is (uapi/record.h). A reader nests calls by it, since the order of the
 * records misleads after an exception, and where fibers or goroutines share a thread.
 */
#ifndef TRACECTL_EVENT_FRAME_H
#define TRACECTL_EVENT_FRAME_H

#include <linux/sched/signal.h>
#include <linux/sizes.h>

#include "arch/arch.h"
#include "uapi/record.h"

/* No two goroutines have their struct g within so many bytes. */
#define TL_GOROUTINE_SPACING	256

struct tl_own_stack {
	unsigned long top;
	unsigned long size;
};

/*
 * Estimates the stack that the thread @task was started with, without a look at the
 * mappings. The limit on the first thread's stack is also the usual size of the others.
 */
static __always_inline struct tl_own_stack tl_own_stack_of(struct task_struct *task,
							   const struct mm_struct *mm)
{
	unsigned long limit = task_rlimit(task, RLIMIT_STACK);

	if (thread_group_leader(task))
		return (struct tl_own_stack) { mm->start_stack, min_t(u64, limit, SZ_1G) };
	return (struct tl_own_stack) { tl_arch_thread_stack_top(task), min_t(u64, limit, SZ_8M) };
}

static __always_inline struct tl_own_stack tl_own_stack(const struct mm_struct *mm)
{
	return tl_own_stack_of(current, mm);
}

static __always_inline u64 tl_frame(struct tl_own_stack own, unsigned long slot)
{
	slot = round_down(slot, sizeof(long));
	return likely(own.top - slot < own.size) ? slot : slot | TRACECTL_FRAME_OTHER;
}

static __always_inline u64 tl_go_frame(unsigned long goroutine, u32 depth)
{
	depth = round_down(depth, sizeof(long));
	return TRACECTL_FRAME_GO | (goroutine / TL_GOROUTINE_SPACING & GENMASK(29, 0)) << 32 | depth;
}

#endif /* TRACECTL_EVENT_FRAME_H */
