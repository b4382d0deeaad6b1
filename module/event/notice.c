// SPDX-License-Identifier: GPL-2.0-only
/*
 * Writes notices into the rings of the sessions that they concern. A notice may
 * use room in a ring that hits may not, so it is seldom lost. Like any record,
 * it is written inside the recursion guard; nothing here sleeps or takes a
 * lock.
 */
#include "base/guard.h"
#include "event/event.h"
#include "event/notice.h"
#include "model/scope.h"

/* A longer path of an executed program is cut. */
#define MAX_PATH_SIZE	256

/* @head is the first word of the record, without the size. */
static void write_notice(struct tl_session *session, struct task_struct *task, u64 head, u64 time,
			 const void *payload, u32 size)
{
	u32 total = sizeof(struct tracectl_record) + round_up(size, 8);
	struct tl_ring *ring = tl_buffer_ring(&session->buffer);
	struct tracectl_record *record = tl_ring_reserve(ring, total, time, TL_RING_NOTICE);
	void *to;

	tl_assert_guard();
	if (!record)
		return;
	tl_record_init(record, session, task, head | total);
	to = record + 1;
	memcpy_and_pad(to, round_up(size, 8), payload, size, 0);
	tl_ring_commit(ring);
}

/* Writes one notice about @task. The payload is padded with zeroes to a multiple of 8 bytes. */
void tl_notice(struct tl_session *session, struct task_struct *task, u8 type, u32 probe,
	       u64 time, const void *payload, u32 size)
{
	write_notice(session, task, tl_record_head(0, type, 0, probe), time, payload, size);
}

/*
 * Tells @session that calls may pass unseen from now on: in the process of @task, or
 * in any if that is NULL. The session remembers the cause even if its ring is full.
 */
void tl_notice_gap(struct tl_session *session, struct task_struct *task,
		   enum tracectl_gap_cause cause, u32 probe)
{
	struct tracectl_record_gap gap = { .cause = cause };
	u32 outer = tl_guard_begin();

	set_bit(cause, &session->gaps);
	tl_notice(session, task ?: &init_task, TRACECTL_RECORD_GAP, probe, tl_gen_time(tl_gen()),
		  &gap, sizeof(gap));
	tl_guard_end(outer);
}

/*
 * Tells of a gap in the process of @mm, in each session that holds it and has user probes.
 * A session that has had a gap of this cause is told only if @again.
 */
void tl_notice_process_gap(struct mm_struct *mm, enum tracectl_gap_cause cause, bool again)
{
	struct task_struct *owner;
	struct tl_member *member;
	struct tl_walk walk;
	u64 gen;

	rcu_read_lock();
	owner = rcu_dereference(mm->owner);
	if (!owner || !pid_alive(owner) || !tl_walk_init(&walk, owner))
		goto out;
	gen = tl_gen();
	tl_for_each_candidate(member, &walk) {
		struct tl_session *session = member->session;

		/* A session that holds one thread of the process is affected too. */
		if (tl_alive(&member->life, gen) && !list_empty(&session->uses.list) &&
		    (member->thread || tl_member_holds(member, &walk, gen)) &&
		    (again || !test_bit(cause, &session->gaps)))
			tl_notice_gap(session, owner, cause, 0);
	}
out:
	rcu_read_unlock();
}

struct notice {
	u8 type;
	const void *payload;
	u32 size;
	struct task_struct *child;	/* if its PID is the payload */
	bool threads_only;		/* for sessions that hold just this thread */
};

/* Writes a notice in every session that holds @task. */
static void notify_holders(struct task_struct *task, const struct notice *notice)
{
	u8 flags = notice->threads_only ? TRACECTL_RECORD_F_THREAD : 0;
	u32 outer = tl_guard_begin();
	struct tl_member *member;
	struct tl_walk walk;
	u64 gen, time, pid;

	if (!tl_walk_init(&walk, task))
		goto out;

	gen = tl_gen();
	time = tl_gen_time(gen);
	tl_for_each_holder(member, &walk, gen) {
		struct tl_session *session = member->session;

		if (notice->threads_only && !member->thread)
			continue;
		if (notice->child)
			pid = tl_pid_in(task_tgid(notice->child), session->pid_ns ?: &init_pid_ns);
		write_notice(session, task, tl_record_head(0, notice->type, flags, 0), time,
			     notice->child ? &pid : notice->payload, notice->size);
	}
out:
	tl_guard_end(outer);
}

void tl_notice_fork(struct task_struct *parent, struct task_struct *child)
{
	struct notice notice = {
		.type = TRACECTL_RECORD_FORK,
		.size = sizeof(u64),
		.child = child,
	};

	notify_holders(parent, &notice);
}

void tl_notice_exec(struct task_struct *task, const char *path)
{
	char text[MAX_PATH_SIZE];
	struct notice notice = { .type = TRACECTL_RECORD_EXEC, .payload = text };

	strscpy(text, path, sizeof(text));
	notice.size = strlen(text) + 1;
	notify_holders(task, &notice);
}

void tl_notice_exit(struct task_struct *task, u64 status, bool whole_process)
{
	struct notice notice = {
		.type = TRACECTL_RECORD_TASK_EXIT,
		.payload = &status,
		.size = sizeof(status),
		.threads_only = !whole_process,
	};

	notify_holders(task, &notice);
}

static void mark_hand_over(const struct tl_member *member, u64 time)
{
	struct tracectl_record_handover record = { .generation = tl_gen() };
	struct task_struct *task = member->thread ?: pid_task(member->process->pid, PIDTYPE_TGID);

	if (!task)
		return;
	memcpy(record.from, member->session->name, sizeof(record.from));
	memcpy(record.to, member->handed_to->name, sizeof(record.to));
	tl_notice(member->session, task, TRACECTL_RECORD_HANDOVER, 0, time, &record,
		  sizeof(record));
	tl_notice(member->handed_to, task, TRACECTL_RECORD_HANDOVER, 0, time, &record,
		  sizeof(record));
}

/*
 * Marks the instant of a commit, @time, in the streams that the batch has changed:
 * with a RULES record in each changed session, and with a HANDOVER record in both
 * sessions for each member that has moved.
 */
void tl_notice_batch(u64 time)
{
	struct tl_session *session;
	struct tl_member *member;
	u64 gen = tl_gen();

	tl_assert_batch();
	lockdep_assert_held(&tl_scope_lock);
	list_for_each_entry(session, &tl_touched_sessions, batch_node) {
		if (session->touched & TL_SESSION_CHANGED && tl_stays(&session->life))
			tl_notice(session, current, TRACECTL_RECORD_RULES, 0, time, &gen,
				  sizeof(gen));
	}
	list_for_each_entry(member, &tl_stamped_members, batch_node) {
		if (member->handed_to)
			mark_hand_over(member, time);
	}
}
