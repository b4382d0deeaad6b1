// SPDX-License-Identifier: GPL-2.0-only
/*
 * The events that are not plain: those whose rule loads from memory, tests a
 * predicate, samples, limits its rate, keeps a histogram or takes a stack.
 *
 * Most rules are judged at the entry, and then a call has both of its records
 * or neither. A rule whose predicate or threshold needs the exit is judged
 * there instead. Its entry writes nothing, and its exit record carries the
 * arguments too. They are still read at the entry, which also drops the call if the
 * first tests of the predicate have turned it down without the exit.
 *
 * Rules that count by groups go on to group.c, and those with a role to role.c. All of
 * them use the steps of record.h, and run in the contexts that it describes.
 */
#include "base/deferred.h"
#include "event/group.h"
#include "event/notice.h"
#include "event/record.h"
#include "event/role.h"
#include "event/tree.h"

/*
 * Counts a hit against the rule's rate, and tells whether it is to be dropped.
 * The counter is shared by all CPUs, but it is written only @max_rate times a
 * second: the first hit beyond that throttles the binding for good, and asks
 * for it to be unhooked.
 */
static bool exceeds_rate(struct tl_binding *binding, u64 time)
{
	u64 rate = binding->rule->max_rate;

	if ((s64)(time - READ_ONCE(binding->window)) >= NSEC_PER_SEC) {
		WRITE_ONCE(binding->window, time);
		atomic_set(&binding->in_window, 0);
	}
	if ((u32)atomic_inc_return(&binding->in_window) <= rate)
		return false;

	/* A CPU on its way down cannot raise a flag, so that is left to the next hit. */
	if (cpu_online(raw_smp_processor_id()) && !xchg(&binding->throttled, true)) {
		tl_notice(binding->session, current, TRACECTL_RECORD_THROTTLE, binding->id,
			  time, &rate, sizeof(rate));
		WRITE_ONCE(binding->session->bindings.throttled, true);
		tl_defer(TL_DEFER_UNHOOK_THROTTLED);
	}
	return true;
}

static __always_inline struct tl_opened fetch_entry(struct tl_binding *binding,
						    const struct tl_event *event,
						    struct tl_scratch *scratch)
{
	const struct tl_rule *rule = binding->rule;
	struct tl_fetch *fetch = &scratch->fetch;
	bool wanted = tl_test_entry(fetch, rule, event);
	u64 time = event->time;

	if (wanted && (!rule->stat || rule->kept))
		tl_fetch(fetch, rule->at_entry);
	if (unlikely(fetch->fault) && event->may_retry)
		return TL_MUST_RETRY;
	if (!wanted)
		return (struct tl_opened) {};

	if (!rule->judged_at_exit) {
		if (!tl_count_hit(binding, event->by_jump))
			return (struct tl_opened) {};
		if (!rule->stat)
			time = tl_record_write(binding, event, scratch,
					       (struct tl_shape) { .begins = true });
	}
	return rule->keeps ? tl_keep_for_exit(binding, time, fetch) :
			     (struct tl_opened) { .time = time };
}

struct tl_opened tl_event_entry_slow(struct tl_binding *binding, u64 time,
				     const struct pt_regs *regs, unsigned long caller,
				     u64 frame, unsigned int how)
{
	const struct tl_event event = {
		time, regs, caller, frame,
		.by_jump = how & TL_EVENT_BY_JUMP, .may_retry = how & TL_EVENT_MAY_RETRY,
	};
	const struct tl_rule *rule = binding->rule;
	struct tl_opened opened = {};
	struct tl_scratch *scratch;

	if (unlikely(rule->max_rate)) {
		if (READ_ONCE(binding->throttled))
			return opened;
		/* The hit must count against the rate only once. */
		if (tl_may_retry(rule, &event) && rule->in_memory & rule->at_entry)
			return TL_MUST_RETRY;
		if (exceeds_rate(binding, time))
			return opened;
	}
	if (rule->entry_only_timed)
		return (struct tl_opened) { .time = time };
	if (tl_screen_rejects(&rule->screen, regs))
		return opened;
	if (rule->grouped && !rule->judged_at_exit)
		return tl_group_entry(binding, time, regs, caller, frame, how);
	if (unlikely(rule->acts))
		return tl_role_entry(binding, time, regs, caller, frame, how);

	scratch = tl_scratch_get(rule, binding->session);
	if (likely(scratch))
		opened = fetch_entry(binding, &event, scratch);
	else
		tl_event_lose(binding->session, TRACECTL_LOST_RECURSION);
	tl_scratch_put();
	return opened;
}

