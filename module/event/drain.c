// SPDX-License-Identifier: GPL-2.0-only
/*
 * The drain: from the hits that stubs have logged to ordinary events.
 *
 * A stub only appends to a buffer. All else that a trap's handler does is done
 * here, later and for many hits at once, by the same code (backlog.c). For the
 * result to be the same, the hits must be served before anything happens that they
 * should precede. So a buffer is drained
 *
 *  - when its thread is switched out, so a buffer only ever holds hits of the task
 *    that its CPU is running, and "current" is the task that made them;
 *  - before any other event on that CPU, and before the thread takes a signal,
 *    exits, execs, or changes its name or cgroup;
 *  - when it is full, at a reader's flush, and around a commit.
 *
 * A drain can therefore run under any of the kernel's locks, the scheduler's
 * included. It has interrupts off, and never calls the allocator. Instead, each
 * drain ends by opening the buffer: it resets the cursor, and leaves room for only
 * as many hits as this CPU has spare records of open calls. If there are none, the
 * process has no table of open calls, or the thread must wait for a reader, the
 * buffer gets no room at all. The next hit then traps. That trap holds no lock, so
 * it may allocate atomically, and provides what is lacking.
 *
 * Before a drain, a thread that is inside a stub is put back at the instruction
 * that it stands for, as rseq does, and a hit that it has logged for that
 * instruction is taken back. That is why stubs need no atomic instruction.
 */
#include <linux/sched/task_stack.h>
#include <linux/smp.h>

#include "event/block.h"
#include "event/drain.h"
#include "event/tree.h"
#include "model/call.h"
#include "model/scope.h"

/* A buffer that is opened for n hits takes at most n, since none is smaller than this. */
#define HIT_SIZE	sizeof(struct tl_arch_hit)
#define MAX_HITS	((TL_HIT_BUFFER_SIZE - TL_ARCH_BUFFER_FULL) / HIT_SIZE)

/* A ring that blocks has half of its room left when a buffer is opened. */
#define RING_BYTES_PER_HIT	1024
static_assert(TL_MAX_JUMP_RECORD < RING_BYTES_PER_HIT / 2);

DEFINE_PER_CPU(struct tl_jump_cpu, tl_jump_cpu);

/* A virtual CPU can lose milliseconds between two readings, so such a sample is taken again. */
static struct tl_clock_sample sample_clocks(void)
{
	unsigned int tries = 3;
	u64 before, after, time;

	do {
		before = tl_arch_cycles();
		time = ktime_get_mono_fast_ns();
		after = tl_arch_cycles();
	} while (after - before > 2 * tl_arch_cycles_per_us() && --tries);
	return (struct tl_clock_sample) { time, before + (after - before) / 2 };
}

/*
 * During a context switch, and in an exec, the CPU's buffer is not the current task's. A kernel
 * thread has none, even if it has borrowed the mm of the task that it is switching to.
 */
static bool has_own_buffer(const struct tl_jump_cpu *cpu)
{
	return cpu->buffer && cpu->space->mm == current->mm && !(current->flags & PF_KTHREAD);
}

static bool has_hits(const struct tl_jump_cpu *cpu)
{
	return has_own_buffer(cpu) && READ_ONCE(cpu->buffer->slot->cursor) != cpu->empty;
}

/* Returns the clocks if it has had to read them, and otherwise zeroes. */
static struct tl_clock_sample drain_buffer(struct tl_jump_cpu *cpu)
{
	const struct tl_hit_buffer *buffer = cpu->buffer;
	struct tl_backlog backlog;

	/* An exiting task was drained when it began to exit, and its open calls may be gone. */
	if (!has_own_buffer(cpu) || current->flags & PF_EXITING)
		return (struct tl_clock_sample) {};
	backlog.oldest = cpu->empty - buffer->address;
	backlog.latest = READ_ONCE(buffer->slot->cursor) - buffer->address;
	if (backlog.latest >= backlog.oldest)
		return (struct tl_clock_sample) {};

	backlog.space = cpu->space;
	backlog.buffer = buffer;
	backlog.opened = cpu->opened;
	backlog.now = sample_clocks();
	backlog.gen = cpu->gen;
	tl_calls_reserve(0);
	tl_backlog_serve(&backlog);
	return backlog.now;
}

/*
 * Takes the current thread out of a pad or a stub, and returns false if that could
 * not be done yet. With @faulted, an instruction of the program's own has failed.
 * Its hit then stands, as it would after a trap.
 */
