// SPDX-License-Identifier: GPL-2.0-only
/*
 * The events that are not plain: those whose rule loads from memory, tests a
 * predicate, samples, limits its rate, keeps a histogram or takes a stack.
 *
 * Most rules are judged at the entry, and then a call has both of its records
 * or neither. A rule whose predicate or threshold needs the exit is judged
 * there instead. Its entry writes nothing, and its exit record carries the
 * arguments too.
 *
 * The values of an event are too large for the stack of an interrupt, so each CPU
 * has scratch space for each context that can nest. Like event.h, this runs in any
 * context inside the recursion guard. It allocates only to keep the arguments of a
 * user call, and never in a drain.
 */
#include "base/deferred.h"
#include "event/event.h"
#include "event/notice.h"
#include "event/stack.h"
#include "model/process.h"

/* Events nest at most this deep: task, softirq, interrupt and NMI. */
#define MAX_NESTING	4

struct scratch {
	struct tl_values values;
	struct tl_stack stack;
};

struct scratches {
	unsigned int depth;
	struct scratch at[MAX_NESTING];
};

static struct scratches __percpu *scratches;

int tl_events_open(void)
{
	tl_assert_batch();
	scratches = alloc_percpu(struct scratches);
	return scratches ? 0 : -ENOMEM;
}

void tl_events_close(void)
{
	tl_assert_batch();
	free_percpu(scratches);
}

/* Returns NULL if events nest too deep. The caller calls put_scratch() in either case. */
static struct scratch *get_scratch(void)
{
	unsigned int depth = this_cpu_inc_return(scratches->depth);
	struct scratch *scratch;

	tl_assert_guard();
	barrier();
	if (unlikely(depth > MAX_NESTING))
		return NULL;
	scratch = &raw_cpu_ptr(scratches)->at[depth - 1];
	tl_values_reset(&scratch->values);
	return scratch;
}

static void put_scratch(void)
{
	barrier();
	this_cpu_dec(scratches->depth);
}

/* Fills in the header of a record, apart from its time, with PIDs as @session sees them. */
void tl_record_init(struct tracectl_record *record, const struct tl_session *session,
		    struct task_struct *task, u64 head)
{
	const struct pid_namespace *ns = session->pid_ns;

	tl_record_init_plain(record, task, head);
	if (ns) {
		record->pid = tl_pid_in(READ_ONCE(task->signal->pids[PIDTYPE_TGID]), ns);
		record->tid = tl_pid_in(READ_ONCE(task->thread_pid), ns);
	}
}

/*
 * Counts a hit against the rule's rate, and tells whether it is to be dropped.
 * The counter is shared by all CPUs, but it is written only @max_rate times a
 * second: the first hit beyond that throttles the binding for good, and asks
 * for it to be unhooked.
 */
static bool exceeds_rate(struct tl_binding *binding, const struct tl_event *event)
{
	u64 rate = binding->rule->max_rate;

	if (READ_ONCE(binding->throttled))
		return true;
	if ((s64)(event->time - READ_ONCE(binding->window)) >= NSEC_PER_SEC) {
		WRITE_ONCE(binding->window, event->time);
		atomic_set(&binding->in_window, 0);
	}
	if ((u32)atomic_inc_return(&binding->in_window) <= rate)
		return false;

	/* A CPU on its way down cannot raise a flag, so that is left to the next hit. */
	if (cpu_online(raw_smp_processor_id()) && !xchg(&binding->throttled, true)) {
		tl_notice(binding->session, current, TRACECTL_RECORD_THROTTLE, binding->id,
			  event->time, &rate, sizeof(rate));
		WRITE_ONCE(binding->session->bindings.throttled, true);
		tl_defer(TL_DEFER_UNHOOK_THROTTLED);
	}
	return true;
}

/* Tests the predicate, counts a hit that matches, and tells whether sampling keeps it. */
static bool select_hit(const struct tl_binding *binding, const struct tl_values *values,
		       bool by_jump)
{
	const struct tl_rule *rule = binding->rule;

	if (rule->nr_tests && !tl_predicate(rule, values))
		return false;
	this_cpu_inc(binding->hits[by_jump]);
	return rule->sample <= 1 ||
	       !((raw_cpu_read(binding->hits[TL_BY_TRAP]) + raw_cpu_read(binding->hits[TL_BY_JUMP]) -
		  1) % rule->sample);
}

