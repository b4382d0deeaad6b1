// SPDX-License-Identifier: GPL-2.0-only
/*
 * The uprobe handler holds locks that every batch needs, so it never waits. It
 * writes into the second half of the ring, and the thread waits on its way back
 * to user space, holding nothing, until the rings are less than half full.
 */
#include "base/guard.h"
#include "base/resume.h"
#include "event/block.h"
#include "model/scope.h"

/* The reader's flush wakes writers; this is for one that moves without it. */
#define POLL_INTERVAL	(HZ / 20)

static bool is_half_full(const struct tl_ring *ring)
{
	return tl_ring_unread(ring) > tl_ring_size(ring) / 2;
}

static bool must_wait_for_reader(struct tl_session *session)
{
	bool full = false, held;
	int cpu;

	for_each_possible_cpu(cpu)
		full = full || is_half_full(per_cpu_ptr(session->buffer.rings, cpu));

	preempt_disable();
	held = full && tl_scope_holder(session, current);
	preempt_enable();
	return held;
}

/* After a timeout nobody waits, and losses are counted, until the reader moves. */
static bool reader_has_stalled(const struct tl_session *session)
{
	u64 stalled_at = READ_ONCE(session->buffer.stalled_at);

	return stalled_at && stalled_at == tl_buffer_consumed(&session->buffer) + 1;
}

static void wait_for_reader(void *data)
{
	struct tl_session *session = data;
	unsigned long timeout = msecs_to_jiffies(session->timeout_ms), since = jiffies;
	u64 consumed = tl_buffer_consumed(&session->buffer), now;
	DEFINE_WAIT(wait);

	tl_assert_may_sleep();
	for (;;) {
		prepare_to_wait(&session->buffer.writers, &wait, TASK_KILLABLE | TASK_FREEZABLE);
		if (fatal_signal_pending(current) || current->flags & PF_EXITING ||
		    !must_wait_for_reader(session) || reader_has_stalled(session))
			break;

		now = tl_buffer_consumed(&session->buffer);
		if (now != consumed) {
			consumed = now;
			since = jiffies;
		} else if (time_after_eq(jiffies, since + timeout)) {
			WRITE_ONCE(session->buffer.stalled_at, consumed + 1);
			break;
		}
		schedule_timeout(POLL_INTERVAL);
	}
	finish_wait(&session->buffer.writers, &wait);
	tl_session_put(session);
}

/* Under the guard, which also keeps this from being the last reference. */
void tl_block_if_full(struct tl_session *session)
{
	tl_assert_guard();
	if (!is_half_full(tl_buffer_ring(&session->buffer)) || reader_has_stalled(session))
		return;

	kref_get(&session->refs);
	if (!tl_on_resume(current, wait_for_reader, session))
		tl_session_put(session);
}