static bool rewind_thread(struct tl_jump_cpu *cpu, bool faulted)
{
	struct pt_regs *regs = task_pt_regs(current);
	const struct tl_arch_mark *mark;
	struct tl_window *window;
	struct tl_range *range;

	if (!cpu->space || cpu->space->mm != current->mm || tl_arch_in_syscall(regs))
		return true;
	range = tl_range_find(cpu->space, tl_arch_ip(regs), 1);
	if (!range || range->kind == TL_RANGE_TEXT)
		return true;

	/* A thread that takes a signal after each instruction would never get through. */
	if (unlikely(tl_arch_is_stepping(regs)))
		tl_space_refuse(cpu->space, TRACECTL_TRAP_DEBUGGER);

	window = tl_range_window(range);
	if (range->kind == TL_RANGE_PAD) {
		instruction_pointer_set(regs, tl_window_address(window));
		return true;
	}

	mark = tl_window_mark(window, tl_arch_ip(regs));
	/* A kernel event has come between a trap and its handler, which needs the address. */
	if (unlikely(tl_arch_mark_has_trapped(mark)))
		return true;
	if (mark->hit_size && has_hits(cpu) && !(faulted && tl_arch_mark_is_copy(mark))) {
		struct tl_arch_slot *slot = cpu->buffer->slot;

		WRITE_ONCE(slot->cursor, READ_ONCE(slot->cursor) + mark->hit_size);
	}
	if (likely(tl_arch_stub_rewind(regs, mark, range->start, tl_window_address(window))))
		return true;
	WRITE_ONCE(window->occupied, true);
	return false;
}

/* What the sessions that hold a task need from a buffer. */
struct demand {
	unsigned int nr_holders;
	unsigned int max_hits;
	bool lacks_calls;		/* the process has no table of open calls yet */
};

/* With @may_block, the task is current and is made to wait for any reader that it must. */
static struct demand find_demand(struct task_struct *task, u64 gen, bool may_block)
{
	struct demand demand = { .max_hits = MAX_HITS };
	struct tl_member *member;
	struct tl_walk walk;

	if (!tl_walk_init(&walk, task))
		return demand;
	tl_for_each_holder(member, &walk, gen) {
		struct tl_session *session = member->session;

		demand.nr_holders++;
		if (session->buffer.on_full != TRACECTL_ON_FULL_BLOCK)
			continue;
		demand.max_hits = min(demand.max_hits, session->buffer.size / RING_BYTES_PER_HIT);
		if (tl_block_is_due(session)) {
			demand.max_hits = 0;
			if (may_block)
				tl_block_if_full(session);
		}
	}
	demand.lacks_calls = demand.nr_holders && !(walk.process && READ_ONCE(walk.process->calls));
	return demand;
}

/* Returns for how many hits the buffer can be opened, and reserves their open calls. */
static unsigned int reserve_hits(struct task_struct *task, u64 gen, bool from_trap)
{
	struct demand demand = find_demand(task, gen, from_trap);
	unsigned int holders = max(demand.nr_holders, 1U), hits;

	if (from_trap) {
		tl_calls_reserve(0);
		tl_calls_restock(max_t(unsigned int, MAX_HITS, holders));
	}
	/* If even the trap has found no memory, the thread goes on and losses are counted. */
	hits = max_t(unsigned int, tl_calls_in_stock() / holders, from_trap);
	hits = demand.lacks_calls ? 0 : min(hits, demand.max_hits);
	/* A stack that is being unwound must be looked at before each hit; see tree.c. */
	if (tl_trees_in_doubt(task) && (!from_trap || tl_trees_check_doubt()))
		hits = min_t(unsigned int, hits, from_trap);
	tl_calls_reserve(hits * holders);
	return hits;
}

/* Readies this CPU to run @task. The buffer that it had must have been drained. */
static void open_buffer(struct tl_jump_cpu *cpu, struct task_struct *task,
			struct tl_clock_sample now, bool from_trap)
{
	const struct tl_stack_claim *claim;
	struct tl_space *space = NULL;
	struct tl_hit_buffer *buffer;
	unsigned int hits;

	if (task->mm && !(task->flags & PF_KTHREAD))
		space = tl_space_find(task->mm);
	if (!space && !cpu->space)
		return;

	/* Pairs with tl_region_add_buffer(). */
	buffer = space ? smp_load_acquire(&space->buffers[raw_smp_processor_id()]) : NULL;
	/* Pairs with has_buffer(): whoever sees no buffer here sees the records of the last. */
	smp_store_release(&cpu->buffer, buffer);
	WRITE_ONCE(cpu->space, space);
	/* Pairs with tl_drain_space(): it interrupts this CPU, or we see what it has changed. */
	smp_mb();
	if (!buffer) {
		tl_calls_reserve(0);
		return;
	}

