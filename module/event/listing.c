// SPDX-License-Identifier: GPL-2.0-only
/*
 * Makes the OPEN records of a listing, and finds the open calls of user functions.
 *
 * The table of a process also holds calls that an exception has left long ago (model/calls.h),
 * and those must not pass for a hang. So each is checked against its thread's stack, without
 * waiting for anything: the thread may well be stuck with its mmap_lock held.
 */
#include <linux/sched/signal.h>
#include <linux/sched/task_stack.h>

#include "base/pages.h"
#include "event/frame.h"
#include "event/listing.h"
#include "event/record.h"
#include "model/calls.h"
#include "model/scope.h"

/* Appends a record that has @extra bytes after its age, or returns NULL. */
static struct tracectl_record *append_record(struct tl_listing *listing, struct task_struct *task,
					     u32 probe, u8 flags, u64 age, u32 extra)
{
	u32 size = sizeof(struct tracectl_record) + sizeof(struct tracectl_record_open) + extra;
	struct tracectl_record *record = listing->buffer + listing->used;

	if (size > listing->size - listing->used) {
		listing->left_out++;
		return NULL;
	}
	listing->used += size;
	tl_record_init(record, listing->session, task,
		       tl_record_head(size, TRACECTL_RECORD_OPEN, flags, probe));
	record->time = listing->time;
	*(struct tracectl_record_open *)(record + 1) = (struct tracectl_record_open) { age };
	return record;
}

void tl_listing_add_threads(struct tl_listing *listing)
{
	struct task_struct *leader, *task;

	rcu_read_lock();
	for_each_process_thread(leader, task) {
		if (!task->exit_state && tl_scope_holder(listing->session, task))
			append_record(listing, task, 0, TRACECTL_RECORD_F_NO_VALUE, 0, 0);
	}
	rcu_read_unlock();
}

/*
 * Returns the binding under which a call of @task would have its exit in the session, or NULL.
 * The caller must still compare the call's lineage with *@lineage.
 */
const struct tl_binding *tl_listing_binding(const struct tl_listing *listing,
					    struct task_struct *task, unsigned long function,
					    u64 call_gen, u32 *lineage)
{
	const struct tl_member *member = tl_scope_holder(listing->session, task);
	const struct tl_binding *binding;

	/* The event path is closed only a grace period after the last member has died. */
	if (!member || task->exit_state)
		return NULL;

	binding = tl_binding_find(function, listing->session, tl_gen());
	if (!binding || READ_ONCE(binding->throttled) ||
	    !tl_event_may_end(binding, member->life.born, call_gen))
		return NULL;

	*lineage = member->lineage;
	return binding;
}

/* Tells whether a rule that is judged at the exit would keep the call, were it to end now. */
static bool would_keep(struct tl_fetch *fetch, const struct tl_return *call, u64 age)
{
	const struct tl_rule *rule = fetch->rule;
	u32 unknown = rule->at_exit & ~rule->durations, tests = 0;
	unsigned int i, next = 0;

	if (rule->threshold && age <= rule->threshold)
		return false;
	if (rule->kept)
		tl_restore_entry(fetch, call);

	fetch->duration = age;
	fetch->pending = rule->durations & ~rule->needs_result;
	for (i = 0; i < rule->nr_tests; i++)
		tests |= rule->test_needs[i] & unknown ? 0 : BIT(i);
	if (rule->nr_tests)
		next = tl_predicate_run(fetch, tests);

	/* If only the result is missing, the call is listed for being slow enough. */
	return !rule->nr_tests || next == TRACECTL_TEST_ACCEPT ||
	       (next != TRACECTL_TEST_REJECT && rule->threshold);
}

