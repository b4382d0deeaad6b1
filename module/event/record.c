// SPDX-License-Identifier: GPL-2.0-only
/* The parts of record.h that are not inline. */
#include "event/record.h"
#include "model/process.h"
#include "model/sched.h"
#include "model/stash.h"

struct tl_scratches __percpu *tl_scratches __read_mostly;

/*
 * A key has a slot for each field, the masks, and the data. The keys stand apart from the
 * scratches, as both together are more than one per-CPU allocation can hold.
 */
struct group_keys {
	u64 at[TL_MAX_NESTING][TRACECTL_MAX_FIELDS + 1 + TRACECTL_MAX_DATA / sizeof(u64)];
};

static_assert(sizeof(struct tl_scratches) <= PCPU_MIN_UNIT_SIZE);
static_assert(sizeof(struct group_keys) <= PCPU_MIN_UNIT_SIZE);

static struct group_keys __percpu *group_keys;

int tl_events_open(void)
{
	unsigned int cpu, i;

	tl_assert_batch();
	tl_arch_find_kernel_memory();
	tl_scratches = alloc_percpu(struct tl_scratches);
	group_keys = alloc_percpu(struct group_keys);
	if (!tl_scratches || !group_keys) {
		free_percpu(group_keys);
		free_percpu(tl_scratches);
		return -ENOMEM;
	}
	for_each_possible_cpu(cpu) {
		for (i = 0; i < TL_MAX_NESTING; i++)
			per_cpu_ptr(tl_scratches, cpu)->at[i].key = per_cpu_ptr(group_keys, cpu)->at[i];
	}
	return 0;
}

void tl_events_close(void)
{
	tl_assert_batch();
	tl_stashes_close();
	free_percpu(group_keys);
	free_percpu(tl_scratches);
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

void tl_record_fields(u64 *slot, const struct tl_rule *rule, const struct tl_values *values,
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

/* Does what tl_record_write() does, for callers that need not be fast. */
u64 tl_record_write_slow(const struct tl_binding *binding, const struct tl_event *event,
			 struct tl_scratch *scratch, struct tl_shape shape)
{
	return tl_record_write(binding, event, scratch, shape);
}

/* Keeps what the exit needs of the entry, unless the hook does so by keeping the registers. */
struct tl_opened tl_keep_for_exit(const struct tl_binding *binding, u64 time,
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

/* Brings back the values of the entry. Under another rule, only its registers are of use. */
void tl_restore_entry(struct tl_fetch *fetch, const struct tl_return *call)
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
bool tl_split_duration(struct tracectl_record_sched *split, const struct tl_event *event,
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
