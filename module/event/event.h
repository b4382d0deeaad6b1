/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * From a hit to a record, once the binding is known. Every source ends up here.
 *
 * This code runs in any context, NMIs included, inside the recursion guard and
 * so with preemption off. It takes no lock. A plain event, which only stores
 * registers, is written by the inline code here, and direct.c has the entries
 * that are plain but for their loads. event.c has everything else.
 *
 * Structures are passed by value to the functions that are out of line, here
 * and in the callers. A local variable whose address escapes would have to live
 * on the stack, on the plain path too.
 */
#ifndef TRACECTL_EVENT_EVENT_H
#define TRACECTL_EVENT_EVENT_H

#include <linux/sched.h>

#include "arch/arch.h"
#include "base/guard.h"
#include "event/fetch.h"
#include "model/binding.h"
#include "model/call.h"

struct tl_event {
	u64 time;
	const struct pt_regs *regs;
	unsigned long caller;	/* of a kernel function; 0 under a user probe */
	u64 frame;		/* see frame.h; 0 under a kernel hook */
	bool has_frame;		/* the same as a test of @frame, but known to the compiler */
	bool outermost;		/* it is known to have interrupted no other event */
	bool by_jump;		/* a drain is serving it, and may not call the allocator */
	bool may_retry;		/* the caller can bring in a page, and serve the entry again */
};

/* This is the result of an entry, which the caller keeps until the exit. */
struct tl_opened {
	u64 time;		/* as recorded; 0 if the exit is of no interest */
	union {
		struct tl_call *call;	/* with rule->keeps_in_call */
		unsigned long stash;	/* with rule->keeps_in_stash; it is busy */
	};
};

/* This is what the hook of a kernel function has kept of a call. Each may be NULL. */
struct tl_kept {
	const struct pt_regs *regs;
	const struct tl_packed_values *values;
	const struct tracectl_record_sched *mark;
};

/*
 * This describes the call that an exit ends. What is known of its entry is in @kept
 * or in @call.
 */
struct tl_return {
	u64 began;
	u8 flags;		/* TRACECTL_RECORD_F_TAIL, TRACECTL_RECORD_F_NO_VALUE */
	const struct tl_kept *kept;
	const struct tl_call *call;
};

/* These stand for the members of struct tl_event, in a call of tl_event_entry_slow(). */
#define TL_EVENT_BY_JUMP	BIT(0)
#define TL_EVENT_MAY_RETRY	BIT(1)

/* See tl_must_retry(). */
#define TL_MUST_RETRY	((struct tl_opened) { .call = ERR_PTR(-EAGAIN) })

u64 tl_direct_kernel_entry(struct tl_binding *binding, u64 time, const struct pt_regs *regs);
u64 tl_direct_user_entry(struct tl_binding *binding, u64 time, const struct pt_regs *regs,
			 u64 frame);
int tl_events_open(void);
void tl_events_close(void);
struct tl_opened tl_event_entry_slow(struct tl_binding *binding, u64 time,
				     const struct pt_regs *regs, unsigned long caller,
				     u64 frame, unsigned int how);
struct tl_opened tl_event_entry_under(struct tl_binding *binding, u64 time,
				      const struct pt_regs *regs, unsigned long caller,
				      u64 frame, unsigned int how);
void tl_event_exit_slow(struct tl_binding *binding, u64 time, const struct pt_regs *regs,
			unsigned long caller, u64 frame, bool by_jump, struct tl_return call);
unsigned long tl_event_absent_page(const struct tl_rule *rule, u32 fields,
				   const struct pt_regs *regs, unsigned int *skip);
unsigned long tl_event_absent_page_at_exit(const struct tl_rule *rule, const struct tl_call *call,
					   const struct pt_regs *regs, unsigned int *skip);
void tl_record_init(struct tracectl_record *record, const struct tl_session *session,
		    struct task_struct *task, u64 head);

/* Does what tl_record_init() does, for a session in the initial PID namespace. */
static __always_inline void tl_record_init_plain(struct tracectl_record *record,
						 const struct task_struct *task, u64 head)
{
	*(u64 *)record = head;
	record->pid = task->tgid;
	record->tid = task->pid;
	memcpy(record->comm, task->comm, sizeof(record->comm));
}

static __always_inline void tl_event_lose(const struct tl_session *session,
					  enum tracectl_lost_cause cause)
{
	tl_ring_lose(tl_buffer_ring(&session->buffer), cause);
}

static __always_inline void tl_event_commit(struct tl_ring *ring, struct tl_event event)
{
	if (event.outermost)
		tl_ring_commit_outermost(ring);
	else
		tl_ring_commit(ring);
}

/* Tells whether an entry with @may_retry has found a page absent, and has done nothing. */
static __always_inline bool tl_must_retry(struct tl_opened opened)
{
	return unlikely(opened.call == ERR_PTR(-EAGAIN));
}

