// SPDX-License-Identifier: GPL-2.0-only
/*
 * The traps that the module has put in a process, apart from those of uprobes.
 *
 * A thread that comes to an instruction under a jump meets a trap, and is sent to
 * that instruction's place in the stub. A stub traps when it cannot log a hit: its
 * buffer is full, or the thread has no buffer on this CPU or no claim to its stack.
 * Then the buffer is drained, whatever is lacking is provided, and the stub tries
 * again.
 *
 * The traps arrive through a die notifier, which may not sleep, so the thread does
 * whatever needs to sleep on its way back to user space. Interrupts are off from
 * the trap onwards. So once a CPU has answered an interrupt, no trap from before is
 * still on its way here.
 */
#include <linux/kdebug.h>
#include <linux/sched/task_stack.h>

#include "base/compat.h"
#include "hooks/jump/claim.h"
#include "hooks/jump/patch.h"
#include "hooks/jump/redirect.h"
#include "hooks/jump/region.h"
#include "hooks/jump/wait.h"
#include "model/scope.h"

/* Tells whether the current task is traced, but has no table for its open calls. */
static bool lacks_calls(void)
{
	struct tl_process *process = tl_process_find(current);

	return tl_may_be_held(process) && !(process && READ_ONCE(process->calls));
}

static int provide_calls(void)
{
	guard(preempt)();
	return lacks_calls() && !tl_process_calls(current) ? -ENOMEM : 0;
}

/* The thread does this on its way back to the stub, where it may sleep. */
static void equip_thread(void *sp)
{
	struct tl_space *space = current->mm ? tl_space_get(current->mm) : NULL;
	int err = 0;

	if (!space)
		return;
	mutex_lock(&space->lock);
	/* While it has a window, there is a session, and the thread's exit will be seen. */
	if (space->nr_windows)
		err = tl_region_add_buffer(space, raw_smp_processor_id()) ?:
		      tl_claim_stack(space, (unsigned long)sp) ?: provide_calls();
	mutex_unlock(&space->lock);
	tl_drain_here();

	/* It cannot get past the jump, so the jump has to go. */
	if (err && err != -EAGAIN && !fatal_signal_pending(current)) {
		tl_space_refuse(space, TRACECTL_TRAP_MEMORY);
		tl_wait_for_review(NULL);
	}
	tl_space_put(space);
}

static int handle_stub_trap(struct tl_space *space, struct tl_window *window,
			    struct pt_regs *regs, unsigned long address)
{
	const struct tl_arch_mark *mark = tl_window_mark(window, address);
	unsigned long sp;

	/* The copy of a trap of the program's own is the program's business. */
	if (!tl_arch_mark_is_trap(mark))
		return NOTIFY_DONE;

	instruction_pointer_set(regs, address);
	if (!tl_drain_for_room())
		return NOTIFY_STOP;

	/* The thread is back at the site, where it could meet a second trap. */
	instruction_pointer_set(regs, tl_arch_log_before_trap(address));
	sp = tl_arch_sp(regs);
	if (!raw_cpu_read(tl_jump_cpu.buffer) || lacks_calls() ||
	    !tl_claim_covers(tl_claim_find(space, current), sp))
		tl_on_resume(current, equip_thread, (void *)sp);
	return NOTIFY_STOP;
}

/* Tells whether the trap at byte @offset of @window is one that the module has put there. */
static bool is_our_trap(struct tl_window *window, unsigned int offset, bool breakpoint)
{
	bool differs;
	u8 state;

	/* Pairs with tl_patch_apply(). */
	if (smp_load_acquire(&window->state) == TL_WINDOW_PATCHING)
		return true;

	differs = tl_patch_is_gone(window);
	/* Pairs with tl_patch_restore(). */
	smp_rmb();
	state = READ_ONCE(window->state);

	/*
	 * The breakpoints that will stay are left to uprobes again, so that no further thread
	 * enters the stub.
	 */
	if (state == TL_WINDOW_RESTORING)
		return !breakpoint || !test_bit(offset, &window->breakpoints);

	/* The process has replaced or discarded the page. */
	if (differs) {
		tl_window_doom(window);
		tl_defer(TL_DEFER_REVIEW_JUMPS);
	}
	return !differs;
}

static int on_trap(struct notifier_block *block, unsigned long event, void *data)
{
	struct die_args *args = data;
	unsigned long address = tl_arch_trap_address(event, args), offset;
	struct tl_space *space = address ? tl_space_find(current->mm) : NULL;
	struct tl_window *window;
	struct tl_range *range;
	struct tl_space *known;

	if (!space)
		return NOTIFY_DONE;
	lockdep_assert_irqs_disabled();
	range = tl_range_find(space, address, 1);
	if (!range || range->kind == TL_RANGE_PAD)
		return NOTIFY_DONE;

	/*
	 * Every CPU learns of a space before it gets a window, and again at each context switch.
	 * But a trap that nobody claims kills the process, so the claim does not rest on that.
	 */
	known = raw_cpu_read(tl_jump_cpu.space);
	if (WARN_ONCE(known != space, "tracectl: this CPU had %s space, so hits may have been lost",
		      known ? "another" : "no"))
		tl_drain_here();

	window = tl_range_window(range);
	if (range->kind == TL_RANGE_STUB)
		return handle_stub_trap(space, window, args->regs, address);

	offset = address - range->start;
	if (offset >= TRACECTL_JUMP_SIZE || window->entries[offset] < 0 ||
	    !is_our_trap(window, offset, tl_arch_trap_is_breakpoint(event)))
		return NOTIFY_DONE;
	instruction_pointer_set(args->regs, tl_window_stub(window) + window->entries[offset]);
	return NOTIFY_STOP;
}

static struct notifier_block trap_notifier = {
	.notifier_call = on_trap,
	/* Uprobes would take any breakpoint of a process that has some of theirs. */
	.priority = INT_MAX,
};

int tl_redirect_start(void)
{
	tl_assert_batch();
	return register_die_notifier(&trap_notifier);
}

void tl_redirect_stop(void)
{
	tl_assert_batch();
	unregister_die_notifier(&trap_notifier);
}
