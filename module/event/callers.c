// SPDX-License-Identifier: GPL-2.0-only
/*
 * Makes a hash of the return addresses on an event's stacks.
 *
 * The kernel's stack has been unwound. The user's is walked by the rules that the client has
 * sent for its frames. From the first frame without one, every word that points into code is
 * taken for a return address, together with its place. The true ones are among those.
 *
 * The walk reads the traced program's memory, and rules that are not trusted. Each step must
 * lead upwards within the part of the stack that the record would hold, so it ends. This works
 * in any context, with preemption off, and never takes a page fault.
 */
#include <linux/sizes.h>
#include <linux/uaccess.h>

#include "arch/arch.h"
#include "base/pages.h"
#include "event/callers.h"
#include "event/load.h"

/* A word that is so near to the stack pointer is taken for the address of a variable. */
#define NEAR_STACK	SZ_64K

struct walk {
	unsigned long ip, sp, bp;
	unsigned long start, end;	/* of what may be read */
	u64 hash;
};

static bool read_word(const struct walk *walk, unsigned long address, unsigned long *word)
{
	u64 value;

	if (address < walk->start || address > walk->end || walk->end - address < sizeof(value) ||
	    !tl_try_user_number(&value, address, sizeof(value)))
		return false;
	*word = value;
	return true;
}

/* Moves to the caller, and returns false if there is none to be found. */
static bool step_to_caller(struct walk *walk, const struct tracectl_frame_rule *rule)
{
	unsigned long sp = (rule->base == TRACECTL_FRAME_FROM_BP ? walk->bp : walk->sp) +
			   rule->caller_sp;

	if (rule->base == TRACECTL_FRAME_OUTERMOST || sp < walk->sp + sizeof(long) ||
	    !read_word(walk, sp - sizeof(long), &walk->ip) || !walk->ip)
		return false;

	/* After an epilogue has popped it, BP's place is below the stack, and BP is right. */
	if (rule->saved_bp)
		read_word(walk, sp + rule->saved_bp, &walk->bp);
	walk->sp = sp;
	walk->hash = tl_hash_word(walk->hash, walk->ip);
	return true;
}

static void guess_the_rest(struct walk *walk)
{
	unsigned long address, word, code_page = 0;

	/* If BP is a frame pointer, it tells which of the words are the true ones. */
	if (walk->bp - walk->sp < walk->end - walk->sp)
		walk->hash = tl_hash_word(walk->hash, walk->bp - walk->sp);

	for (address = walk->sp; read_word(walk, address, &word); address += sizeof(word)) {
		if (tl_is_null(word) || word >= TASK_SIZE_MAX ||
		    word - walk->sp + NEAR_STACK < 2 * NEAR_STACK)
			continue;
		if ((word & PAGE_MASK) != code_page && !tl_maps_code(current->mm, word))
			continue;
		code_page = word & PAGE_MASK;
		walk->hash = tl_hash_word(tl_hash_word(walk->hash, address - walk->sp), word);
	}
}

/* An exec gives a process other code at the same addresses. */
static u64 current_space(void)
{
	return tl_hash_word(tl_hash_word(current->tgid, current->group_leader->start_time),
			    current->self_exec_id) ?: 1;
}

/* @stack has been measured. */
struct tl_callers tl_identify_callers(const struct tl_stack *stack,
				      const struct tl_frame_rules *rules)
{
	const struct tracectl_frame_rule *rule;
	struct tl_callers callers = {};
	struct walk walk = {};
	unsigned int i;

	for (i = 0; i < stack->nr_kernel; i++)
		callers.hash = tl_hash_word(callers.hash, stack->kernel[i]);
	if (!stack->user)
		return callers;

	callers.space = current_space();
	walk.ip = tl_arch_ip(stack->user);
	walk.sp = tl_arch_sp(stack->user);
	walk.bp = frame_pointer((struct pt_regs *)stack->user);
	walk.start = walk.sp;
	walk.end = walk.sp + stack->user_size;
	walk.hash = tl_hash_word(tl_hash_word(callers.hash, callers.space), walk.ip);

	pagefault_disable();
	do {
		rule = tl_frame_rule_find(rules, callers.space, walk.ip);
	} while (rule && step_to_caller(&walk, rule));
	if (!rule)
		guess_the_rest(&walk);
	pagefault_enable();

	callers.hash = walk.hash;
	callers.guessed = !rule;
	return callers;
}