static void write_fields(u64 *slot, const struct tl_rule *rule, const struct tl_values *values,
			 u32 fields, bool with_masks, u32 data_size)
{
	struct tracectl_record_masks masks = {};
	char *data = (char *)(slot + hweight32(fields) + with_masks);
	unsigned int n;

	if (data_size)
		*(u64 *)(data + data_size - sizeof(u64)) = 0;

	for (n = 0; fields; fields &= fields - 1, n++) {
		unsigned int i = __ffs(fields);

		if (values->unreadable & BIT(i)) {
			masks.unreadable |= BIT(n);
			slot[n] = 0;
			continue;
		}
		if (values->truncated & BIT(i))
			masks.truncated |= BIT(n);
		slot[n] = values->slot[i];
		if (rule->has_data & BIT(i)) {
			memcpy(data, values->data + values->start[i], values->slot[i]);
			data += values->slot[i];
		}
	}
	if (with_masks)
		memcpy(&slot[n], &masks, sizeof(masks));
}

/* Writes a record, and returns the time that it got. @call is NULL except for an exit. */
static u64 write_record(const struct tl_binding *binding, const struct tl_event *event, u8 type,
			const struct tl_return *call, struct scratch *scratch, u32 fields)
{
	const struct tl_values *values = &scratch->values;
	const struct tl_rule *rule = binding->rule;
	u32 exit_size = call ? sizeof(struct tracectl_record_exit) : 0;
	u32 data_size = 0, stack_size = 0, fields_size, size, left;
	struct tl_ring *ring = raw_cpu_ptr(binding->rings);
	u8 flags = call ? call->flags : 0;
	struct tracectl_record *record;
	void *payload;
	u64 time;

	fields &= rule->visible;
	for (left = fields & rule->has_data & ~values->unreadable; left; left &= left - 1)
		data_size += values->slot[__ffs(left)];
	data_size = round_up(data_size, 8);
	fields_size = hweight32(fields) * sizeof(u64) + data_size;

	if (fields & (values->unreadable | values->truncated)) {
		flags |= TRACECTL_RECORD_F_MASKS;
		fields_size += sizeof(struct tracectl_record_masks);
	}
	if (rule->judged_at_exit)
		flags |= TRACECTL_RECORD_F_ARGS;
	if (rule->stack && (!call || rule->judged_at_exit)) {
		flags |= TRACECTL_RECORD_F_STACK;
		stack_size = tl_stack_measure(&scratch->stack, event->regs, event->caller,
					      rule->stack_size);
	}

	size = sizeof(*record) + exit_size + fields_size + stack_size;
	if (event->frame && (!call || rule->judged_at_exit)) {
		flags |= TRACECTL_RECORD_F_FRAME;
		size += sizeof(event->frame);
	}
	record = tl_ring_reserve(ring, size, event->time, TL_RING_HIT);
	if (!record)
		return event->time;

	time = record->time;
	payload = record + 1;
	tl_record_init(record, binding->session, current,
		       tl_record_head(size, type, flags, binding->id));
	if (call)
		tl_record_exit(record, call->began, event->regs);
	write_fields(payload + exit_size, rule, values, fields, flags & TRACECTL_RECORD_F_MASKS,
		     data_size);
	if (stack_size)
		tl_stack_write(&scratch->stack, payload + exit_size + fields_size);
	if (flags & TRACECTL_RECORD_F_FRAME)
		*(u64 *)((void *)record + size - sizeof(event->frame)) = event->frame;
	tl_ring_commit(ring);
	return time;
}

/* Keeps the entry's values for a rule that is judged at the exit. */
static struct tl_opened save_for_exit(const struct tl_binding *binding,
				      const struct tl_event *event,
				      const struct tl_values *values)
{
	struct tl_call *call = tl_call_with_values(binding->rule, values);

	if (!call)
		tl_event_lose(binding->session, TRACECTL_LOST_DEPTH);
	return (struct tl_opened) { .time = call ? event->time : 0, .call = call };
}

