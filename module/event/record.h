/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The steps that all events share which are not plain: reading values into scratch space,
 * keeping them from an entry to its exit, and making a record of them.
 *
 * The values of an event are too large for the stack of an interrupt, so each CPU has
 * scratch space for each context that can nest. All of this runs in any context, inside the
 * recursion guard. It allocates only to keep values in a struct tl_call, and never in a drain.
 */
#ifndef TRACECTL_EVENT_RECORD_H
#define TRACECTL_EVENT_RECORD_H

#include "event/event.h"
#include "event/stack.h"

/* Events nest at most this deep: task, softirq, interrupt and NMI. */
#define TL_MAX_NESTING	4

struct tl_scratch {
	struct tl_fetch fetch;
	struct tl_stack stack;
	u64 *key;	/* room for the key of a group */
};

struct tl_scratches {
	unsigned int depth;
	struct tl_scratch at[TL_MAX_NESTING];
};

/* This says which parts a record has. */
struct tl_shape {
	const struct tl_return *call;			/* NULL unless it is an exit */
	const struct tracectl_record_sched *split;	/* NULL unless that has one */
	bool begins;		/* it is the call's first record, and so has the entry's parts */
};

/* This is what tl_record_measure() has found. */
struct tl_layout {
	u32 fields;
	u32 data_size, fields_size, stack_size, size;
	u8 flags;
};

extern struct tl_scratches __percpu *tl_scratches;

void tl_record_fields(u64 *slot, const struct tl_rule *rule, const struct tl_values *values,
		      u32 fields, bool with_masks, u32 data_size);
u64 tl_record_write_slow(const struct tl_binding *binding, const struct tl_event *event,
			 struct tl_scratch *scratch, struct tl_shape shape);
struct tl_opened tl_keep_for_exit(const struct tl_binding *binding, u64 time,
				  const struct tl_fetch *fetch);
void tl_restore_entry(struct tl_fetch *fetch, const struct tl_return *call);
bool tl_split_duration(struct tracectl_record_sched *split, const struct tl_event *event,
		       const struct tl_return *call, u64 duration);

/* Returns NULL if events nest too deep. The caller calls tl_scratch_put() in either case. */
static __always_inline struct tl_scratch *tl_scratch_get(const struct tl_rule *rule,
							 const struct tl_session *session)
{
	unsigned int depth = this_cpu_inc_return(tl_scratches->depth);
	struct tl_scratch *scratch;

	tl_assert_guard();
	barrier();
	if (unlikely(depth > TL_MAX_NESTING))
		return NULL;

	scratch = &raw_cpu_ptr(tl_scratches)->at[depth - 1];
	scratch->fetch.rule = rule;
	scratch->fetch.session = session;
	scratch->fetch.fault = 0;
	tl_values_reset(&scratch->fetch.values);
	return scratch;
}

static __always_inline void tl_scratch_put(void)
{
	barrier();
	this_cpu_dec(tl_scratches->depth);
}

/* The entry of a system call would wait for its page until the call, and so its tree, is over. */
static __always_inline bool tl_may_retry(const struct tl_rule *rule, const struct tl_event *event)
{
	return event->may_retry && (event->frame || rule->role != TRACECTL_ROLE_ROOT);
}

/* Readies @fetch for an entry, and returns false if the predicate turns that down already. */
static __always_inline bool tl_test_entry(struct tl_fetch *fetch, const struct tl_rule *rule,
					  const struct tl_event *event)
{
	fetch->regs = event->regs;
	fetch->pending = rule->at_entry;
	return !rule->nr_tests || tl_predicate(fetch, rule->entry_tests);
}

/* Readies @fetch for the exit of @call. */
static __always_inline void tl_prepare_exit(struct tl_fetch *fetch, const struct tl_rule *rule,
					    const struct tl_event *event,
					    const struct tl_return *call)
{
	if (rule->kept)
		tl_restore_entry(fetch, call);

	fetch->regs = event->regs;
	fetch->duration = tl_duration(call->began, event->time);
	fetch->pending = rule->at_exit;
	if (call->flags)
		fetch->pending &= ~rule->needs_result;
	if (call->flags & TRACECTL_RECORD_F_TAIL)
		fetch->pending &= ~rule->durations;
}

/* A tail call has no duration, and so is never slow enough. */
static __always_inline bool tl_is_too_fast(const struct tl_rule *rule, const struct tl_return *call,
					   u64 time)
{
	return rule->threshold && (call->flags & TRACECTL_RECORD_F_TAIL ||
				   tl_duration(call->began, time) <= rule->threshold);
}

