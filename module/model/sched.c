// SPDX-License-Identifier: GPL-2.0-only
/* Reading a thread's time off the CPU at the entry and the exit of a call; see sched.h. */
#include <linux/ktime.h>

#include "model/sched.h"

struct tl_thread_part tl_sched_part __read_mostly = TL_THREAD_PART(struct tl_sched);

/* This is when all totals last started from zero. */
static u64 opened;

int tl_sched_open(void)
{
	tl_assert_batch();
	WRITE_ONCE(opened, ktime_get_mono_fast_ns());
	return tl_thread_part_open(&tl_sched_part);
}

void tl_sched_close(void)
{
	tl_thread_part_close(&tl_sched_part);
}

/*
 * A new process goes on from its parent's totals, because it ends the calls that its parent
 * had begun. It is runnable until it first gets a CPU.
 */
void tl_sched_fork(const struct task_struct *child)
{
	const struct tl_sched *parent = tl_thread_find(&tl_sched_part, current);
	struct tl_sched *sched = parent ? tl_thread_get_child(&tl_sched_part, child) : NULL;

	if (!sched)
		return;
	sched->totals = parent->totals;
	sched->since = ktime_get_mono_fast_ns();
}

/* Returns what an entry has to keep for tl_sched_split(). */
struct tracectl_record_sched tl_sched_mark(void)
{
	const struct tl_sched *sched = tl_thread_get(&tl_sched_part);

	return likely(sched) ? sched->totals : TL_SCHED_UNKNOWN;
}

/*
 * Works out how much of a call's @duration its thread was off the CPU, from the @mark that
 * the same thread took when the call @began. The parts never add up to more than @duration.
 * Returns false if they are not known.
 */
bool tl_sched_split(struct tracectl_record_sched *split, struct tracectl_record_sched mark,
		    u64 began, u64 duration)
{
	const struct tl_sched *sched = tl_thread_find(&tl_sched_part, current);

	/* Hand-overs can carry a call across a time at which no totals were kept. */
	if (unlikely(!sched || mark.asleep > sched->totals.asleep ||
		     mark.runnable > sched->totals.runnable || began < READ_ONCE(opened)))
		return false;

	/* The clocks of two CPUs may differ a little, and a record's time may have been moved. */
	split->asleep = min(sched->totals.asleep - mark.asleep, duration);
	split->runnable = min(sched->totals.runnable - mark.runnable, duration - split->asleep);
	return true;
}
