// SPDX-License-Identifier: GPL-2.0-only
/*
 * Counts a hit in the group of its key (model/groups.h).
 *
 * A group holds its key as the record that its first hit would have written, so a reader
 * decodes and names a key as it does any event. Later hits are compared with the fields of
 * that record, word by word. The contexts are those of record.h.
 */
#include "event/callers.h"
#include "event/group.h"
#include "event/payload.h"

/* The rule's digest is secret, so no traced program can choose keys that collide. */
static __always_inline u64 hash_key(const struct tl_binding *binding, u64 stack, const u64 *words,
				    size_t count)
{
	u64 hash = binding->rule->digest + binding->id + stack;

	if (!count)
		return hash * GOLDEN_RATIO_64;
	while (count--)
		hash = tl_hash_word(hash, words[count]);
	return hash;
}

static __always_inline struct tl_group *look_up(const struct tl_binding *binding,
						struct tl_group_key key, const u64 *words,
						size_t count)
{
	struct tl_group *group = tl_groups_chain(&binding->session->groups, key.hash);
	size_t left;

	for (; group; group = group->next) {
		if (group->key.shape != key.shape || group->key.stack != key.stack)
			continue;
		for (left = count; left && group->words[left - 1] == words[left - 1]; left--)
			;
		if (likely(!left))
			break;
	}
	return group;
}

static __always_inline struct tl_group_key make_key(const struct tl_binding *binding, u8 flags,
						    bool masks, u64 stack, const u64 *words, u16 count)
{
	return (struct tl_group_key) {
		.hash = hash_key(binding, stack, words, count),
		.stack = stack,
		.probe = binding->id, .count = count, .flags = flags, .masks = masks,
	};
}

/* Returns NULL if the table is full. */
static noinline struct tl_group *add_group(const struct tl_binding *binding,
					   const struct tl_event *event,
					   const struct tl_return *call, struct tl_scratch *scratch,
					   struct tl_group_key key, u64 space)
{
	const struct tl_shape shape = { .call = call, .begins = true };
	struct tl_groups *groups = &binding->session->groups;
	struct tl_layout layout;
	struct tl_group *group;

	if (READ_ONCE(groups->full))
		return NULL;

	layout = tl_record_measure(binding->rule, event, scratch, shape);
	group = tl_group_alloc(groups, binding->rule, layout.size);
	if (!group)
		return NULL;

	group->record->time = event->time;
	tl_record_fill(group->record, binding, event, scratch, shape, layout);
	group->key = key;
	group->space = space;
	group->words = (void *)(group->record + 1) + (call ? sizeof(struct tracectl_record_exit) : 0);
	tl_group_publish(groups, group);

	/* The sooner the reader sends the rules for this stack, the fewer groups it takes. */
	if (key.flags & TRACECTL_GROUP_GUESSED)
		tl_ring_wake(raw_cpu_ptr(binding->rings));
	return group;
}

static noinline struct tl_callers identify_stack(const struct tl_binding *binding,
						 const struct tl_event *event,
						 struct tl_scratch *scratch)
{
	tl_stack_measure(&scratch->stack, event->regs, event->caller, binding->rule->stack_size);
	return tl_identify_callers(&scratch->stack, &binding->session->groups.frame_rules);
}

/* Returns the group of the values in @scratch, or NULL if it does not fit. */
static __always_inline struct tl_group *find_group(const struct tl_binding *binding,
						   const struct tl_event *event,
						   const struct tl_return *call,
						   struct tl_scratch *scratch, bool negative)
{
	const struct tl_values *values = &scratch->fetch.values;
	const struct tl_rule *rule = binding->rule;
	struct tl_layout layout = tl_fields_measure(rule, values, rule->visible);
	u8 flags = negative ? TRACECTL_GROUP_NEGATIVE : 0;
	struct tl_callers callers = {};
	struct tl_group_key key;

