// SPDX-License-Identifier: GPL-2.0-only
/*
 * Takes the stacks of an event. The kernel's stack is unwound here. Of the
 * user's stack only raw bytes and registers are copied, and the reader unwinds
 * it. This works in any context, with preemption off, and never takes a page
 * fault.
 */
#include <linux/sched/task_stack.h>
#include <linux/stacktrace.h>

#include "arch/arch.h"
#include "event/fetch.h"
#include "event/stack.h"

static unsigned int find_frame(const struct tl_stack *stack, unsigned int count, unsigned long ip)
{
	unsigned int i = 0;

	while (i < count && stack->frames[i] != ip)
		i++;
	return i;
}

/* Saves the kernel's stack from @caller outwards, without the frames of the hook itself. */
static void save_kernel_stack(struct tl_stack *stack, unsigned long caller, unsigned long ip)
{
	unsigned int count = stack_trace_save(stack->frames, ARRAY_SIZE(stack->frames), 0);
	unsigned int own = find_frame(stack, count, caller);

	/*
	 * The probed function has no frame yet, so a walk by frame pointers
	 * skips its caller. The caller then takes the place of the function
	 * itself.
	 */
	if (own == count)
		own = find_frame(stack, count, ip);
	if (own < count)
		stack->frames[own] = caller;
	else
		own = 0;
	stack->kernel = stack->frames + own;
	stack->nr_kernel = min_t(unsigned int, count - own, TL_KERNEL_FRAMES);
}

static u32 readable_stack_size(unsigned long sp, u32 limit)
{
	u32 size = 0;
	char byte;

	while (size < limit && tl_read(&byte, sp + size, 1, false))
		size += PAGE_SIZE - offset_in_page(sp + size);
	return round_down(min(size, limit), 8);
}

/* Returns the size that the stacks take in a record. @kernel_caller is 0 under a user probe. */
u32 tl_stack_measure(struct tl_stack *stack, const struct pt_regs *regs,
		     unsigned long kernel_caller, u32 max_user_size)
{
	lockdep_assert_preemption_disabled();
	stack->nr_kernel = 0;
	stack->kernel = stack->frames;
	if (kernel_caller)
		save_kernel_stack(stack, kernel_caller, tl_arch_ip(regs));

	/*
	 * An event in an interrupt gets no user stack: the interrupted task did
	 * not cause it.
	 */
	stack->user = NULL;
	stack->user_size = 0;
	if (in_task() && current->mm && !(current->flags & (PF_KTHREAD | PF_IO_WORKER)) &&
	    user_mode(task_pt_regs(current))) {
		stack->user = task_pt_regs(current);
		stack->user_size = readable_stack_size(tl_arch_sp(stack->user), max_user_size);
	}
	return sizeof(struct tracectl_record_stack) + stack->nr_kernel * sizeof(u64) +
	       stack->user_size;
}

void tl_stack_write(const struct tl_stack *stack, struct tracectl_record_stack *to)
{
	const struct pt_regs *user = stack->user;
	u64 *kernel = (u64 *)(to + 1);

	*to = (struct tracectl_record_stack) { .nr_kernel = stack->nr_kernel };
	memcpy(kernel, stack->kernel, stack->nr_kernel * sizeof(*kernel));
	if (!user)
		return;

	tl_arch_record_stack_regs(to, user);
	/* The stack was readable a moment ago, but another thread may have unmapped it. */
	if (tl_read(kernel + stack->nr_kernel, tl_arch_sp(user), stack->user_size, false))
		to->user_size = stack->user_size;
}