/* Counts a hit that the predicate has accepted, and tells whether sampling keeps it. */
static __always_inline bool tl_count_hit(const struct tl_binding *binding, bool by_jump)
{
	const struct tl_rule *rule = binding->rule;

	this_cpu_inc(binding->hits[by_jump]);
	return rule->sample <= 1 ||
	       !((raw_cpu_read(binding->hits[TL_BY_TRAP]) + raw_cpu_read(binding->hits[TL_BY_JUMP]) -
		  1) % rule->sample);
}

/* Lays out those of @fields that are visible, behind the header. */
static __always_inline struct tl_layout tl_fields_measure(const struct tl_rule *rule,
							  const struct tl_values *values, u32 fields)
{
	struct tl_layout layout = { .fields = fields & rule->visible };
	u32 left;

	for (left = layout.fields & rule->has_data & ~values->unreadable; left; left &= left - 1)
		layout.data_size += values->slot[__ffs(left)];
	layout.data_size = round_up(layout.data_size, 8);
	layout.fields_size = hweight32(layout.fields) * sizeof(u64) + layout.data_size;
	if (layout.fields & (values->unreadable | values->truncated)) {
		layout.flags = TRACECTL_RECORD_F_MASKS;
		layout.fields_size += sizeof(struct tracectl_record_masks);
	}
	return layout;
}

/* Lays out a record. This also takes the stacks, if the record is to have them. */
static __always_inline struct tl_layout tl_record_measure(const struct tl_rule *rule,
							  const struct tl_event *event,
							  struct tl_scratch *scratch,
							  struct tl_shape shape)
{
	struct tl_layout layout = tl_fields_measure(rule, &scratch->fetch.values,
						    (shape.begins ? rule->at_entry : 0) |
						    (shape.call ? rule->at_exit : 0));

	layout.size = sizeof(struct tracectl_record);
	if (shape.call) {
		layout.flags |= shape.call->flags | (shape.begins ? TRACECTL_RECORD_F_ARGS : 0);
		layout.size += sizeof(struct tracectl_record_exit);
	}
	if (shape.split) {
		layout.flags |= TRACECTL_RECORD_F_SCHED;
		layout.fields_size += sizeof(*shape.split);
	}
	if (rule->stack && shape.begins) {
		layout.flags |= TRACECTL_RECORD_F_STACK;
		layout.stack_size = tl_stack_measure(&scratch->stack, event->regs, event->caller,
						     rule->stack_size);
	}
	layout.size += layout.fields_size + layout.stack_size;
	if (event->frame && shape.begins) {
		layout.flags |= TRACECTL_RECORD_F_FRAME;
		layout.size += sizeof(event->frame);
	}
	return layout;
}

/* Fills in all of @record but its time, which has been set. */
static __always_inline void tl_record_fill(struct tracectl_record *record,
					   const struct tl_binding *binding,
					   const struct tl_event *event, struct tl_scratch *scratch,
					   struct tl_shape shape, struct tl_layout layout)
{
	u8 type = shape.call ? TRACECTL_RECORD_EXIT : binding->rule->entry_type;
	void *fields = record + 1;

	tl_record_init(record, binding->session, current,
		       tl_record_head(layout.size, type, layout.flags, binding->id));
	if (shape.call) {
		tl_record_exit(record, shape.call->began, event->regs);
		fields += sizeof(struct tracectl_record_exit);
	}
	tl_record_fields(fields, binding->rule, &scratch->fetch.values, layout.fields,
			 layout.flags & TRACECTL_RECORD_F_MASKS, layout.data_size);
	if (shape.split)
		memcpy(fields + layout.fields_size - sizeof(*shape.split), shape.split,
		       sizeof(*shape.split));
	if (layout.stack_size)
		tl_stack_write(&scratch->stack, fields + layout.fields_size);
	if (layout.flags & TRACECTL_RECORD_F_FRAME)
		*(u64 *)((void *)record + layout.size - sizeof(event->frame)) = event->frame;
}

/* Writes a record into this CPU's ring, and returns the time that it got. */
static __always_inline u64 tl_record_write(const struct tl_binding *binding,
					   const struct tl_event *event, struct tl_scratch *scratch,
					   struct tl_shape shape)
{
	struct tl_layout layout = tl_record_measure(binding->rule, event, scratch, shape);
	struct tl_ring *ring = raw_cpu_ptr(binding->rings);
	struct tracectl_record *record = tl_ring_reserve(ring, layout.size, event->time, TL_RING_HIT);
	u64 time;

	if (!record)
		return event->time;

	time = record->time;
	tl_record_fill(record, binding, event, scratch, shape, layout);
	tl_ring_commit(ring);
	return time;
}

#endif /* TRACECTL_EVENT_RECORD_H */