	if (unlikely(rule->stack)) {
		callers = identify_stack(binding, event, scratch);
		flags |= callers.guessed ? TRACECTL_GROUP_GUESSED : 0;
	}
	tl_record_fields(scratch->key, rule, values, layout.fields, layout.flags, layout.data_size);
	key = make_key(binding, flags, layout.flags, callers.hash, scratch->key,
		       layout.fields_size / sizeof(u64));
	return look_up(binding, key, scratch->key, key.count) ?:
	       add_group(binding, event, call, scratch, key, callers.space);
}

static __always_inline struct tl_cell *cell_of(const struct tl_binding *binding,
					       struct tl_group *group, bool negative)
{
	return likely(group) ? tl_group_cell(&binding->session->groups, group, binding->rule) :
			       binding->probe->others[negative];
}

static __always_inline bool is_below_zero(const struct tracectl_field *field, u64 value)
{
	return (s64)value < 0 &&
	       (field->type == TRACECTL_TYPE_SIGNED || field->type == TRACECTL_TYPE_ERRNO);
}

/* Counts a hit with its value, if it has one. Returns its group, or NULL for the others. */
static __always_inline struct tl_group *count_in_group(const struct tl_binding *binding,
						       const struct tl_event *event,
						       const struct tl_return *call,
						       struct tl_scratch *scratch)
{
	const struct tl_values *values = &scratch->fetch.values;
	const struct tl_rule *rule = binding->rule;
	bool measured = rule->value & ~values->unreadable, negative = false;
	struct tl_group *group;
	struct tl_cell *cell;
	u64 value = 0;

	if (measured) {
		unsigned int i = __ffs(rule->value);

		value = values->slot[i];
		negative = is_below_zero(&rule->fields[i], value);
	}
	group = find_group(binding, event, call, scratch, negative);
	cell = cell_of(binding, group, negative);
	atomic64_inc(&cell->count);
	if (measured)
		tl_cell_add(cell, negative ? -value : value);
	return group;
}

static __always_inline u64 group_handle(const struct tl_binding *binding,
					const struct tl_group *group)
{
	return (u64)binding->session->id << TL_GROUP_ID_BITS | (group ? group->id : 0);
}

/* A call may have been handed to another session, in which the id means something else. */
static struct tl_group *group_of_handle(const struct tl_binding *binding, u64 handle)
{
	struct tl_group *group;

	if (handle >> TL_GROUP_ID_BITS != binding->session->id)
		return NULL;

	group = tl_group_by_id(&binding->session->groups, handle & (BIT(TL_GROUP_ID_BITS) - 1));
	return group && group->key.probe == binding->id ? group : NULL;
}

/* Counts a hit whose key is @words, if this CPU has met that key. Returns a handle, or 0. */
static __always_inline u64 count_known_key(const struct tl_binding *binding, const u64 *words,
					   u16 count, const u64 *value, bool negative)
{
	u8 flags = negative ? TRACECTL_GROUP_NEGATIVE : 0;
	struct tl_group *group = look_up(binding, make_key(binding, flags, false, 0, words, count),
					 words, count);
	struct tl_cell *cell = likely(group) ? READ_ONCE(group->cells[raw_smp_processor_id()]) : NULL;

	if (unlikely(!cell))
		return 0;

	this_cpu_inc(binding->hits[TL_BY_TRAP]);
	atomic64_inc(&cell->count);
	if (value)
		tl_cell_add(cell, negative ? -*value : *value);
	return group_handle(binding, group);
}

/* Page faults are off. */
static __always_inline u64 count_by_payload(const struct tl_binding *binding,
					    const struct pt_regs *regs)
{
	const struct tl_rule *rule = binding->rule;
	struct tl_payload payload __uninitialized;
	size_t count = tl_read_payload(&payload, rule, regs, true, true) / sizeof(u64);
	const struct tracectl_field *field;
	u64 value;

	if (unlikely(!count))
		return 0;
	if (!rule->value)
		return count_known_key(binding, payload.words, count, NULL, false);

	field = &rule->fields[__ffs(rule->value)];
	value = tl_arch_reg_at(regs, rule->base_offset[__ffs(rule->value)]) + field->value;
	if (!tl_try_loads(field, &value, field->size, true))
		return 0;
	value = tl_whole_number(field, value);
	return count_known_key(binding, payload.words, count, &value, is_below_zero(field, value));
}