static struct tl_opened fetch_entry(struct tl_binding *binding, const struct tl_event *event,
				    struct scratch *scratch)
{
	struct tl_opened opened = { .time = event->time };
	const struct tl_rule *rule = binding->rule;
	u8 type = rule->entry_type;

	tl_fetch(&scratch->values, rule, rule->at_entry, event->regs);
	if (rule->judged_at_exit)
		opened = save_for_exit(binding, event, &scratch->values);
	else if (!select_hit(binding, &scratch->values, event->by_jump))
		opened.time = 0;
	else if (!rule->stat)
		opened.time = write_record(binding, event, type, NULL, scratch, rule->at_entry);
	return opened;
}

struct tl_opened tl_event_entry_slow(struct tl_binding *binding, u64 time,
				     const struct pt_regs *regs, unsigned long caller,
				     u64 frame, bool by_jump)
{
	const struct tl_event event = { time, regs, caller, frame, .by_jump = by_jump };
	const struct tl_rule *rule = binding->rule;
	struct tl_opened opened = {};
	struct scratch *scratch;

	if (rule->max_rate && exceeds_rate(binding, &event))
		return opened;
	if (rule->entry_only_timed)
		return (struct tl_opened) { .time = time };
	if (rule->stat && !rule->nr_tests && !rule->judged_at_exit)
		return (struct tl_opened) { .time = select_hit(binding, NULL, by_jump) ? time : 0 };

	scratch = get_scratch();
	if (scratch)
		opened = fetch_entry(binding, &event, scratch);
	else
		tl_event_lose(binding->session, TRACECTL_LOST_RECURSION);
	put_scratch();
	return opened;
}

static void fetch_exit(struct tl_binding *binding, const struct tl_event *event,
		       const struct tl_return *call, struct scratch *scratch)
{
	const struct tl_rule *rule = binding->rule;
	struct tl_values *values = &scratch->values;

	if (rule->judged_at_exit && call->call)
		tl_call_restore_values(call->call, rule, values);
	else if (rule->judged_at_exit && call->entry_regs)
		tl_fetch(values, rule, rule->at_entry, call->entry_regs);
	if (!call->flags)
		tl_fetch(values, rule, rule->at_exit, event->regs);

	if (rule->judged_at_exit && !select_hit(binding, values, event->by_jump))
		return;
	if (rule->stat)
		tl_event_add_duration(binding, event->time, *call);
	else
		write_record(binding, event, TRACECTL_RECORD_EXIT, call, scratch,
			     rule->at_exit | (rule->judged_at_exit ? rule->at_entry : 0));
}

void tl_event_exit_slow(struct tl_binding *binding, u64 time, const struct pt_regs *regs,
			unsigned long caller, u64 frame, bool by_jump, struct tl_return call)
{
	const struct tl_event event = { time, regs, caller, frame, .by_jump = by_jump };
	const struct tl_rule *rule = binding->rule;
	struct scratch *scratch;

	if (rule->slower_than && (call.flags & TRACECTL_RECORD_F_TAIL ||
				  tl_duration(call.began, event.time) <= rule->slower_than))
		return;

	scratch = get_scratch();
	if (scratch)
		fetch_exit(binding, &event, &call, scratch);
	else
		tl_event_lose(binding->session, TRACECTL_LOST_RECURSION);
	put_scratch();
}

/*
 * Reads @fields without recording them, to find a page that is absent. It
 * passes over the first *@skip fields that fail, and counts *@skip down. For
 * the next one it returns the address that could not be read, plus one. It
 * returns 0 if there is none.
 */
unsigned long tl_event_absent_page(const struct tl_rule *rule, u32 fields,
				   const struct pt_regs *regs, unsigned int *skip)
{
	struct scratch *scratch = get_scratch();
	unsigned long fault = 0;

	for (; scratch && fields && !fault; fields &= fields - 1) {
		fault = tl_fetch(&scratch->values, rule, BIT(__ffs(fields)), regs);
		if (fault && *skip) {
			--*skip;
			fault = 0;
		}
	}
	put_scratch();
	return fault;
}