/* Serves an entry for a rule with RULE_UNDER. Within a tree, it may well be plain. */
struct tl_opened tl_event_entry_under(struct tl_binding *binding, u64 time,
				      const struct pt_regs *regs, unsigned long caller,
				      u64 frame, unsigned int how)
{
	struct tl_event event = { time, regs, caller, frame, .by_jump = how & TL_EVENT_BY_JUMP };

	if (!tl_tree_around(binding, event))
		return (struct tl_opened) {};
	if (!binding->under_entry)
		return tl_event_entry_slow(binding, time, regs, caller, frame, how);

	event.has_frame = frame;
	return __tl_event_plain_entry(binding, &binding->under_entry, event);
}

static void fetch_exit(struct tl_binding *binding, const struct tl_event *event,
		       const struct tl_return *call, struct tl_scratch *scratch)
{
	const struct tl_rule *rule = binding->rule;
	struct tl_fetch *fetch = &scratch->fetch;
	struct tracectl_record_sched split;
	bool is_split;

	tl_prepare_exit(fetch, rule, event, call);
	if (rule->judged_at_exit && ((rule->nr_tests && !tl_predicate(fetch, U32_MAX)) ||
				     !tl_count_hit(binding, event->by_jump)))
		return;

	is_split = rule->sched && tl_split_duration(&split, event, call, fetch->duration);
	if (rule->grouped) {
		tl_group_exit(binding, event, call, is_split ? &split : NULL, scratch);
	} else if (rule->stat) {
		tl_event_add_split_duration(binding, event->time, *call, is_split ? &split : NULL);
	} else {
		tl_fetch(fetch, rule->at_exit);
		tl_record_write(binding, event, scratch,
				(struct tl_shape) { call, is_split ? &split : NULL,
						    rule->judged_at_exit });
	}
}

void tl_event_exit_slow(struct tl_binding *binding, u64 time, const struct pt_regs *regs,
			unsigned long caller, u64 frame, bool by_jump, struct tl_return call)
{
	const struct tl_event event = { time, regs, caller, frame, .by_jump = by_jump };
	const struct tl_rule *rule = binding->rule;
	struct tl_scratch *scratch;

	if (tl_is_too_fast(rule, &call, time) && !rule->acts)
		return;

	scratch = tl_scratch_get(rule, binding->session);
	if (unlikely(!scratch))
		tl_event_lose(binding->session, TRACECTL_LOST_RECURSION);
	else if (unlikely(rule->acts))
		tl_role_exit(binding, &event, &call, scratch);
	else
		fetch_exit(binding, &event, &call, scratch);
	tl_scratch_put();
}

static unsigned long find_absent_page(const struct tl_rule *rule, u32 fields,
				      const struct tl_call *call, const struct pt_regs *regs,
				      unsigned int *skip)
{
	struct tl_scratch *scratch = tl_scratch_get(rule, NULL);
	unsigned long fault = 0;
	struct tl_fetch *fetch;

	if (!scratch)
		goto out;
	fetch = &scratch->fetch;
	if (call)
		tl_call_restore_values(call, rule, &fetch->values);
	fetch->regs = regs;
	fetch->duration = 0;
	fetch->pending = fields;
	while (fetch->pending && !fault) {
		tl_fetch(fetch, BIT(__ffs(fetch->pending)));
		if (fetch->fault && *skip)
			--*skip;
		else if (fetch->fault)
			fault = fetch->fault + 1;
		fetch->fault = 0;
	}
out:
	tl_scratch_put();
	return fault;
}

/*
 * Reads @fields of an entry without recording them, to find a page that is absent. It
 * passes over the first *@skip fields that fail, and counts *@skip down. For
 * the next one it returns the address that could not be read, plus one. It
 * returns 0 if there is none.
 */
unsigned long tl_event_absent_page(const struct tl_rule *rule, u32 fields,
				   const struct pt_regs *regs, unsigned int *skip)
{
	return rule->in_memory & fields ? find_absent_page(rule, fields, NULL, regs, skip) : 0;
}

/* Does the same for the exit of @call. */
unsigned long tl_event_absent_page_at_exit(const struct tl_rule *rule, const struct tl_call *call,
					   const struct pt_regs *regs, unsigned int *skip)
{
	if (!(rule->in_memory & rule->at_exit))
		return 0;
	return find_absent_page(rule, rule->at_exit, call, regs, skip);
}
