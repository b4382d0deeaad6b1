// SPDX-License-Identifier: GPL-2.0-only
/*
 * The hits of rules with a role; uapi/netlink.h says what each does.
 *
 * The predicate of an ordinary rule decides whether a call is recorded. Here it decides
 * whether the rule acts, and a call may be recorded either way. The contexts are those of
 * record.h.
 */
#include "event/role.h"
#include "event/tree.h"

/* Writes the record that the predicate of a trigger has accepted, and returns its time. */
static u64 fire_trigger(struct tl_binding *binding, const struct tl_event *event,
			struct tl_scratch *scratch, struct tl_shape shape)
{
	struct tl_buffer *buffer = &binding->session->buffer;
	bool first = tl_buffer_claim_trigger(buffer);
	u64 time = tl_record_write_slow(binding, event, scratch, shape);

	if (first)
		tl_buffer_freeze(buffer, time, binding->id,
				 shape.call ? TRACECTL_RECORD_EXIT : binding->rule->entry_type);
	return time;
}

/* These two return the time of the entry, or 0 if the exit is of no interest. */
static u64 enter_trigger(struct tl_binding *binding, const struct tl_event *event,
			 struct tl_scratch *scratch, bool wanted)
{
	const struct tl_shape shape = { .begins = true };

	if (wanted && !binding->rule->judged_at_exit)
		return fire_trigger(binding, event, scratch, shape);
	if (binding->records_all)
		return tl_record_write_slow(binding, event, scratch, shape);
	return wanted ? event->time : 0;
}

static u64 enter_root(struct tl_binding *binding, const struct tl_event *event,
		      struct tl_scratch *scratch, bool wanted)
{
	struct tl_tree *tree = tl_tree_around(binding, *event);

	if (wanted) {
		if (!tl_tree_begin(binding, event))
			return 0;
	} else {
		if (!tree || !binding->records_all)
			return 0;
		tl_tree_note_inner(tree, binding, event->time, false);
		if (binding->rule->stat)
			tl_count_hit(binding, event->by_jump);
	}
	if (binding->rule->stat)
		return event->time;
	return tl_record_write_slow(binding, event, scratch, (struct tl_shape) { .begins = true });
}

static struct tl_opened serve_entry(struct tl_binding *binding, const struct tl_event *event,
				    struct tl_scratch *scratch)
{
	const struct tl_rule *rule = binding->rule;
	struct tl_fetch *fetch = &scratch->fetch;
	bool wanted = tl_test_entry(fetch, rule, event);
	struct tl_opened opened;
	u64 time;

	if (wanted || binding->records_all)
		tl_fetch(fetch, rule->at_entry);
	if (unlikely(fetch->fault) && tl_may_retry(rule, event))
		return TL_MUST_RETRY;

	if (wanted && !rule->judged_at_exit)
		wanted = tl_count_hit(binding, event->by_jump);
	if (rule->role == TRACECTL_ROLE_ROOT)
		time = enter_root(binding, event, scratch, wanted);
	else
		time = enter_trigger(binding, event, scratch, wanted);

	if (!time || !rule->keeps)
		return (struct tl_opened) { .time = time };

	opened = tl_keep_for_exit(binding, time, fetch);
	if (!opened.time)
		tl_trees_forget_call(binding->session->id, binding->key, event->frame, time);
	return opened;
}

struct tl_opened tl_role_entry(struct tl_binding *binding, u64 time, const struct pt_regs *regs,
			       unsigned long caller, u64 frame, unsigned int how)
{
	const struct tl_event event = {
		time, regs, caller, frame,
		.by_jump = how & TL_EVENT_BY_JUMP, .may_retry = how & TL_EVENT_MAY_RETRY,
	};
	struct tl_opened opened = {};
	struct tl_scratch *scratch;

	if (binding->rule->role == TRACECTL_ROLE_UNWINDER) {
		tl_trees_unwind(&event);
		return opened;
	}

	scratch = tl_scratch_get(binding->rule, binding->session);
	if (scratch)
		opened = serve_entry(binding, &event, scratch);
	else
		tl_event_lose(binding->session, TRACECTL_LOST_RECURSION);
	tl_scratch_put();
	return opened;
}

static void exit_trigger(struct tl_binding *binding, const struct tl_event *event,
			 struct tl_scratch *scratch, struct tl_shape shape, bool accepted)
{
	shape.begins = accepted;
	if (accepted)
		fire_trigger(binding, event, scratch, shape);
	else if (binding->records_all || !binding->rule->judged_at_exit)
		tl_record_write_slow(binding, event, scratch, shape);
}

static void exit_root(struct tl_binding *binding, const struct tl_event *event,
		      struct tl_scratch *scratch, struct tl_shape shape, bool accepted)
{
	enum tracectl_tree_state verdict = TRACECTL_TREE_DROPPED;
	const struct tl_return *call = shape.call;
	const struct tl_rule *rule = binding->rule;
	bool outermost;
	struct tl_tree *tree = tl_tree_of_exit(binding, event, call, &outermost);

	if (rule->stat)
		tl_event_add_split_duration(binding, event->time, *call, shape.split);
	else
		tl_record_write_slow(binding, event, scratch, shape);

	if (tree && !outermost) {
		if (accepted && tree->pending)
			tl_tree_judge(tree, binding, event, call->began, TRACECTL_TREE_INNER_KEPT);
		return;
	}
	if (accepted || !rule->judged_at_exit)
		verdict = TRACECTL_TREE_KEPT;
	else if (call->flags & TRACECTL_RECORD_F_TAIL)
		verdict = TRACECTL_TREE_LEFT;
	tl_tree_judge(tree, binding, event, call->began, verdict);
}

void tl_role_exit(struct tl_binding *binding, const struct tl_event *event,
		  const struct tl_return *call, struct tl_scratch *scratch)
{
	const struct tl_rule *rule = binding->rule;
	struct tl_fetch *fetch = &scratch->fetch;
	struct tl_shape shape = { .call = call };
	struct tracectl_record_sched split;
	bool accepted;

	tl_prepare_exit(fetch, rule, event, call);
	accepted = rule->judged_at_exit && !tl_is_too_fast(rule, call, event->time) &&
		   tl_predicate(fetch, U32_MAX) && tl_count_hit(binding, event->by_jump);
	tl_fetch(fetch, rule->at_exit);
	if (rule->sched && tl_split_duration(&split, event, call, fetch->duration))
		shape.split = &split;

	if (rule->role == TRACECTL_ROLE_ROOT)
		exit_root(binding, event, scratch, shape, accepted);
	else
		exit_trigger(binding, event, scratch, shape, accepted);
}