/* These are the two halves of tl_event_entry(), for a caller that has looked at the binding. */
static __always_inline struct tl_opened tl_event_other_entry(struct tl_binding *binding,
							     struct tl_event event)
{
	tl_assert_guard();
	if (event.outermost && !event.by_jump && binding->direct_entry) {
		u64 time = !event.has_frame && binding->rule->reads_kernel ?
			   tl_direct_kernel_entry(binding, event.time, event.regs) :
			   tl_direct_user_entry(binding, event.time, event.regs, event.frame);

		if (likely(time))
			return (struct tl_opened) { .time = time };
	}
	if (!binding->rule->plain_stat) {
		unsigned int how = (event.by_jump ? TL_EVENT_BY_JUMP : 0) |
				   (event.may_retry ? TL_EVENT_MAY_RETRY : 0);

		if (binding->rule->under)
			return tl_event_entry_under(binding, event.time, event.regs, event.caller,
						    event.frame, how);
		return tl_event_entry_slow(binding, event.time, event.regs, event.caller,
					   event.frame, how);
	}
	this_cpu_inc(binding->hits[event.by_jump]);
	return (struct tl_opened) { .time = event.time };
}

/* @first_word points into the binding, at the first word of the record. */
static __always_inline struct tl_opened __tl_event_plain_entry(struct tl_binding *binding,
							       const u64 *first_word,
							       struct tl_event event)
{
	struct tl_ring *ring = raw_cpu_ptr(binding->rings);
	u64 head = *first_word;
	struct tracectl_record *record;
	unsigned long i;

	tl_assert_guard();
	this_cpu_inc(binding->hits[event.by_jump]);
	if (event.has_frame)
		head += tl_record_head(sizeof(event.frame), 0, TRACECTL_RECORD_F_FRAME, 0);
	record = tl_ring_reserve(ring, (u16)head, event.time, TL_RING_HIT);
	if (likely(record)) {
		const struct tl_rule *rule = binding->rule;
		u64 *slots = (u64 *)(record + 1);

		event.time = record->time;
		/* Loading this again spares every caller of a kernel function a saved register. */
		tl_record_init_plain(record, current, event.has_frame ? head : *first_word);
		if (event.has_frame)
			slots[rule->nr_plain] = event.frame;
		for (i = rule->nr_plain; i; i--)
			slots[i - 1] = tl_arch_reg_at(event.regs, rule->plain_regs[i - 1]);
		tl_event_commit(ring, event);
	}
	return (struct tl_opened) { .time = event.time };
}

static __always_inline struct tl_opened tl_event_plain_entry(struct tl_binding *binding,
							     struct tl_event event)
{
	return __tl_event_plain_entry(binding, &binding->plain_entry, event);
}

/* Serves the entry of a function, or a marker. */
static __always_inline struct tl_opened tl_event_entry(struct tl_binding *binding,
						       struct tl_event event)
{
	if (unlikely(!binding->plain_entry))
		return tl_event_other_entry(binding, event);
	return tl_event_plain_entry(binding, event);
}

static __always_inline u64 tl_duration(u64 began, u64 ended)
{
	/* The call may have begun on a CPU whose clock is a little ahead. */
	return max(began, ended) - began;
}

static __always_inline void tl_event_add_duration(const struct tl_binding *binding, u64 time,
						  struct tl_return call)
{
	if (!(call.flags & TRACECTL_RECORD_F_TAIL))
		tl_stat_add(binding->probe->stat, tl_duration(call.began, time));
}

/* Does the same for any rule with RULE_STAT. @split is NULL if it is not known. */
static __always_inline void tl_event_add_split_duration(const struct tl_binding *binding, u64 time,
							struct tl_return call,
							const struct tracectl_record_sched *split)
{
	tl_event_add_duration(binding, time, call);
	if (binding->rule->sched && !(call.flags & TRACECTL_RECORD_F_TAIL))
		tl_stat_add_sched(binding->probe->stat, split);
}

static __always_inline void tl_record_exit(struct tracectl_record *record, u64 began,
					   const struct pt_regs *regs)
{
	struct tracectl_record_exit *exit = (void *)(record + 1);

	exit->duration = tl_duration(began, record->time);
	exit->value = tl_arch_return_value(regs);
}

/* Serves the exit of a call whose entry tl_event_entry() has found to be of interest. */
static __always_inline void tl_event_exit(struct tl_binding *binding, struct tl_event event,
					  struct tl_return call)
{
	struct tl_ring *ring = raw_cpu_ptr(binding->rings);
	struct tracectl_record *record;

	tl_assert_guard();
	if (unlikely(!binding->plain_exit)) {
		if (!binding->rule->plain_duration)
			tl_event_exit_slow(binding, event.time, event.regs, event.caller,
					   event.frame, event.by_jump,
					   (struct tl_return) { call.began, call.flags,
								call.kept, call.call });
		else
			tl_event_add_duration(binding, event.time, call);
		return;
	}

	record = tl_ring_reserve(ring, sizeof(*record) + sizeof(struct tracectl_record_exit),
				 event.time, TL_RING_HIT);
	if (likely(record)) {
		tl_record_exit(record, call.began, event.regs);
		tl_record_init_plain(record, current,
				     binding->plain_exit | tl_record_head(0, 0, call.flags, 0));
		tl_event_commit(ring, event);
	}
}

/*
 * Tells whether @binding may record the exit of a call that began in generation
 * @call_gen. A call that began before its rule was enabled has no exit, unless
 * a hand-over has brought it to a session that already had the rule.
 */
static __always_inline bool tl_event_may_end(const struct tl_binding *binding,
					     u64 member_born, u64 call_gen)
{
	return likely(binding->life.born <= call_gen) || binding->life.born <= member_born;
}

#endif /* TRACECTL_EVENT_EVENT_H */
