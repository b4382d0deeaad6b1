// SPDX-License-Identifier: GPL-2.0-only
/*
 * Decides which events of a recording stay, from how its calls nest.
 *
 * The verdict on an event often comes later. A root is known to be slow only once it has
 * lasted long enough. And a caller that has no entry, because it was recorded with
 * --slower-than or began before the trace, is known only at its end: it may then turn out
 * to be a root, and it puts everything within it one level deeper.
 *
 * So events wait in one queue, in their order, and leave it as soon as those before them
 * have a verdict. If the queue gets too long, the oldest event is judged by what is known.
 * The exit of a call shares the verdict of its entry.
 *
 * As in a live trace, a slow call that is no root is given as one exit with the fields of
 * its entry. That entry waits with its call, and never in the queue.
 */
#include <stdlib.h>
#include <sys/param.h>

#include "output/calls.h"
#include "output/cut.h"
#include "output/describe.h"

#define MAX_QUEUED (64U << 20)	/* bytes */

enum verdict {
	UNDECIDED,
	KEPT,
	DROPPED,
};

/* This is an event that waits, or the entry of an open call, or both. */
struct item {
	TAILQ_ENTRY(item) in_queue, in_stack;
	struct cut_stack *stack;	/* NULL unless it is among the undecided there */
	struct event_copy *copy;
	struct item *exit;		/* of an undecided entry */
	uint64_t start;			/* of its call or span */
	uint32_t level;			/* one more than its known callers; 0 for a span */
	uint32_t base;			/* with @in_tree, the number of callers of the root */
	enum verdict verdict;
	bool in_tree;			/* it is under a root, or none is needed */
	bool wanted;			/* and that root is slow enough */
	bool is_queued;
	bool is_open;			/* an open call points to it */
	bool awaits_exit;		/* it is an entry that only its exit can show */
};

TAILQ_HEAD(items, item);

struct cut_stack {
	struct thread thread;
	struct items undecided;
	struct item *root;	/* the entry of the outermost root that is open */
	uint64_t forgot_at;	/* when a loss last ended its open calls */
	/* These are the times of its last events that were judged for lack of room. */
	uint64_t dropped_until, kept_until;
	bool is_exiting;	/* its last entry was that of the system call exit */
};

struct cut {
	struct calls calls;
	struct cut_options options;
	struct items queue;
	size_t queued;		/* bytes */
	uint64_t now;		/* the latest time of any event */
	uint64_t guesses;
	struct table ends;	/* when each process last exited or ran a new program */
	bool lists_open;	/* the recording says itself which calls were running at its end */
	bool is_ending;
};

static bool is_slow(const struct cut *cut, uint64_t start, uint64_t end)
{
	return !cut->options.slower_than || (end > start && end - start > cut->options.slower_than);
}

static bool is_root(const struct cut *cut, const struct tctl_probe *probe)
{
	return cut->options.is_root && cut->options.is_root(cut->options.context, probe);
}

static void give(struct cut *cut, const struct tctl_event *event)
{
	if (!cut->calls.out.error)
		cut->calls.out.error = cut->options.give(cut->options.context, event);
}

static struct item *new_item(struct cut *cut, uint64_t start, uint32_t level)
{
	struct item *item = output_need(&cut->calls.out, malloc(sizeof(*item)));

	if (item)
		*item = (struct item){ .start = start, .level = level };
	return item;
}

static void free_if_unused(struct item *item)
{
	if (item->is_queued || item->is_open)
		return;
	free(item->copy);
	free(item);
}

/* Gives or drops @event if its verdict allows, and else puts it in the queue. */
static void enqueue(struct cut *cut, struct item *item, const struct tctl_event *event)
{
	if (item->verdict == DROPPED)
		return;
	if (item->verdict == KEPT && TAILQ_EMPTY(&cut->queue)) {
		give(cut, event);
		return;
	}
	if (!item->copy)
		item->copy = output_need(&cut->calls.out, event_copy(event, NULL));
	if (!item->copy) {
		item->verdict = DROPPED;
		return;
	}
	TAILQ_INSERT_TAIL(&cut->queue, item, in_queue);
	item->is_queued = true;
	cut->queued += sizeof(*item) + item->copy->size;
}

static void dequeue(struct cut *cut, struct item *item)
{
	TAILQ_REMOVE(&cut->queue, item, in_queue);
	item->is_queued = false;
	cut->queued -= sizeof(*item) + item->copy->size;
	free_if_unused(item);
}

