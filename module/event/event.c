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
 * The values of an event are too large for the stack of an interrupt, so each CPU
 * has scratch space for each context that can nest. Like event.h, this runs in any
 * context inside the recursion guard. It allocates only to keep values in a
 * struct tl_call, and never in a drain.
 */
#include "base/deferred.h"
#include "event/event.h"
#include "event/notice.h"
#include "event/stack.h"
#include "model/process.h"
#include "model/sched.h"
#include "model/stash.h"

/* Events nest at most this deep: task, softirq, interrupt and NMI. */
#define MAX_NESTING	4

struct scratch {
	struct tl_fetch fetch;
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
	tl_arch_find_kernel_memory();
	scratches = alloc_percpu(struct scratches);
	return scratches ? 0 : -ENOMEM;
}

void tl_events_close(void)
{
	tl_assert_batch();
	tl_stashes_close();
	free_percpu(scratches);
}

/* Returns NULL if events nest too deep. The caller calls put_scratch() in either case. */
static __always_inline struct scratch *get_scratch(const struct tl_rule *rule,
						   const struct tl_session *session)
{
	unsigned int depth = this_cpu_inc_return(scratches->depth);
	struct scratch *scratch;

	tl_assert_guard();
	barrier();
	if (unlikely(depth > MAX_NESTING))
		return NULL;
	scratch = &raw_cpu_ptr(scratches)->at[depth - 1];
	scratch->fetch.rule = rule;
	scratch->fetch.session = session;
	scratch->fetch.fault = 0;
	tl_values_reset(&scratch->fetch.values);
	return scratch;
}

static __always_inline void put_scratch(void)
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

