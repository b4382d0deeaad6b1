// SPDX-License-Identifier: GPL-2.0-only
/*
 * Pairs entries with exits, and so finds how the calls of each thread nest.
 *
 * They do not simply alternate like brackets. An exception or longjmp() skips exits.
 * --slower-than gives exits without entries. A trace begins and ends in the middle of
 * calls, and a full ring can lose either half.
 *
 * Each thread has a stack of its open calls. An exit carries its duration, and so says
 * when its call began. It is matched with the open call of the same probe that began
 * nearest to that time, and the calls above that one are ended as unfinished. An exit
 * that matches nothing is a call by itself. After a loss nobody knows which exits are
 * missing, so each thread forgets its open calls at its next event.
 *
 * The format hears of the end of every call exactly once, innermost first, whatever
 * became of the call.
 */
#include <stdlib.h>

#include "output/calls.h"

/* A thread can end without an event, and a call may never end, so both need a bound. */
#define MAX_THREADS	32768
#define MAX_DEPTH	8192
/* A call keeps at most so many frames of its stack. */
#define MAX_FRAMES	512

static void keep_frames(struct calls *calls, struct call *call, const struct tctl_event *event)
{
	const struct tctl_frame *frames[MAX_FRAMES];
	unsigned int count = 0;

	if (!(event->flags & TCTL_EVENT_HAS_STACK) || call->frames)
		return;
	while (count < MAX_FRAMES && (frames[count] = tctl_event_frame(event, count)))
		count++;
	if (!count)
		return;
	call->frames = output_need(&calls->out, malloc(count * sizeof(*frames)));
	if (!call->frames)
		return;
	memcpy(call->frames, frames, count * sizeof(*frames));
	call->nr_frames = count;
}

static void end_call(struct calls *calls, struct thread *thread, struct call *call,
		     enum call_fate fate, const struct tctl_event *event)
{
	call->fate = fate;
	call->end = event ? event->time : thread->last;
	if (call->end < call->start)
		call->end = call->start;
	if (event)
		keep_frames(calls, call, event);
	calls->ops->leave(calls, thread, call, event);
	free(call->frames);
}

static void end_calls_above(struct calls *calls, struct thread *thread, unsigned int depth,
			    enum call_fate fate)
{
	while (thread->depth > depth)
		end_call(calls, thread, &thread->open[--thread->depth], fate, NULL);
}

/*
 * The calls of the old program never return from an exec. The kernel calls above them
 * do, so the program's calls are ended only after those.
 */
static void end_calls_after_exec(struct calls *calls, struct thread *thread)
{
	while (thread->depth && thread->open[thread->depth - 1].exec_ended)
		end_calls_above(calls, thread, thread->depth - 1, CALL_UNFINISHED);
}

static void handle_entry(struct calls *calls, struct thread *thread, const struct tctl_event *event)
{
	struct call *call;

	if (thread->depth == MAX_DEPTH)
		end_calls_above(calls, thread, 0, CALL_FORGOTTEN);
	if (thread->depth == thread->capacity) {
		unsigned int capacity = 2 * thread->capacity ?: 4;

		call = output_need(&calls->out, realloc(thread->open, capacity * sizeof(*call)));
		if (!call)
			return;
		thread->open = call;
		thread->capacity = capacity;
	}
	call = &thread->open[thread->depth++];
	*call = (struct call){ .probe = event->probe, .start = event->time, .entered = true };
	keep_frames(calls, call, event);
	if (calls->ops->enter)
		calls->ops->enter(calls, thread, call, event);
}

/*
 * Returns the index of the open call of @probe that began nearest to @start, or -1. It
 * need not be the innermost, because longjmp() may have left a recursion.
 */
static int find_open(const struct thread *thread, const struct tctl_probe *probe, uint64_t start)
{
	uint64_t best_distance = UINT64_MAX;
	int best = -1;

	for (int i = thread->depth - 1; i >= 0 && best_distance; i--) {
		const struct call *call = &thread->open[i];
		uint64_t distance = call->start > start ? call->start - start : start - call->start;

		if (call->probe == probe && distance < best_distance) {
			best_distance = distance;
			best = i;
		}
		if (call->start < start)
			break;
	}
	return best;
}

/* A tail exit does not say when its call began. */
static int find_innermost(const struct thread *thread, const struct tctl_probe *probe)
{
	int i = thread->depth - 1;

	while (i >= 0 && thread->open[i].probe != probe)
		i--;
	return i;
}

static void handle_exit(struct calls *calls, struct thread *thread, const struct tctl_event *event)
{
	struct call call = { .probe = event->probe, .start = event->time };
	bool tail = event->flags & TCTL_EVENT_TAIL;
	int at = -1;

	if (!tail)
		call.start -= event->exit.duration < event->time ? event->exit.duration : event->time;
	if (!(event->flags & TCTL_EVENT_NO_ENTRY))
		at = tail ? find_innermost(thread, call.probe) :
			    find_open(thread, call.probe, call.start);
	if (at >= 0) {
		end_calls_above(calls, thread, at + 1, CALL_UNFINISHED);
		if (tail)
			call.start = thread->open[at].start;
		thread->open[at].start = call.start;
		call = thread->open[--thread->depth];
	}
	end_call(calls, thread, &call, CALL_RETURNED, event);
}