static noinline u64 count_by_any_fields(const struct tl_binding *binding, const struct pt_regs *regs)
{
	u64 handle;

	pagefault_disable();
	handle = count_by_payload(binding, regs);
	pagefault_enable();
	return handle;
}

static __always_inline u64 count_by_register(const struct tl_binding *binding,
					     const struct pt_regs *regs)
{
	const struct tl_rule *rule = binding->rule;
	u64 word = tl_arch_reg_at(regs, rule->base_offset[0]) + rule->fields->value;

	word = tl_whole_number(rule->fields, word);
	return count_known_key(binding, &word, 1, NULL, false);
}

u64 tl_group_count_direct(const struct tl_binding *binding, const struct pt_regs *regs)
{
	const struct tl_rule *rule = binding->rule;

	tl_assert_guard();
	if (rule->nr_direct == 1 && !(rule->value | ((rule->in_memory | rule->has_data) & BIT(0))))
		return count_by_register(binding, regs);
	return count_by_any_fields(binding, regs);
}

void tl_group_add_duration(const struct tl_binding *binding, u64 handle, u64 duration)
{
	tl_cell_add(cell_of(binding, group_of_handle(binding, handle), false), duration);
}

static __always_inline struct tl_opened count_entry(struct tl_binding *binding,
						    const struct tl_event *event,
						    struct tl_scratch *scratch)
{
	const struct tl_rule *rule = binding->rule;
	struct tl_fetch *fetch = &scratch->fetch;
	bool wanted = tl_test_entry(fetch, rule, event);
	struct tl_group *group;

	if (wanted)
		tl_fetch(fetch, rule->group_inputs);
	if (unlikely(fetch->fault) && event->may_retry)
		return TL_MUST_RETRY;
	if (!wanted || !tl_count_hit(binding, event->by_jump))
		return (struct tl_opened) {};

	group = count_in_group(binding, event, NULL, scratch);
	if (!rule->kept)
		return (struct tl_opened) {};

	fetch->values.slot[tl_rule_group_slot(rule)] = group_handle(binding, group);
	fetch->values.unreadable &= ~BIT(tl_rule_group_slot(rule));
	return tl_keep_for_exit(binding, event->time, fetch);
}

struct tl_opened tl_group_entry(struct tl_binding *binding, u64 time, const struct pt_regs *regs,
				unsigned long caller, u64 frame, unsigned int how)
{
	const struct tl_event event = {
		time, regs, caller, frame,
		.by_jump = how & TL_EVENT_BY_JUMP, .may_retry = how & TL_EVENT_MAY_RETRY,
	};
	struct tl_scratch *scratch = tl_scratch_get(binding->rule, binding->session);
	struct tl_opened opened = {};

	if (likely(scratch))
		opened = count_entry(binding, &event, scratch);
	else
		tl_event_lose(binding->session, TRACECTL_LOST_RECURSION);
	tl_scratch_put();
	return opened;
}

void tl_group_exit(struct tl_binding *binding, const struct tl_event *event,
		   const struct tl_return *call, const struct tracectl_record_sched *split,
		   struct tl_scratch *scratch)
{
	const struct tl_rule *rule = binding->rule;
	struct tl_fetch *fetch = &scratch->fetch;
	struct tl_group *group = NULL;
	struct tl_cell *cell;

	if (rule->judged_at_exit) {
		tl_fetch(fetch, rule->group_inputs);
		group = count_in_group(binding, event, call, scratch);
	} else if (!(fetch->values.unreadable & BIT(tl_rule_group_slot(rule)))) {
		group = group_of_handle(binding, fetch->values.slot[tl_rule_group_slot(rule)]);
	}
	if (rule->value || call->flags & TRACECTL_RECORD_F_TAIL)
		return;

	cell = cell_of(binding, group, false);
	tl_cell_add(cell, fetch->duration);
	if (rule->sched)
		tl_cell_add_sched(cell, split);
}
