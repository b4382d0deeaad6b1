// SPDX-License-Identifier: GPL-2.0-only
/*
 * The calls that are running at a reader's end.
 *
 * An entry without an exit proves little: the exit may have been lost, or an exception may have
 * skipped it. So the module's list has the last word wherever it can have one, and the records
 * only supply the fields and the stack of a listed call. They stand alone for kernel functions,
 * which the module cannot list, and for a process that has ended.
 *
 * Each thread has a stack of the calls that are followed. An exit says when its call began, and
 * so finds its entry even if calls above that have had no exit. An entry removes the calls at or
 * below its position. A fiber or a goroutine may go on in another thread, so its calls are kept
 * in a table instead, by process, probe and time.
 *
 * The list is made before the last records are read. An exit among those takes its call off it.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "lib/base/error.h"
#include "lib/read/calls.h"

/* If several sessions have a kernel function, a call's time is only near that of its entry. */
#define NEAR		1000000
/* So many calls of a thread that began at nearly one time are told apart. */
#define MAX_NEIGHBOURS	64
/* A thread runs on in the kernel for at most so long after its TASK_EXIT. */
#define DYING_TIME	1000000000
#define FIRST_SWEEP	4096

struct call {
	uint64_t began;
	const struct probe *probe;	/* NULL if it must not be listed */
	struct held *entry;		/* with keep_entries */
	uint32_t cpu;
	bool listed;
};

struct call_thread {
	struct call_thread *next, *previous;	/* of its process */
	uint64_t key;
	uint32_t pid, tid;
	char comm[16];
	bool exists;			/* the module's list says so */
	struct listed_call *listed;
	struct call *stack;		/* outermost first */
	size_t depth, capacity;
};

struct ended_call {
	struct held *entry;
	uint64_t time;
};

struct listed_call {
	struct listed_call *next, *next_of_thread;
	const struct probe *probe;
	uint64_t began;
	uint32_t flags;		/* of OPEN_FLAGS */
	bool gone;
	struct held first;
};

static bool is_loose(uint64_t frame)
{
	return frame >= TRACECTL_FRAME_OTHER;
}

/* @tid is 0 for a call that may move between threads. */
static uint64_t call_key(uint32_t pid, uint32_t tid, uint32_t probe, uint64_t began)
{
	return began ^ (((uint64_t)pid << 32 | tid) * 0x9e3779b97f4a7c15ULL) ^
	       (probe * 0xff51afd7ed558ccdULL);
}

static uint64_t frame_of_call(const struct call *call)
{
	return call->entry ? record_frame(held_record(call->entry)) : 0;
}

static void free_entry(struct calls *calls, struct held *entry)
{
	calls->count--;
	if (!entry)
		return;
	calls->bytes -= sizeof(*entry) + held_record(entry)->size;
	names_put(calls->pool, entry->names);
	free(entry);
}

static void pop_calls(struct calls *calls, struct call_thread *thread, size_t depth)
{
	while (thread->depth > depth)
		free_entry(calls, thread->stack[--thread->depth].entry);
}

static void remove_thread(struct calls *calls, struct call_thread *thread)
{
	pop_calls(calls, thread, 0);
	table_remove(&calls->threads, thread->key);
	if (thread->next)
		thread->next->previous = thread->previous;
	if (thread->previous)
		thread->previous->next = thread->next;
	else if (thread->next)
		table_slot(&calls->processes, thread->pid)->value = thread->next;
	else
		table_remove(&calls->processes, thread->pid);
	calls->bytes -= sizeof(*thread) + thread->capacity * sizeof(*thread->stack);
	calls->current = NULL;
	free(thread->stack);
	free(thread);
}

/* Most threads end without a record, so those that are in no call are removed now and then. */
static void sweep_threads(struct calls *calls)
{
	struct call_thread *thread, **idle = calloc(calls->threads.count, sizeof(*idle));
	size_t count = 0;

	for (size_t at = 0; idle && (thread = table_next(&calls->threads, &at));)
		if (!thread->depth && !thread->exists && !thread->listed)
			idle[count++] = thread;
	while (count)
		remove_thread(calls, idle[--count]);
	free(idle);
	calls->sweep_at = 2 * calls->threads.count;
}