void calls_retire(struct calls *calls, struct thread *thread)
{
	end_calls_above(calls, thread, 0,
			thread->losses == calls->losses ? CALL_UNFINISHED : CALL_FORGOTTEN);
	if (calls->ops->retire)
		calls->ops->retire(calls, thread);
	TAILQ_REMOVE(&calls->threads, thread, link);
	calls->nr_threads--;
	free(thread->open);
	free(table_remove(&calls->by_id, thread->key));
}

static struct thread *get_thread(struct calls *calls, const struct tctl_event *event)
{
	uint64_t key = (uint64_t)event->pid << 32 | (uint32_t)event->tid;
	struct thread *thread = TAILQ_LAST(&calls->threads, thread_list);
	bool known = true;

	if (!thread || thread->key != key) {
		thread = output_need(&calls->out,
				     table_get(&calls->by_id, key, calls->ops->thread_size));
		if (!thread)
			return NULL;
		known = thread->link.tqe_prev;
		if (known)
			TAILQ_REMOVE(&calls->threads, thread, link);
		TAILQ_INSERT_TAIL(&calls->threads, thread, link);
	}
	if (!known) {
		thread->key = key;
		thread->pid = event->pid;
		thread->tid = event->tid;
		thread->first = event->time;
		if (++calls->nr_threads > MAX_THREADS)
			calls_retire(calls, TAILQ_FIRST(&calls->threads));
	}
	if (thread->losses != calls->losses) {
		end_calls_above(calls, thread, 0, CALL_FORGOTTEN);
		thread->losses = calls->losses;
	}
	if (!known || strcmp(thread->comm, event->comm)) {
		memcpy(thread->comm, event->comm, sizeof(thread->comm));
		calls->ops->name(calls, thread);
	}
	return thread;
}

static void count_loss(struct calls *calls, const struct tctl_event *event)
{
	if (event->lost.cause != TCTL_LOST_NOTICE)
		calls->lost += event->lost.count;
	if (event->lost.cause == TCTL_LOST_FULL || event->lost.cause == TCTL_LOST_OVERWRITTEN)
		calls->losses++;
}

static void handle_notice(struct calls *calls, struct thread *thread,
			  const struct tctl_event *event)
{
	if (thread)
		thread->last = event->time;
	if (event->type == TCTL_EVENT_LOST)
		count_loss(calls, event);
	if (event->type == TCTL_EVENT_GAP)
		calls->gaps |= gap_bit(event->gap.cause);
	for (unsigned int i = 0; event->type == TCTL_EVENT_EXEC && i < thread->depth; i++)
		thread->open[i].exec_ended =
			!kind_has(thread->open[i].probe->kind, KIND_IN_KERNEL);

	if (calls->ops->notice)
		calls->ops->notice(calls, thread, event);
}

void calls_event(struct output *out, const struct tctl_event *event)
{
	struct calls *calls = (struct calls *)out;
	struct thread *thread;

	if (event->type == TCTL_EVENT_LOST || event->type == TCTL_EVENT_RULES ||
	    event->type == TCTL_EVENT_THROTTLE || event->type == TCTL_EVENT_GAP) {
		handle_notice(calls, NULL, event);
		return;
	}
	thread = get_thread(calls, event);
	if (!thread)
		return;

	if (event->type == TCTL_EVENT_EXIT) {
		handle_exit(calls, thread, event);
	} else if (!event->probe) {
		handle_notice(calls, thread, event);
	} else if (event->type == TCTL_EVENT_MARKER || event->probe->flags & TCTL_RULE_ENTRY_ONLY) {
		struct call call = { .probe = event->probe, .start = event->time };

		end_call(calls, thread, &call, CALL_INSTANT, event);
	} else {
		handle_entry(calls, thread, event);
	}
	thread->last = event->time;
	end_calls_after_exec(calls, thread);
	if (event->type == TCTL_EVENT_TASK_EXIT)
		calls_retire(calls, thread);
}

void calls_begin(struct output *out, const struct calls_ops *ops)
{
	struct calls *calls = (struct calls *)out;

	calls->ops = ops;
	TAILQ_INIT(&calls->threads);
}

void calls_end(struct output *out)
{
	struct calls *calls = (struct calls *)out;

	while (!TAILQ_EMPTY(&calls->threads))
		calls_retire(calls, TAILQ_FIRST(&calls->threads));
}

void calls_release(struct output *out)
{
	struct calls *calls = (struct calls *)out;

	output_fail(out, -ECANCELED);
	calls_end(out);
	table_free(&calls->by_id, free);
}