/* Adds a call, and returns its record; or NULL if it is not wanted or does not fit. */
struct tracectl_record *tl_listing_add(struct tl_listing *listing, struct task_struct *task,
				       const struct tl_binding *binding, struct tl_return call,
				       u64 frame)
{
	u8 flags = TRACECTL_RECORD_F_NO_VALUE | (frame ? TRACECTL_RECORD_F_FRAME : 0);
	const struct tl_rule *rule = binding->rule;
	struct tracectl_record *record = NULL;
	u64 age = listing->time - call.began;
	struct tl_layout layout = {};
	struct tl_scratch *scratch;

	if (!rule->has_exits || rule->stat || call.began > listing->time ||
	    (rule->role && rule->role != TRACECTL_ROLE_ROOT))
		return NULL;

	scratch = tl_scratch_get(rule, listing->session);
	if (!scratch)
		goto out;
	if (rule->lists_calls) {
		if (!would_keep(&scratch->fetch, &call, age))
			goto out;
		layout = tl_fields_measure(rule, &scratch->fetch.values, rule->at_entry);
		flags |= layout.flags | TRACECTL_RECORD_F_ARGS;
	}

	record = append_record(listing, task, binding->id, flags, age,
			       layout.fields_size + (frame ? sizeof(frame) : 0));
	if (!record)
		goto out;
	tl_record_fields((void *)(record + 1) + sizeof(struct tracectl_record_open), rule,
			 &scratch->fetch.values, layout.fields, layout.flags, layout.data_size);
	if (frame)
		*(u64 *)((void *)record + record->size - sizeof(frame)) = frame;
out:
	tl_scratch_put();
	return record;
}

/* This is the state of the walk over one process's calls. */
struct process_walk {
	struct tl_listing *listing;
	struct task_struct *leader;
	struct mm_struct *mm;
};

/* The registers are those of the thread's last entry into the kernel, which drained its hits. */
static bool is_above(struct task_struct *task, struct tl_own_stack own, unsigned long slot)
{
	struct pt_regs regs;

	/* The thread may have exited, and its stack be gone. */
	if (copy_from_kernel_nofault(&regs, task_pt_regs(task), sizeof(regs)))
		return true;
	return tl_arch_sp(&regs) > slot && !(tl_frame(own, tl_arch_sp(&regs)) & TRACECTL_FRAME_OTHER);
}

static bool was_left(const struct process_walk *walk, struct task_struct *task,
		     const struct tl_call *call, u64 frame)
{
	unsigned long found;

	if (!(frame & TRACECTL_FRAME_OTHER) &&
	    is_above(task, tl_own_stack_of(task, walk->mm), call->key.slot))
		return true;
	/* An address that begins a page may be the trampoline of some tool's uretprobe. */
	return call->return_address && tl_peek_word(walk->mm, call->key.slot, &found) &&
	       found != call->return_address && offset_in_page(found);
}

/* This is a filter that keeps every call. */
static bool list_user_call(const struct tl_call *call, const void *data)
{
	struct task_struct *task = pid_task(find_pid_ns(call->tid, &init_pid_ns), PIDTYPE_PID);
	const struct process_walk *walk = data;
	const struct tl_binding *binding;
	u32 lineage;
	u64 frame;

	if (!call->session || !task || !same_thread_group(task, walk->leader))
		return true;

	binding = tl_listing_binding(walk->listing, task, call->function, call->gen, &lineage);
	if (!binding || lineage != call->key.lineage)
		return true;

	if (binding->flags & TRACECTL_SITE_GO) {
		frame = tl_go_frame(call->key.stack, call->key.slot);
	} else {
		frame = tl_frame(tl_own_stack_of(task, walk->mm), call->key.slot);
		if (was_left(walk, task, call, frame))
			return true;
	}
	tl_listing_add(walk->listing, task, binding,
		       (struct tl_return) { .began = call->time, .call = call }, frame);
	return true;
}

/* The lock of a thread keeps its address space. The main thread may have exited. */
static void list_process(struct tl_listing *listing, struct task_struct *leader,
			 struct tl_calls *calls)
{
	struct process_walk walk = { listing, leader };
	struct task_struct *task;

	for_each_thread(leader, task) {
		task_lock(task);
		walk.mm = task->mm;
		if (walk.mm)
			tl_calls_filter(calls, list_user_call, &walk);
		task_unlock(task);
		if (walk.mm)
			break;
	}
}

void tl_listing_add_user_calls(struct tl_listing *listing)
{
	struct task_struct *leader;

	rcu_read_lock();
	for_each_process(leader) {
		const struct tl_process *process = tl_process_find(leader);

		if (!process)
			continue;
		spin_lock(&tl_scope_lock);
		process = tl_process_find(leader);
		if (process && process->calls)
			list_process(listing, leader, process->calls);
		spin_unlock(&tl_scope_lock);
	}
	rcu_read_unlock();
}
