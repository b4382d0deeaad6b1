// SPDX-License-Identifier: GPL-2.0-only
/*
 * Making a traced thread wait for the reader, in a session that must lose
 * nothing.
 *
 * A uprobe's handler runs with locks held that batches need, so it cannot wait
 * itself. Instead, half of each ring is kept in reserve. The handler always writes
 * its record, and if that leaves the ring more than half full, the thread waits on
 * its way back to user space, where it holds nothing. It goes on when every ring is
 * at most half full, when the session no longer holds it, or when the reader has
 * not moved for the session's timeout.
 *
 * A thread that comes by jump writes no record itself. When it must wait, its
 * buffer of hits is given no room, and the trap that follows makes it wait
 * (drain.c).
 */
#include "base/guard.h"
#include "base/resume.h"
#include "event/block.h"
#include "model/scope.h"

/*
 * The reader's flush wakes the waiting threads. They also poll, for a reader
 * that moves its cursor without a flush.
 */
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

/*
 * After a timeout no thread waits, and losses are counted, until the reader
 * moves. To tell, the thread that gave up has stored tl_buffer_consumed() + 1
 * in @stalled_at.
 */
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

/* Tells whether a thread that writes to this CPU's ring must now wait. Preemption is off. */
bool tl_block_is_due(const struct tl_session *session)
{
	return is_half_full(tl_buffer_ring(&session->buffer)) && !reader_has_stalled(session);
}

/*
 * Has the current thread wait later, if this CPU's ring is over half full. A
 * session is not freed while an event is inside the guard, so the reference
 * dropped here is never the last.
 */
void tl_block_if_full(struct tl_session *session)
{
	tl_assert_guard();
	if (!tl_block_is_due(session))
		return;

	kref_get(&session->refs);
	if (!tl_on_resume(current, wait_for_reader, session))
		tl_session_put(session);
}