static struct call_thread *add_thread(struct calls *calls, const struct tracectl_record *record,
				      uint64_t key)
{
	struct call_thread *thread;

	if (calls->threads.count >= MAX(calls->sweep_at, FIRST_SWEEP))
		sweep_threads(calls);
	if (calls->bytes > MAX_CALL_BYTES)
		return NULL;
	thread = table_get(&calls->threads, key, sizeof(*thread));
	if (!thread)
		return NULL;
	thread->key = key;
	thread->pid = record->pid;
	thread->tid = record->tid;
	thread->next = table_find(&calls->processes, record->pid);
	if (!table_put(&calls->processes, record->pid, thread)) {
		free(table_remove(&calls->threads, key));
		return NULL;
	}
	if (thread->next)
		thread->next->previous = thread;
	calls->bytes += sizeof(*thread);
	return thread;
}

static inline struct call_thread *find_thread(struct calls *calls,
					      const struct tracectl_record *record, unsigned int cpu)
{
	uint64_t key = record_thread_key(record, cpu);

	if (!calls->current || calls->current->key != key)
		calls->current = table_find(&calls->threads, key);
	/* Another process has got the number of a thread that ended unseen. */
	if (calls->current && calls->current->pid != record->pid)
		remove_thread(calls, calls->current);
	return calls->current;
}

static struct call_thread *get_thread(struct calls *calls, const struct tracectl_record *record,
				      unsigned int cpu)
{
	return find_thread(calls, record, cpu) ?:
	       add_thread(calls, record, record_thread_key(record, cpu));
}

static struct held *hold_entry(struct calls *calls)
{
	size_t size = held_size(calls->reader);
	struct held *entry = calls->bytes + size > MAX_CALL_BYTES ? NULL : malloc(size);

	if (!entry || !held_fill(calls->pool, calls->reader, entry)) {
		free(entry);
		return NULL;
	}
	calls->bytes += size;
	return entry;
}

/* Returns whether a new call of @probe at @frame shows that @call is over. */
static bool is_left(const struct call *call, const struct probe *probe, uint64_t frame)
{
	uint64_t position = frame_of_call(call) & ~TRACECTL_FRAME_TAIL;

	if (!frame)
		return call->probe && call->probe->pub.kind == TCTL_PROBE_SYSCALL &&
		       probe->pub.kind == TCTL_PROBE_SYSCALL;
	if (position == (frame & ~TRACECTL_FRAME_TAIL))
		return !(frame & TRACECTL_FRAME_TAIL);
	return position < frame;
}

static bool grow_stack(struct calls *calls, struct call_thread *thread)
{
	size_t capacity = thread->capacity;

	if (calls->bytes > MAX_CALL_BYTES ||
	    lib_reserve(&thread->stack, &thread->capacity, thread->depth, sizeof(*thread->stack)))
		return false;
	calls->bytes += (thread->capacity - capacity) * sizeof(*thread->stack);
	return true;
}

static bool push_call(struct calls *calls, struct call_thread *thread,
		      const struct tracectl_record *record, struct call call)
{
	if (calls->count >= MAX_CALLS ||
	    (thread->depth == thread->capacity && !grow_stack(calls, thread)))
		return false;
	if (calls->keep_entries) {
		call.entry = hold_entry(calls);
		if (!call.entry)
			return false;
	}
	memcpy(thread->comm, record->comm, sizeof(thread->comm));
	thread->stack[thread->depth++] = call;
	calls->count++;
	return true;
}

static bool add_loose_call(struct calls *calls, const struct tracectl_record *record)
{
	uint64_t key = call_key(record->pid, 0, record->probe, record->time);
	struct held *entry;

	if (calls->count >= MAX_CALLS || table_find(&calls->loose, key))
		return false;
	entry = hold_entry(calls);
	if (!entry)
		return false;
	calls->count++;
	if (table_put(&calls->loose, key, entry))
		return true;
	free_entry(calls, entry);
	return false;
}

