// SPDX-License-Identifier: GPL-2.0-only
#include "base/guard.h"
#include "event/event.h"
#include "event/notice.h"
#include "model/scope.h"

/* A longer path of an executed program is cut. */
#define MAX_PATH_SIZE	256

/* Under the guard. Zeroes follow the payload up to a multiple of 8 bytes. */
void tl_notice(struct tl_session *session, struct task_struct *task, u8 type, u32 probe,
	       u64 time, const void *payload, u32 size)
{
	u32 total = sizeof(struct tracectl_record) + round_up(size, 8);
	struct tl_ring *ring = tl_buffer_ring(&session->buffer);
	struct tracectl_record *record = tl_ring_reserve(ring, total, time, TL_RING_NOTICE);
	void *to;

	if (!record)
		return;
	tl_record_init(record, session, task, tl_record_head(total, type, 0, probe));
	to = record + 1;
	memcpy_and_pad(to, round_up(size, 8), payload, size, 0);
	tl_ring_commit(ring);
}

struct news {
	u8 type;
	const void *payload;
	u32 size;
	struct task_struct *child;	/* if its PID is the payload */
	bool threads_only;		/* for sessions that hold just this thread */
};

static void tell_holders(struct task_struct *task, const struct news *news)
{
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

		if (news->threads_only && !member->thread)
			continue;
		if (news->child)
			pid = tl_pid_in(task_tgid(news->child), session->pid_ns ?: &init_pid_ns);
		tl_notice(session, task, news->type, 0, time, news->child ? &pid : news->payload,
			  news->size);
	}
out:
	tl_guard_end(outer);
}

void tl_notice_fork(struct task_struct *parent, struct task_struct *child)
{
	struct news news = { .type = TRACECTL_RECORD_FORK, .size = sizeof(u64), .child = child };

	tell_holders(parent, &news);
}

void tl_notice_exec(struct task_struct *task, const char *path)
{
	char text[MAX_PATH_SIZE];
	struct news news = { .type = TRACECTL_RECORD_EXEC, .payload = text };

	strscpy(text, path, sizeof(text));
	news.size = strlen(text) + 1;
	tell_holders(task, &news);
}

void tl_notice_exit(struct task_struct *task, u64 status, bool whole_process)
{
	struct news news = {
		.type = TRACECTL_RECORD_TASK_EXIT,
		.payload = &status,
		.size = sizeof(status),
		.threads_only = !whole_process,
	};

	tell_holders(task, &news);
}

static void mark_hand_over(const struct tl_member *member, u64 time)
{
	struct tracectl_record_handover record = { .generation = tl_gen() };
	struct task_struct *task = member->thread ?: pid_task(member->process->pid, PIDTYPE_TGID);

	if (!task)
		return;
	memcpy(record.from, member->session->name, sizeof(record.from));
	memcpy(record.to, member->heir->name, sizeof(record.to));
	tl_notice(member->session, task, TRACECTL_RECORD_HANDOVER, 0, time, &record,
		  sizeof(record));
	tl_notice(member->heir, task, TRACECTL_RECORD_HANDOVER, 0, time, &record, sizeof(record));
}

/*
 * Commits the batch, and marks the instant in the streams that it changes.
 * Interrupts are off so that no later event gets into this CPU's rings first.
 */
void tl_notice_commit(void)
{
	struct tl_session *session;
	struct tl_member *member;
	u64 time, gen;
	u32 outer;

	rcu_read_lock();
	spin_lock_irq(&tl_scope_lock);
	outer = tl_guard_begin();

	time = tl_gen_advance();
	gen = tl_gen();
	list_for_each_entry(session, &tl_touched_sessions, batch_node) {
		if (session->touched & TL_SESSION_CHANGED && tl_stays(&session->life))
			tl_notice(session, current, TRACECTL_RECORD_RULES, 0, time, &gen,
				  sizeof(gen));
	}
	list_for_each_entry(member, &tl_stamped_members, batch_node) {
		if (member->heir)
			mark_hand_over(member, time);
	}

	tl_guard_end(outer);
	spin_unlock_irq(&tl_scope_lock);
	rcu_read_unlock();
}