/* Under a limit on the depth nothing is sure to stay, since a caller may always turn up. */
static enum verdict verdict_on(const struct cut *cut, const struct item *item)
{
	if (!cut->options.depth || !item->level)
		return item->wanted ? KEPT : UNDECIDED;
	return item->in_tree && item->level > item->base + cut->options.depth ? DROPPED : UNDECIDED;
}

/* Sets the verdict of an item that had none. This may free it. */
static void decide(struct cut *cut, struct item *item, enum verdict verdict)
{
	if (verdict == UNDECIDED)
		return;
	TAILQ_REMOVE(&item->stack->undecided, item, in_stack);
	item->stack = NULL;
	item->verdict = verdict;
	if (item->exit)
		item->exit->verdict = verdict;
	if (verdict != DROPPED)
		return;
	if (item->exit)
		dequeue(cut, item->exit);
	dequeue(cut, item);
}

/* Places @item under the open root of @stack, if there is one, and passes @event on. */
static void submit(struct cut *cut, struct cut_stack *stack, struct item *item,
		   const struct tctl_event *event)
{
	if (!cut->options.is_root) {
		item->in_tree = true;
		item->wanted = true;
	} else if (stack->root && item->start >= stack->root->start) {
		item->in_tree = true;
		item->wanted = stack->root->wanted;
		item->base = stack->root->level - 1;
	}
	item->verdict = verdict_on(cut, item);
	enqueue(cut, item, event);
	if (item->verdict == UNDECIDED) {
		item->stack = stack;
		TAILQ_INSERT_TAIL(&stack->undecided, item, in_stack);
	}
	free_if_unused(item);
}

/* Passes on an event that shares the verdict of @entry, or with no @entry one that stays. */
static void submit_with(struct cut *cut, struct item *entry, const struct tctl_event *event)
{
	struct item *item = new_item(cut, 0, 0);

	if (!item)
		return;
	item->verdict = entry ? entry->verdict : KEPT;
	enqueue(cut, item, event);
	if (item->verdict == UNDECIDED)
		entry->exit = item;
	free_if_unused(item);
}

/* Returns the last undecided item of @stack before @item, or of all, unless it is before @time. */
static struct item *earlier_item(struct cut_stack *stack, struct item *item, uint64_t time)
{
	item = item ? TAILQ_PREV(item, items, in_stack) : TAILQ_LAST(&stack->undecided, items);
	return item && item->copy->event.time >= time ? item : NULL;
}

static void keep_tree(struct cut *cut, struct cut_stack *stack)
{
	uint64_t start = stack->root->start;

	stack->root->wanted = true;
	for (struct item *item = earlier_item(stack, NULL, start), *next; item; item = next) {
		next = earlier_item(stack, item, start);
		item->wanted |= item->start >= start;
		decide(cut, item, verdict_on(cut, item));
	}
}

/* Notes that the open calls of @stack have lasted until @time. */
static void check_root(struct cut *cut, struct cut_stack *stack, uint64_t time)
{
	if (stack->root && !stack->root->wanted && is_slow(cut, stack->root->start, time))
		keep_tree(cut, stack);
}

/* Judges again what ran within @caller, which had no entry and has only now been seen. */
static void enclose(struct cut *cut, struct cut_stack *stack, const struct item *caller,
		    bool entry_was_forgotten)
{
	uint64_t start = caller->start;

	cut->guesses += (caller->wanted && stack->dropped_until > start) || stack->kept_until > start;
	for (struct item *item = earlier_item(stack, NULL, start), *next; item; item = next) {
		bool counted = entry_was_forgotten && item->start <= stack->forgot_at;

		next = earlier_item(stack, item, start);
		if (item->start < start)
			continue;
		item->level += item->level && !counted;
		if (caller->in_tree && !(counted && item->in_tree))
			item->base = caller->base;
		else if (cut->options.is_root && !stack->root && !counted)
			item->base++;	/* the caller is above its root */
		item->in_tree |= caller->in_tree;
		item->wanted |= caller->wanted;
		decide(cut, item, verdict_on(cut, item));
	}
}

/* Returns the level of a call under the first @depth open ones. Some may have had no entry. */
static uint32_t level_under(const struct thread *thread, unsigned int depth)
{
	while (depth && !thread->open[depth - 1].state)
		depth--;
	return depth ? ((const struct item *)thread->open[depth - 1].state)->level + 1 : 1;
}