static bool is_dying(const struct calls *calls, const struct tracectl_record *record)
{
	size_t slot = record->tid % (sizeof(calls->exited) / sizeof(*calls->exited));

	return record->tid && calls->exited[slot].tid == record->tid &&
	       record->time - calls->exited[slot].time < DYING_TIME;
}

static void take_entry(struct calls *calls, const struct tracectl_record *record,
		       const struct probe *probe, unsigned int cpu)
{
	struct call call = { .began = record->time, .probe = probe, .cpu = cpu };
	struct call_thread *thread = find_thread(calls, record, cpu);
	uint64_t frame = record_frame(record);

	if (is_loose(frame) && calls->keep_entries) {
		calls->lost += !add_loose_call(calls, record);
		return;
	}
	if (!thread && is_dying(calls, record))
		return;
	thread = thread ?: get_thread(calls, record, cpu);
	while (calls->keep_entries && thread && thread->depth &&
	       is_left(&thread->stack[thread->depth - 1], probe, frame))
		pop_calls(calls, thread, thread->depth - 1);
	if (!thread || !push_call(calls, thread, record, call)) {
		calls->lost++;
		calls->full_time = record->time;
	}
}

/* Returns the depth of the first call that began at @began or later. */
static size_t depth_at(const struct call_thread *thread, uint64_t began)
{
	size_t low = 0, high = thread->depth;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (thread->stack[middle].began < began)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/*
 * Finds the call of @probe that began at @began, and at @frame unless that is 0. The entry of a
 * system call may be later than that, if it had to wait for a page. That of a kernel function
 * may be earlier too, but after a loss such an entry could be of a call around the right one.
 */
static struct call *find_call(const struct calls *calls, struct call_thread *thread,
			      const struct probe *probe, uint64_t began, uint64_t frame)
{
	uint64_t earliest = probe->pub.kind != TCTL_PROBE_KERNEL ? began :
			    MIN(began, MAX(calls->loss_time, calls->full_time));
	size_t depth = depth_at(thread, began);
	struct call *best = NULL;
	uint64_t least = probe->pub.kind == TCTL_PROBE_SYSCALL ? UINT64_MAX : NEAR;

	for (size_t i = depth - MIN(depth, MAX_NEIGHBOURS);
	     i < MIN(thread->depth, depth + MAX_NEIGHBOURS); i++) {
		struct call *call = &thread->stack[i];
		uint64_t distance = MAX(call->began, began) - MIN(call->began, began);

		if (call->probe != probe || distance > least || call->began < earliest ||
		    (frame && frame_of_call(call) && (frame ^ frame_of_call(call)) & ~TRACECTL_FRAME_TAIL))
			continue;
		best = call;
		least = distance;
	}
	return best;
}

/* An exit by a tail call has no duration, and is taken for that of the innermost call. */
static struct call *find_innermost(struct call_thread *thread, const struct probe *probe)
{
	for (size_t i = thread->depth; i-- && thread->depth - i <= MAX_NEIGHBOURS;)
		if (thread->stack[i].probe == probe)
			return &thread->stack[i];
	return NULL;
}

static void unlist_call(struct calls *calls, const struct call_thread *thread,
			const struct tracectl_record *exit, const struct probe *probe)
{
	struct listed_call *listed = NULL;

	if (!(exit->flags & TRACECTL_RECORD_F_TAIL)) {
		listed = table_find(&calls->listed,
				    call_key(exit->pid, exit->tid, exit->probe, record_began(exit))) ?:
			 table_find(&calls->listed, call_key(exit->pid, 0, exit->probe, record_began(exit)));
	} else if (thread && exit->time >= calls->list_time) {
		for (struct listed_call *other = thread->listed; other; other = other->next_of_thread)
			if (other->probe == probe && !other->gone &&
			    (!listed || other->began > listed->began))
				listed = other;
	}
	if (listed)
		listed->gone = true;
}

static void take_exit(struct calls *calls, const struct tracectl_record *record,
		      const struct probe *probe, unsigned int cpu)
{
	struct call_thread *thread = find_thread(calls, record, cpu);
	bool timed = !(record->flags & TRACECTL_RECORD_F_TAIL);
	uint64_t began = record_began(record);
	struct call *call;
	struct held *entry;

	if (calls->listed.count && !calls->from_file)
		unlist_call(calls, thread, record, probe);
	if (record->flags & TRACECTL_RECORD_F_ARGS || (!calls->keep_entries && !calls_must_follow(probe)))
		return;
	entry = timed && calls->loose.count ?
		table_remove(&calls->loose, call_key(record->pid, 0, record->probe, began)) : NULL;
	if (entry)
		free_entry(calls, entry);
	if (entry || !thread || !thread->depth)
		return;

	call = &thread->stack[thread->depth - 1];
	if (call->probe != probe || call->began != began)
		call = timed ? find_call(calls, thread, probe, began, 0) : find_innermost(thread, probe);
	if (call)
		pop_calls(calls, thread, call - thread->stack);
}

void calls_take(struct calls *calls, const struct tracectl_record *record, const struct probe *probe,
		unsigned int cpu)
{
	if (record->type == TRACECTL_RECORD_EXIT)
		take_exit(calls, record, probe, cpu);
	else if (calls->keep_entries ? probe_has_exits(&probe->pub) : calls_must_follow(probe))
		take_entry(calls, record, probe, cpu);
}

/* Does the usual cases of calls_take() for @thread, and returns whether it could. */
static inline bool take_quickly(struct calls *calls, struct call_thread *thread,
				const struct tracectl_record *record, const struct probe *probe,
				unsigned int cpu)
{
	if (record->type == TRACECTL_RECORD_EXIT) {
		if (!thread->depth || thread->stack[thread->depth - 1].probe != probe ||
		    thread->stack[thread->depth - 1].began != record_began(record))
			return false;
		thread->depth--;
		calls->count--;
	} else if (calls_must_follow(probe)) {
		if (thread->depth == thread->capacity || calls->count >= MAX_CALLS)
			return false;
		thread->stack[thread->depth++] =
			(struct call){ .began = record->time, .probe = probe, .cpu = cpu };
		calls->count++;
	}
	return true;
}

void calls_take_run(struct calls *calls, const struct tracectl_record *record,
		    const struct tracectl_record *last, unsigned int cpu)
{
	struct call_thread *thread = find_thread(calls, record, cpu);

	if (thread)
		memcpy(thread->comm, record->comm, sizeof(thread->comm));
	while (record != last) {
		const struct probe *probe;

		record = (const void *)record + record->size;
		probe = probe_table_find(&calls->reader->probes, record->probe);
		if (thread && take_quickly(calls, thread, record, probe, cpu))
			continue;
		calls_take(calls, record, probe, cpu);
		thread = find_thread(calls, record, cpu);
	}
}

/* Keeps @entry, which is counted, as that of a call whose process ended at @time. */
static void add_ended(struct calls *calls, struct held *entry, uint64_t time)
{
	if (lib_reserve(&calls->ended, &calls->ended_capacity, calls->nr_ended,
			sizeof(*calls->ended))) {
		free_entry(calls, entry);
		calls->lost++;
		return;
	}
	calls->ended[calls->nr_ended++] = (struct ended_call){ entry, time };
}

static void end_loose_calls(struct calls *calls, const struct tracectl_record *record, bool keep)
{
	struct held *entry, **found = calloc(calls->loose.count, sizeof(*found));
	size_t count = 0;

	for (size_t at = 0; found && (entry = table_next(&calls->loose, &at));)
		if (held_record(entry)->pid == record->pid)
			found[count++] = entry;
	while (count--) {
		const struct tracectl_record *hit = held_record(found[count]);

		table_remove(&calls->loose, call_key(hit->pid, 0, hit->probe, hit->time));
		if (keep)
			add_ended(calls, found[count], record->time);
		else
			free_entry(calls, found[count]);
	}
	free(found);
}

/* Of the calls of a process that runs another program, only its execve() goes on. */
static void end_user_calls(struct calls *calls, struct call_thread *thread)
{
	size_t kept = 0;

	for (size_t i = 0; i < thread->depth; i++) {
		const struct call *call = &thread->stack[i];

		if (!call->probe || call->probe->pub.kind == TCTL_PROBE_USER)
			free_entry(calls, call->entry);
		else
			thread->stack[kept++] = *call;
	}
	thread->depth = kept;
}

static void end_thread(struct calls *calls, struct call_thread *thread, uint64_t time)
{
	for (size_t i = 0; i < thread->depth; i++) {
		if (thread->stack[i].entry && thread->stack[i].probe)
			add_ended(calls, thread->stack[i].entry, time);
		else
			free_entry(calls, thread->stack[i].entry);
	}
	thread->depth = 0;
}

void calls_end_task(struct calls *calls, const struct tracectl_record *record)
{
	struct call_thread *thread = table_find(&calls->processes, record->pid), *next;
	size_t slot = record->tid % (sizeof(calls->exited) / sizeof(*calls->exited));
	bool exits = record->type == TRACECTL_RECORD_TASK_EXIT;
	uint32_t only = record_only_thread(record);

	/* The result is as of the list. */
	if (calls->list_time && record->time > calls->list_time)
		return;
	for (; thread; thread = next) {
		next = thread->next;
		if (only && thread->tid != only)
			continue;
		if (exits)
			end_thread(calls, thread, record->time);
		else if (thread->tid == record->tid)
			end_user_calls(calls, thread);
		else
			pop_calls(calls, thread, 0);
		if (exits)
			thread->exists = false;
		if (exits && !thread->listed)
			remove_thread(calls, thread);
	}
	if (!only && calls->loose.count)
		end_loose_calls(calls, record, exits);
	if (exits) {
		calls->exited[slot].tid = record->tid;
		calls->exited[slot].time = record->time;
	}
}

/* Adds @listed, whose first hit has been filled in. If this fails, it is still freed later. */
static int add_listed(struct calls *calls, struct listed_call *listed, uint64_t age)
{
	const struct tracectl_record *record = held_record(&listed->first);
	struct call_thread *thread = get_thread(calls, record, listed->first.cpu);
	uint32_t tid = is_loose(record_frame(record)) ? 0 : record->tid;

	listed->began = record->time - MIN(age, record->time);
	listed->next = calls->all_listed;
	calls->all_listed = listed;
	if (thread) {
		listed->next_of_thread = thread->listed;
		thread->listed = listed;
	}
	return table_put(&calls->listed, call_key(record->pid, tid, record->probe, listed->began),
			 listed) ? 0 : lib_no_memory();
}

/* The call is held in the form of an ENTRY, which has the same fields. */
static int take_listed_call(struct calls *calls, const struct tracectl_record *record)
{
	const struct tracectl_record_open *open = (const void *)(record + 1);
	struct tctl_reader *reader = calls->reader;
	size_t size = record->size - sizeof(*open);
	struct listed_call *listed;
	const struct probe *probe;
	struct tracectl_record *copy;

	if (!probe_table_find_any(&reader->probes, record->probe))
		reader->fetch_probe(reader, record->probe);
	probe = probe_table_find(&reader->probes, record->probe);
	if (!probe || probe->span.flags || probe->pub.flags & TCTL_RULE_STAT)
		return 0;

	listed = calloc(1, sizeof(*listed) + size);
	if (!listed)
		return lib_no_memory();
	copy = (void *)(&listed->first + 1);
	*copy = *record;
	copy->type = TRACECTL_RECORD_ENTRY;
	copy->size = size;
	copy->flags &= TRACECTL_RECORD_F_MASKS | TRACECTL_RECORD_F_FRAME;
	memcpy(copy + 1, open + 1, size - sizeof(*copy));
	listed->probe = probe;
	listed->flags = record->flags & TRACECTL_RECORD_F_ARGS ? TCTL_EVENT_NO_ENTRY :
								 TCTL_EVENT_NO_ARGS;
	return add_listed(calls, listed, open->age);
}

int calls_take_list(struct calls *calls, const void *records, size_t size, uint64_t time)
{
	const struct tracectl_record *record;
	struct call_thread *thread;
	int err = 0;

	calls->has_list = true;
	calls->list_time = time;
	for (size_t at = 0; !err && at < size; at += record->size) {
		record = records + at;
		if (size - at < sizeof(*record) || record->size < sizeof(*record) ||
		    record->size % 8 || record->size > size - at)
			return lib_error(EBADMSG, "the module's list of running calls is malformed");
		if (record->type != TRACECTL_RECORD_OPEN)
			continue;
		if (!record->probe) {
			thread = get_thread(calls, record, 0);
			if (thread)
				thread->exists = true;
		} else if (record->size >= sizeof(*record) + sizeof(struct tracectl_record_open)) {
			err = take_listed_call(calls, record);
		}
	}
	return err;
}

int calls_take_open(struct calls *calls)
{
	const struct tctl_event *event = &calls->reader->event.pub;
	size_t size = offsetof(struct listed_call, first) + held_size(calls->reader);
	struct listed_call *listed = calls->bytes + size > MAX_CALL_BYTES ? NULL : calloc(1, size);

	calls->has_list = true;
	if (!listed || !held_fill(calls->pool, calls->reader, &listed->first)) {
		free(listed);
		calls->lost += event->open.count;
		return 0;
	}
	calls->bytes += size;
	listed->probe = probe_of(event->probe);
	listed->flags = event->flags & OPEN_FLAGS;
	return add_listed(calls, listed, event->open.age);
}

void calls_drop_tree(struct calls *calls, uint32_t tid, uint64_t from, uint64_t to)
{
	const struct call_thread *thread = calls->all_listed ? table_find(&calls->threads, tid) : NULL;

	for (struct listed_call *listed = thread ? thread->listed : NULL; listed;
	     listed = listed->next_of_thread)
		if (listed->probe->pub.flags & (TCTL_RULE_ROOT | TCTL_RULE_UNDER) &&
		    listed->began >= from && listed->began <= to)
			listed->gone = true;
}

void calls_check_probes(struct calls *calls, bool (*is_enabled)(struct tctl_reader *, uint32_t))
{
	struct table enabled = {};
	struct call_thread *thread;

	for (size_t at = 0; (thread = table_next(&calls->threads, &at));) {
		for (struct call *call = thread->stack; call != thread->stack + thread->depth; call++) {
			uint32_t id = call->probe ? call->probe->pub.id : 0;

			if (!id || !calls_must_follow(call->probe) || table_find(&enabled, id))
				continue;
			if (is_enabled(calls->reader, id))
				table_put(&enabled, id, calls);
			else
				call->probe = NULL;
		}
	}
	table_free(&enabled, NULL);
}

/* Returns the held entry of a listed call, or NULL, and marks the call as listed. */
static const struct held *claim_entry(struct calls *calls, const struct listed_call *listed)
{
	const struct tracectl_record *record = held_record(&listed->first);
	struct call_thread *thread = find_thread(calls, record, listed->first.cpu);
	uint64_t frame = record_frame(record);
	struct call *call;

	if (listed->flags & TCTL_EVENT_NO_ENTRY)
		return NULL;
	if (is_loose(frame))
		return table_find(&calls->loose, call_key(record->pid, 0, record->probe, listed->began));
	call = thread ? find_call(calls, thread, listed->probe, listed->began, frame) : NULL;
	if (!call)
		return NULL;
	call->listed = true;
	return call->entry;
}

static int list_confirmed(struct calls *calls, struct open_list *list)
{
	int err = 0;

	for (const struct listed_call *listed = calls->all_listed; !err && listed;
	     listed = listed->next) {
		const struct held *entry = listed->gone ? NULL : claim_entry(calls, listed);
		uint64_t until = calls->from_file ? held_record(&listed->first)->time : list->time;

		if (entry && listed->flags & TCTL_EVENT_NO_ARGS)
			err = open_list_add(list, entry, until - listed->began,
					    listed->flags & ~TCTL_EVENT_NO_ARGS);
		else if (!listed->gone)
			err = open_list_add(list, &listed->first, until - listed->began, listed->flags);
	}
	return err;
}

static int list_entry(const struct calls *calls, const struct held *entry, uint64_t until,
		      uint32_t flags, struct open_list *list)
{
	uint64_t began = held_record(entry)->time;

	if (began < calls->loss_time)
		flags |= TCTL_EVENT_INEXACT;
	return open_list_add(list, entry, MAX(until, began) - began, flags);
}

/* Gives a call that was followed without its fields an entry that has none. */
static bool make_entry(struct calls *calls, const struct call_thread *thread, struct call *call)
{
	struct tracectl_record *record;

	call->entry = calloc(1, sizeof(*call->entry) + sizeof(*record));
	if (!call->entry)
		return false;
	calls->bytes += sizeof(*call->entry) + sizeof(*record);
	call->entry->cpu = call->cpu;
	record = (void *)(call->entry + 1);
	*record = (struct tracectl_record){
		.size = sizeof(*record), .type = TRACECTL_RECORD_ENTRY, .probe = call->probe->pub.id,
		.time = call->began, .pid = thread->pid, .tid = thread->tid,
	};
	memcpy(record->comm, thread->comm, sizeof(record->comm));
	return true;
}

static bool stands_alone(const struct calls *calls, const struct call_thread *thread,
			 const struct call *call)
{
	if (!call->probe || call->listed)
		return false;
	return !calls->has_list ||
	       (!calls->from_file && thread->exists && thread->tid && calls_must_follow(call->probe) &&
		call->began <= calls->list_time);
}

int calls_list(struct calls *calls, struct open_list *list)
{
	/* A session that was destroyed before it was asked may have missed any exit. */
	uint32_t flags = calls->has_list || calls->from_file ? 0 : TCTL_EVENT_INEXACT;
	int err = list_confirmed(calls, list);
	struct call_thread *thread;
	const struct held *entry;

	for (size_t i = 0; !err && i < calls->nr_ended; i++)
		err = list_entry(calls, calls->ended[i].entry, calls->ended[i].time, 0, list);
	for (size_t at = 0; !err && !calls->has_list && (entry = table_next(&calls->loose, &at));)
		err = list_entry(calls, entry, list->time, flags, list);

	flags |= calls->keep_entries ? 0 : TCTL_EVENT_NO_ARGS;
	for (size_t at = 0; !err && (thread = table_next(&calls->threads, &at));) {
		for (size_t i = 0; !err && i < thread->depth; i++) {
			struct call *call = &thread->stack[i];

			if (!stands_alone(calls, thread, call))
				continue;
			if (!call->entry && !make_entry(calls, thread, call))
				return lib_no_memory();
			err = list_entry(calls, call->entry, list->time, flags, list);
		}
	}
	return err;
}

static void free_thread(void *value)
{
	struct call_thread *thread = value;

	for (size_t i = 0; i < thread->depth; i++)
		free(thread->stack[i].entry);
	free(thread->stack);
	free(thread);
}

/* The names go with their pool. */
void calls_free(struct calls *calls)
{
	for (struct listed_call *listed = calls->all_listed, *next; listed; listed = next) {
		next = listed->next;
		free(listed);
	}
	for (size_t i = 0; i < calls->nr_ended; i++)
		free(calls->ended[i].entry);
	free(calls->ended);
	table_free(&calls->threads, free_thread);
	table_free(&calls->loose, free);
	table_free(&calls->processes, NULL);
	table_free(&calls->listed, NULL);
}
