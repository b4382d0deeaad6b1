// SPDX-License-Identifier: GPL-2.0-only
/*
 * Counts a hit in the group of its key (model/groups.h).
 *
 * A group holds its key as the record that its first hit would have written, so a reader
 * decodes and names a key as it does any event. Later hits are compared with the fields of
 * that record. The contexts are those of record.h.
 */
#include "event/callers.h"
#include "event/group.h"

/* The data is followed by a NUL, and by enough room to read a whole word. */
static __always_inline u64 hash_data(u64 hash, const char *data, size_t size)
{
	for (; size >= sizeof(u64); size -= sizeof(u64), data += sizeof(u64))
		hash = tl_hash_word(hash, *(const u64 *)data);
	return tl_hash_word(hash, *(const u64 *)data & (BIT_ULL(BITS_PER_BYTE * size) - 1));
}

static __always_inline u64 hash_fields(u64 hash, const struct tl_rule *rule,
				       const struct tl_values *values)
{
	u32 fields;

	for (fields = rule->visible & ~values->unreadable; fields; fields &= fields - 1) {
		unsigned int i = __ffs(fields);

		if (rule->has_data & BIT(i))
			hash = hash_data(hash, values->data + values->start[i], values->slot[i]);
		else
			hash = tl_hash_word(hash, values->slot[i]);
	}
	return hash;
}

static __always_inline bool has_fields(const struct tl_group *group, const struct tl_rule *rule,
				       const struct tl_values *values)
{
	const char *data = group->data;
	const u64 *slot = group->slots;
	u32 fields;

	for (fields = rule->visible; fields; fields &= fields - 1, slot++) {
		unsigned int i = __ffs(fields);

		if (values->unreadable & BIT(i))
			continue;
		if (*slot != values->slot[i])
			return false;
		if (!(rule->has_data & BIT(i)))
			continue;
		if (memcmp(data, values->data + values->start[i], *slot))
			return false;
		data += *slot;
	}
	return true;
}

static __always_inline bool has_key(const struct tl_group *group, const struct tl_group_key *key)
{
	return group->key.hash == key->hash && group->key.stack == key->stack &&
	       group->key.probe == key->probe && group->key.flags == key->flags &&
	       group->key.unreadable == key->unreadable && group->key.truncated == key->truncated;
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
	group->slots = (void *)(group->record + 1) + (call ? sizeof(struct tracectl_record_exit) : 0);
	group->data = (const char *)group->slots + layout.fields_size - layout.data_size;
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
	struct tl_group_key key = {
		.probe = binding->id,
		.flags = negative ? TRACECTL_GROUP_NEGATIVE : 0,
		.unreadable = values->unreadable & rule->visible,
		.truncated = values->truncated & rule->visible,
	};
	struct tl_group *group;
	u64 space = 0;

	if (unlikely(rule->stack)) {
		struct tl_callers callers = identify_stack(binding, event, scratch);

		key.stack = callers.hash;
		key.flags |= callers.guessed ? TRACECTL_GROUP_GUESSED : 0;
		space = callers.space;
	}
	/* The rule's digest is secret, so no traced program can choose keys that collide. */
	key.hash = hash_fields((rule->digest + key.probe + key.stack) * GOLDEN_RATIO_64, rule, values);

	for (group = tl_groups_chain(&binding->session->groups, key.hash); group; group = group->next) {
		if (likely(has_key(group, &key) && has_fields(group, rule, values)))
			return group;
	}
	return add_group(binding, event, call, scratch, key, space);
}

static __always_inline struct tl_cell *cell_of(const struct tl_binding *binding,
					       struct tl_group *group, bool negative)
{
	return likely(group) ? tl_group_cell(&binding->session->groups, group, binding->rule) :
			       binding->probe->others[negative];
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
		negative = (s64)value < 0 && (rule->fields[i].type == TRACECTL_TYPE_SIGNED ||
					      rule->fields[i].type == TRACECTL_TYPE_ERRNO);
	}
	group = find_group(binding, event, call, scratch, negative);
	cell = cell_of(binding, group, negative);
	atomic64_inc(&cell->count);
	if (measured)
		tl_cell_add(cell, negative ? -value : value);
	return group;
}

/* A call may be handed to another session, in which the id of its group means something else. */
static u64 group_handle(const struct tl_binding *binding, const struct tl_group *group)
{
	return (u64)binding->session->id << 32 | (group ? group->id : 0);
}

static struct tl_group *group_of_entry(const struct tl_binding *binding,
				       const struct tl_values *values)
{
	unsigned int i = tl_rule_group_slot(binding->rule);
	struct tl_group *group;

	if (values->unreadable & BIT(i) || upper_32_bits(values->slot[i]) != binding->session->id)
		return NULL;

	group = tl_group_by_id(&binding->session->groups, lower_32_bits(values->slot[i]));
	return group && group->key.probe == binding->id ? group : NULL;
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
	struct tl_group *group;
	struct tl_cell *cell;

	if (rule->judged_at_exit) {
		tl_fetch(fetch, rule->group_inputs);
		group = count_in_group(binding, event, call, scratch);
	} else {
		group = group_of_entry(binding, &fetch->values);
	}
	if (rule->value || call->flags & TRACECTL_RECORD_F_TAIL)
		return;

	cell = cell_of(binding, group, false);
	tl_cell_add(cell, fetch->duration);
	if (rule->sched)
		tl_cell_add_sched(cell, split);
}