static void cut_enter(struct calls *calls, struct thread *thread, struct call *call,
		      const struct tctl_event *event)
{
	struct cut_stack *stack = (struct cut_stack *)thread;
	struct cut *cut = (struct cut *)calls;
	struct item *item = new_item(cut, call->start, level_under(thread, thread->depth - 1));
	bool root = is_root(cut, call->probe);

	if (!item)
		return;
	item->is_open = true;
	call->state = item;
	stack->is_exiting = call->probe->kind == TCTL_PROBE_SYSCALL &&
			    !strcmp(call->probe->name, "exit");
	check_root(cut, stack, event->time);
	if (root && !stack->root) {
		stack->root = item;
		item->wanted = !cut->options.slower_than;
	}
	item->awaits_exit = cut->options.slower_than && !root;
	if (item->awaits_exit)
		item->copy = output_need(&calls->out, event_copy(event, NULL));
	else
		submit(cut, stack, item, event);
}

/* Returns whether nothing says that @call, which has no exit, ended before the recording did. */
static bool may_be_running(const struct cut *cut, const struct cut_stack *stack,
			   const struct call *call)
{
	const uint64_t *end = table_find(&cut->ends, stack->thread.pid);

	return cut->is_ending && !cut->lists_open && !stack->is_exiting &&
	       !(end && *end > call->start);
}

/* Makes the OPEN that the recording lacks. It has no fields of its own. */
static struct event_copy made_up_open(const struct cut *cut, const struct thread *thread,
				      const struct call *call)
{
	struct event_copy open = {
		.event = {
			.type = TCTL_EVENT_OPEN,
			.flags = EVENT_IS_COPY | TCTL_EVENT_NO_ARGS |
				 (call->fate == CALL_FORGOTTEN ? TCTL_EVENT_INEXACT : 0),
			.time = cut->now,
			.pid = thread->pid,
			.tid = thread->tid,
			.probe = call->probe,
			.open = { .age = cut->now - call->start, .count = 1 },
		},
	};

	memcpy(open.event.comm, thread->comm, sizeof(thread->comm));
	return open;
}

/* Passes on the call whose entry waits in @item and that @event ends, as one event. */
static void submit_whole(struct cut *cut, struct cut_stack *stack, struct item *item,
			 const struct tctl_event *event)
{
	bool lacks_args = event->type == TCTL_EVENT_OPEN ? event->flags & TCTL_EVENT_NO_ARGS :
							   !(event->flags & TCTL_EVENT_NO_ENTRY);
	struct event_copy *whole = event_copy(event, lacks_args ? &item->copy->event : NULL);

	if (!output_need(&cut->calls.out, whole))
		return;
	whole->event.flags |= TCTL_EVENT_NO_ENTRY;
	free(item->copy);
	item->copy = whole;
	submit(cut, stack, item, &whole->event);
}

static void leave_entered(struct cut *cut, struct cut_stack *stack, const struct call *call,
			  const struct tctl_event *event)
{
	struct item *item = call->state;
	struct event_copy open;

	if (!event && cut->options.slower_than && may_be_running(cut, stack, call)) {
		open = made_up_open(cut, &stack->thread, call);
		event = &open.event;
		check_root(cut, stack, event->time);
	}
	if (event && !item->awaits_exit)
		submit_with(cut, item, event);
	else if (event && item->copy && !(event->flags & TCTL_EVENT_TAIL) &&
		 is_slow(cut, start_of(event), event->time))
		submit_whole(cut, stack, item, event);

	if (call->fate == CALL_FORGOTTEN)
		stack->forgot_at = stack->thread.last;
	if (stack->root == item)
		stack->root = NULL;
	item->is_open = false;
	free_if_unused(item);
}

static void leave_unentered(struct cut *cut, struct cut_stack *stack, const struct call *call,
			    const struct tctl_event *event)
{
	bool instant = call->fate == CALL_INSTANT, slow = is_slow(cut, call->start, call->end);
	struct item *item = new_item(cut, call->start,
				     level_under(&stack->thread, stack->thread.depth));

	if (!item)
		return;
	if (!instant && !stack->root && is_root(cut, call->probe)) {
		item->in_tree = true;
		item->wanted = slow;
		item->base = item->level - 1;
	}
	if (!instant && !call->apart && (item->wanted || cut->options.depth))
		enclose(cut, stack, item, !(event->flags & TCTL_EVENT_NO_ENTRY));
	if (instant || slow)
		submit(cut, stack, item, event);
	else
		free(item);
}