/* Counts a hit that the predicate has accepted, and tells whether sampling keeps it. */
static __always_inline bool count_hit(const struct tl_binding *binding, bool by_jump)
{
	const struct tl_rule *rule = binding->rule;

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

/*
 * Writes a record, and returns the time that it got. @call is NULL except for an exit, and
 * @split unless that has the time off the CPU.
 */
static __always_inline u64 write_record(const struct tl_binding *binding,
					const struct tl_event *event, u8 type,
					const struct tl_return *call,
					const struct tracectl_record_sched *split,
					struct scratch *scratch, u32 fields)
{
	const struct tl_values *values = &scratch->fetch.values;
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
	if (split) {
		flags |= TRACECTL_RECORD_F_SCHED;
		fields_size += sizeof(*split);
	}
	if (call && rule->judged_at_exit)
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
	if (split)
		memcpy(payload + exit_size + fields_size - sizeof(*split), split, sizeof(*split));
	if (stack_size)
		tl_stack_write(&scratch->stack, payload + exit_size + fields_size);
	if (flags & TRACECTL_RECORD_F_FRAME)
		*(u64 *)((void *)record + size - sizeof(event->frame)) = event->frame;
	tl_ring_commit(ring);
	return time;
}

/* Keeps what the exit needs of the entry, unless the hook does so by keeping the registers. */
static struct tl_opened keep_for_exit(const struct tl_binding *binding, u64 time,
				      const struct tl_fetch *fetch)
{
	struct tl_opened opened = { .time = time };
	const struct tl_rule *rule = binding->rule;

	if (rule->keeps_in_call)
		opened.call = tl_call_with_values(rule, &fetch->values);
	else if (rule->keeps_in_stash)
		opened.stash = tl_stash_fill(rule, &fetch->values,
					     tl_arch_sp(fetch->regs) + (unsigned long)binding, time);
	else
		return opened;

	if (!opened.call) {
		tl_event_lose(binding->session, TRACECTL_LOST_DEPTH);
		opened.time = 0;
	}
	return opened;
}

static __always_inline struct tl_opened fetch_entry(struct tl_binding *binding,
						    const struct tl_event *event,
						    struct scratch *scratch)
{
	const struct tl_rule *rule = binding->rule;
	struct tl_fetch *fetch = &scratch->fetch;
	u64 time = event->time;
	bool wanted;

	fetch->regs = event->regs;
	fetch->pending = rule->at_entry;
	wanted = !rule->nr_tests || tl_predicate(fetch, rule->entry_tests);
	if (wanted && (!rule->stat || rule->kept))
		tl_fetch(fetch, rule->at_entry);
	if (unlikely(fetch->fault) && event->may_retry)
		return (struct tl_opened) { .call = ERR_PTR(-EAGAIN) };
	if (!wanted)
		return (struct tl_opened) {};

	if (!rule->judged_at_exit) {
		if (!count_hit(binding, event->by_jump))
			return (struct tl_opened) {};
		if (!rule->stat)
			time = write_record(binding, event, rule->entry_type, NULL, NULL, scratch,
					    rule->at_entry);
	}
	return rule->keeps ? keep_for_exit(binding, time, fetch) : (struct tl_opened) { .time = time };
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
	struct scratch *scratch;

	if (unlikely(rule->max_rate)) {
		if (READ_ONCE(binding->throttled))
			return opened;
		/* The hit must count against the rate only once. */
		if (event.may_retry && rule->in_memory & rule->at_entry)
			return (struct tl_opened) { .call = ERR_PTR(-EAGAIN) };
		if (exceeds_rate(binding, time))
			return opened;
	}
	if (rule->entry_only_timed)
		return (struct tl_opened) { .time = time };
	if (tl_screen_rejects(&rule->screen, regs))
		return opened;

	scratch = get_scratch(rule, binding->session);
	if (likely(scratch))
		opened = fetch_entry(binding, &event, scratch);
	else
		tl_event_lose(binding->session, TRACECTL_LOST_RECURSION);
	put_scratch();
	return opened;
}

/* Brings back the values of the entry. Under another rule, only its registers are of use. */
static void restore_entry(struct tl_fetch *fetch, const struct tl_return *call)
{
	const struct tl_kept *kept = call->kept;
	const struct tl_rule *rule = fetch->rule;

	if (call->call)
		tl_call_restore_values(call->call, rule, &fetch->values);
	if (!kept || (kept->values && tl_values_unpack(&fetch->values, rule, kept->values)))
		return;
	fetch->regs = kept->regs;
	fetch->pending = kept->regs ? rule->from_regs : 0;
	tl_fetch(fetch, rule->from_regs);
}

/* Returns whether it is known how long the thread was off the CPU during @call. */
static bool split_duration(struct tracectl_record_sched *split, const struct tl_event *event,
			   const struct tl_return *call, u64 duration)
{
	const struct tracectl_record_sched *mark = call->kept ? call->kept->mark : NULL;

	/* A user call may end in another thread, if it is in a fiber or a goroutine. */
	if (call->call && call->call->saved & TL_SAVED_MARK &&
	    (!event->frame || call->call->tid == current->pid))
		mark = &call->call->mark;
	return mark && !(call->flags & TRACECTL_RECORD_F_TAIL) &&
	       tl_sched_split(split, *mark, call->began, duration);
}

static void fetch_exit(struct tl_binding *binding, const struct tl_event *event,
		       const struct tl_return *call, struct scratch *scratch)
{
	const struct tl_rule *rule = binding->rule;
	struct tl_fetch *fetch = &scratch->fetch;
	struct tracectl_record_sched split;
	bool is_split;

	if (rule->kept)
		restore_entry(fetch, call);
	fetch->regs = event->regs;
	fetch->duration = tl_duration(call->began, event->time);
	fetch->pending = rule->at_exit;
	if (call->flags)
		fetch->pending &= ~rule->needs_result;
	if (call->flags & TRACECTL_RECORD_F_TAIL)
		fetch->pending &= ~rule->durations;

	if (rule->judged_at_exit &&
	    ((rule->nr_tests && !tl_predicate(fetch, U32_MAX)) || !count_hit(binding, event->by_jump)))
		return;

	is_split = rule->sched && split_duration(&split, event, call, fetch->duration);
	if (rule->stat) {
		tl_event_add_duration(binding, event->time, *call);
		if (rule->sched && !(call->flags & TRACECTL_RECORD_F_TAIL))
			tl_stat_add_sched(binding->probe->stat, is_split ? &split : NULL);
		return;
	}
	tl_fetch(fetch, rule->at_exit);
	write_record(binding, event, TRACECTL_RECORD_EXIT, call, is_split ? &split : NULL, scratch,
		     rule->at_exit | (rule->judged_at_exit ? rule->at_entry : 0));
}

void tl_event_exit_slow(struct tl_binding *binding, u64 time, const struct pt_regs *regs,
			unsigned long caller, u64 frame, bool by_jump, struct tl_return call)
{
	const struct tl_event event = { time, regs, caller, frame, .by_jump = by_jump };
	const struct tl_rule *rule = binding->rule;
	struct scratch *scratch;

	if (rule->threshold && (call.flags & TRACECTL_RECORD_F_TAIL ||
				tl_duration(call.began, event.time) <= rule->threshold))
		return;

	scratch = get_scratch(rule, binding->session);
	if (scratch)
		fetch_exit(binding, &event, &call, scratch);
	else
		tl_event_lose(binding->session, TRACECTL_LOST_RECURSION);
	put_scratch();
}

static unsigned long find_absent_page(const struct tl_rule *rule, u32 fields,
				      const struct tl_call *call, const struct pt_regs *regs,
				      unsigned int *skip)
{
	struct scratch *scratch = get_scratch(rule, NULL);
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
	put_scratch();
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