	cpu->opened = now.time ? now : sample_clocks();
	cpu->gen = tl_gen();
	/* If a commit is under way, its time must be fixed before any hit that follows it. */
	if (unlikely(!tl_steady_gen()))
		tl_gen_start(cpu->gen);
	hits = reserve_hits(task, cpu->gen, from_trap);
	cpu->empty = buffer->address + (hits ? TL_ARCH_BUFFER_FULL + (hits - 1) * HIT_SIZE : 0);
	WRITE_ONCE(buffer->slot->cursor, cpu->empty);

	claim = tl_claim_find(space, task);
	tl_arch_slot_set_stack(buffer->slot, claim ? READ_ONCE(claim->low) : 0,
			       claim ? READ_ONCE(claim->high) : 0);
}

static bool drain_and_open(struct task_struct *next, bool faulted, bool from_trap)
{
	struct tl_jump_cpu *cpu = raw_cpu_ptr(&tl_jump_cpu);
	struct tl_clock_sample now = {};
	u32 outer = tl_guard_begin();
	bool rewound = rewind_thread(cpu, faulted);

	/*
	 * An event that this interrupts began with a drain, so anything in the buffer now was
	 * not put there by a stub.
	 */
	if (!outer)
		now = drain_buffer(cpu);
	open_buffer(cpu, next, now, from_trap);
	tl_guard_end(outer);
	return rewound;
}

static bool drain_current(bool faulted)
{
	unsigned long flags;
	bool rewound;

	preempt_disable_notrace();
	raw_local_irq_save(flags);
	rewound = drain_and_open(current, faulted, false);
	raw_local_irq_restore(flags);
	preempt_enable_notrace();
	return rewound;
}

/*
 * Takes the current thread out of any stub, drains its hits, and looks its space up
 * anew. Returns false if the thread is still in a stub, because its stack cannot be read.
 */
bool tl_drain_here(void)
{
	return drain_current(false);
}

/* This does the same for a thread that is about to take the signal for a fault. */
void tl_drain_for_fault(void)
{
	drain_current(true);
}

void __tl_drain_pending(void)
{
	unsigned long flags;
	bool pending;

	/* An NMI may find the user's registers half saved. Its event then goes first. */
	if (raw_cpu_read(tl_guard) || in_nmi())
		return;

	/* Only an interrupt can take the buffer away. */
	raw_local_irq_save(flags);
	pending = has_hits(raw_cpu_ptr(&tl_jump_cpu));
	raw_local_irq_restore(flags);
	if (pending)
		tl_drain_here();
}

void tl_drain_for_switch(struct task_struct *next)
{
	lockdep_assert_irqs_disabled();
	if (raw_cpu_read(tl_jump_cpu.space) || next->mm)
		drain_and_open(next, false, false);
}

/*
 * The current thread has trapped in a stub, and so holds no lock. This also restocks
 * the open calls, and has the thread wait for the reader of a blocking session.
 * Returns whether the thread is out of the stub.
 */
bool tl_drain_for_room(void)
{
	lockdep_assert_irqs_disabled();
	return drain_and_open(current, false, true);
}

static void drain_on_request(void *unused)
{
	tl_drain_here();
}

static void drain_and_sync_code(void *space)
{
	tl_drain_here();
	tl_arch_sync_code();
}

static bool may_run_space(int cpu, void *data)
{
	struct tl_space *space = data;

	return READ_ONCE(per_cpu(tl_jump_cpu.space, cpu)) == space ||
	       cpumask_test_cpu(cpu, mm_cpumask(space->mm));
}

/*
 * When this returns, every thread of @space has been out of the stubs, has had its
 * hits drained, and sees the code and the claims as they were at the call.
 */
void tl_drain_space(struct tl_space *space)
{
	/* Pairs with open_buffer(). */
	smp_mb();
	on_each_cpu_cond(may_run_space, drain_and_sync_code, space, true);
}

static bool has_buffer(int cpu, void *unused)
{
	/* Pairs with open_buffer(). */
	return smp_load_acquire(per_cpu_ptr(&tl_jump_cpu.buffer, cpu));
}

/* Serves every hit that was logged before the call. */
void tl_drain_buffers(void)
{
	if (static_branch_unlikely(&tl_jumps_in_use))
		on_each_cpu_cond(has_buffer, drain_on_request, NULL, true);
}

/* This also makes every CPU see the table of spaces and the generation as they are now. */
void tl_drain_all_cpus(void)
{
	if (static_branch_unlikely(&tl_jumps_in_use))
		on_each_cpu(drain_on_request, NULL, true);
}