static void cut_leave(struct calls *calls, struct thread *thread, struct call *call,
		      const struct tctl_event *event)
{
	struct cut_stack *stack = (struct cut_stack *)thread;
	struct cut *cut = (struct cut *)calls;

	check_root(cut, stack, call->end);
	if (call->state)
		leave_entered(cut, stack, call, event);
	else if (!call->entered)
		leave_unentered(cut, stack, call, event);
}

static void cut_span(struct calls *calls, struct thread *thread, const struct tctl_event *event)
{
	struct cut *cut = (struct cut *)calls;
	struct item *item;

	if (!is_slow(cut, start_of(event), event->time))
		return;
	item = new_item(cut, start_of(event), 0);
	if (item)
		submit(cut, (struct cut_stack *)thread, item, event);
}

static void cut_notice(struct calls *calls, struct thread *thread __attribute__((__unused__)),
		       const struct tctl_event *event)
{
	struct cut *cut = (struct cut *)calls;

	if (cut->options.slower_than &&
	    (event->type == TCTL_EVENT_EXEC || event->type == TCTL_EVENT_TASK_EXIT)) {
		uint64_t *end = table_get(&cut->ends, event->pid, sizeof(*end));

		if (output_need(&calls->out, end))
			*end = event->time;
	}
	submit_with(cut, NULL, event);
}

static void cut_name(struct calls *calls __attribute__((__unused__)), struct thread *thread)
{
	struct cut_stack *stack = (struct cut_stack *)thread;

	if (!stack->undecided.tqh_last)
		TAILQ_INIT(&stack->undecided);
}

static void cut_retire(struct calls *calls, struct thread *thread)
{
	struct cut_stack *stack = (struct cut_stack *)thread;
	struct item *item;

	while ((item = TAILQ_FIRST(&stack->undecided)))
		decide((struct cut *)calls, item, item->wanted ? KEPT : DROPPED);
}

/* Brings the verdict on the oldest item nearer. A tree that is in doubt stays. */
static void force_verdict(struct cut *cut, struct item *item)
{
	struct cut_stack *stack = item->stack;

	if (stack->root && !stack->root->wanted && item->start >= stack->root->start) {
		cut->guesses += !is_slow(cut, stack->root->start, cut->now);
		keep_tree(cut, stack);
		return;
	}
	*(item->wanted ? &stack->kept_until : &stack->dropped_until) = item->copy->event.time;
	decide(cut, item, item->wanted ? KEPT : DROPPED);
}

static int drain_queue(struct cut *cut)
{
	struct item *item;

	while ((item = TAILQ_FIRST(&cut->queue))) {
		if (item->verdict == KEPT) {
			give(cut, &item->copy->event);
			dequeue(cut, item);
		} else if (cut->queued > MAX_QUEUED) {
			force_verdict(cut, item);
		} else {
			break;
		}
	}
	return cut->calls.out.error;
}

int cut_event(struct cut *cut, const struct tctl_event *event)
{
	cut->now = MAX(cut->now, event->time);
	cut->lists_open |= event->type == TCTL_EVENT_OPEN && !open_is_span(event);
	calls_event(&cut->calls.out, event);
	return drain_queue(cut);
}

int cut_finish(struct cut *cut)
{
	cut->is_ending = true;
	calls_end(&cut->calls.out);
	table_free(&cut->ends, free);
	cut->is_ending = false;
	cut->lists_open = false;
	cut->now = 0;
	return drain_queue(cut);
}

uint64_t cut_guesses(const struct cut *cut)
{
	return cut->guesses;
}

struct cut *cut_new(const struct cut_options *options)
{
	static const struct calls_ops ops = {
		.thread_size = sizeof(struct cut_stack),
		.name = cut_name,
		.enter = cut_enter,
		.leave = cut_leave,
		.span = cut_span,
		.notice = cut_notice,
		.retire = cut_retire,
	};
	struct cut *cut = calloc(1, sizeof(*cut));

	if (!cut)
		return NULL;
	cut->options = *options;
	TAILQ_INIT(&cut->queue);
	calls_begin(&cut->calls.out, &ops);
	return cut;
}

void cut_free(struct cut *cut)
{
	if (!cut)
		return;
	calls_release(&cut->calls.out);
	drain_queue(cut);
	table_free(&cut->ends, free);
	free(cut);
}
