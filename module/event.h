/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * From a hit to a record, once the binding is known. Any context, under the
 * guard. A plain rule is served inline; event.c has the rest.
 */
#ifndef TRACECTL_EVENT_H
#define TRACECTL_EVENT_H

#include <linux/sched.h>

#include "binding.h"
#include "fetch.h"

struct tl_event {
	u64 gen;
	u64 time;		/* a ring may raise it */
	const struct pt_regs *regs;
	unsigned long caller;	/* of a kernel function; 0 under a user probe */
};

/* The call that an exit ends. Its arguments are in one of the last two, or unknown. */
struct tl_return {
	u64 began;
	u8 flags;		/* TRACECTL_RECORD_F_TAIL, TRACECTL_RECORD_F_NO_VALUE */
	const struct pt_regs *entry_regs;
	const struct tl_values *saved;
};

int tl_events_open(void);
void tl_events_close(void);
bool tl_event_entry_slow(struct tl_binding *binding, struct tl_event *event, u8 type,
			 struct tl_values **saved);
void tl_event_exit_slow(struct tl_binding *binding, struct tl_event *event,
			const struct tl_return *call);
unsigned long tl_event_absent_page(const struct tl_rule *rule, u32 fields,
				   const struct pt_regs *regs, unsigned int *skip);
void tl_record_ids(struct tracectl_record *record, const struct pid_namespace *ns,
		   struct task_struct *task);

static __always_inline void tl_record_init(struct tracectl_record *record,
					   const struct tl_session *session,
					   struct task_struct *task, u32 size, u8 type, u8 flags,
					   u32 probe, u64 time)
{
	record->size = size;
	record->type = type;
	record->flags = flags;
	record->probe = probe;
	record->time = time;
	record->pid = task->tgid;
	record->tid = task->pid;
	memcpy(record->comm, task->comm, sizeof(record->comm));
	if (unlikely(session->pid_ns))
		tl_record_ids(record, session->pid_ns, task);
}

/* Returns where the @payload bytes go, to be committed to *@ring; or NULL. */
static __always_inline void *tl_event_reserve(const struct tl_binding *binding,
					      struct tl_event *event, struct tl_ring **ring,
					      u8 type, u8 flags, u32 payload)
{
	u32 size = sizeof(struct tracectl_record) + payload;
	struct tracectl_record *record;

	*ring = tl_buffer_ring(&binding->session->buffer);
	record = tl_ring_reserve(*ring, size, &event->time, TL_RING_HIT);
	if (unlikely(!record))
		return NULL;
	tl_record_init(record, binding->session, current, size, type, flags, binding->id,
		       event->time);
	return record + 1;
}

static __always_inline void tl_event_lose(const struct tl_session *session,
					  enum tracectl_lost_cause cause)
{
	tl_ring_lose(tl_buffer_ring(&session->buffer), cause);
}

/*
 * An entry or a marker. Returns whether the call's exit is of interest. If the
 * verdict has to wait for that, *@saved is given the fields, for kfree().
 */
static __always_inline bool tl_event_entry(struct tl_binding *binding, struct tl_event *event,
					   u8 type, struct tl_values **saved)
{
	const struct tl_rule *rule = binding->rule;
	unsigned int i, count = rule->nr_plain;
	struct tl_ring *ring;
	u64 *slots;

	if (unlikely(!rule->plain_entry))
		return tl_event_entry_slow(binding, event, type, saved);

	this_cpu_inc(*binding->hits);
	slots = tl_event_reserve(binding, event, &ring, type, 0, count * sizeof(*slots));
	if (likely(slots)) {
		for (i = 0; i < count; i++)
			slots[i] = tl_reg_at(event->regs, rule->plain_regs[i]);
		tl_ring_commit(ring);
	}
	return true;
}

static __always_inline u64 tl_event_duration(const struct tl_event *event, u64 began)
{
	/* It may have begun on a CPU whose clock is a little ahead. */
	return event->time > began ? event->time - began : 0;
}

static __always_inline void tl_event_fill_exit(struct tracectl_record_exit *exit,
					       const struct tl_event *event,
					       const struct tl_return *call)
{
	exit->duration = tl_event_duration(event, call->began);
	exit->value = event->regs->ax;
}

static __always_inline void tl_event_exit(struct tl_binding *binding, struct tl_event *event,
					  const struct tl_return *call)
{
	struct tracectl_record_exit *exit;
	struct tl_ring *ring;

	if (unlikely(!binding->rule->plain_exit)) {
		tl_event_exit_slow(binding, event, call);
		return;
	}

	exit = tl_event_reserve(binding, event, &ring, TRACECTL_RECORD_EXIT, call->flags,
				sizeof(*exit));
	if (likely(exit)) {
		tl_event_fill_exit(exit, event, call);
		tl_ring_commit(ring);
	}
}

/* A call that began before its rule has no exit, unless a hand-over brought it. */
static __always_inline bool tl_event_may_end(const struct tl_binding *binding,
					     u64 member_born, u64 call_gen)
{
	return binding->life.born <= call_gen || member_born > call_gen;
}

#endif /* TRACECTL_EVENT_H */
