// SPDX-License-Identifier: GPL-2.0-only
/*
 * Pairs entries with exits, and so finds how calls nest.
 *
 * They do not simply alternate like brackets. An exception or longjmp() skips exits.
 * Goroutines and fibers take turns on a thread, and move to others. --slower-than gives
 * exits without entries. A trace begins and ends in the middle of calls, and a full ring
 * can lose either half.
 *
 * So open calls are kept for each stack. A user entry says on which stack it is and where,
 * and the open calls at or below that position have been left. A kernel call, a system
 * call or a tracepoint, like any call in a file of release 0.1, has no position. It goes
 * under the open calls of the stack that its thread was last seen on.
 *
 * An exit has no position, but it carries its duration, and so says when its call began.
 * That finds the call, and the calls above that one are ended as unfinished. An exit
 * that matches nothing is a call by itself. If its entry was seen, then that call was
 * wrongly taken to have been left: two stacks were mistaken for one, and nothing is put
 * above or under it. After a loss nobody knows which exits are missing, so each stack
 * forgets its open calls at its next event.
 *
 * The OPEN events at the end of a trace may come in any order. Each is kept with its call,
 * which is put among the open ones if it had no entry, until the stack is retired.
 *
 * The format hears of the end of every call exactly once, innermost first, whatever
 * became of the call.
 */
#include <stdlib.h>
#include <sys/param.h>

#include "output/describe.h"
#include "output/fibers.h"

/* A thread can end without an event, and a call may never end, so both need a bound. */
#define MAX_THREADS	32768
#define MAX_DEPTH	8192
/* A call keeps at most so many frames of its stack, and the mark that it is cut. */
#define MAX_FRAMES	513

/* The key of a side stack is the PID and one of these, with a number below it. */
#define KEY_UNKNOWN	1U		/* for calls that are apart */
#define KEY_GOROUTINE	(1U << 30)
#define KEY_FIBER	(1U << 31)

struct process {
	LIST_HEAD(, thread) stacks;
	struct fibers fibers;
	/* This call on a fiber's stack was ended because of a position so far from its own. */
	uint64_t doubted_call, doubted_distance;
};

static uint64_t task_key(pid_t pid, uint32_t id)
{
	return (uint64_t)pid << 32 | id;
}

static uint64_t call_key(pid_t pid, const struct tctl_probe *probe, uint64_t start)
{
	return start ^ task_key(pid, probe->index) * 0x9e3779b97f4a7c15ULL;
}

void call_keep_frames(struct calls *calls, struct call *call, const struct tctl_event *event)
{
	const struct tctl_frame *frames[MAX_FRAMES];
	unsigned int count = 0;

	if (!(event->flags & TCTL_EVENT_HAS_STACK) || call->frames)
		return;
	while (count < MAX_FRAMES && (frames[count] = event_frame(event, count)))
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
	if (!event && call->running) {
		fate = CALL_RUNNING;
		event = &call->running->event;
	}
	call->fate = fate;
	call->end = event ? event->time : thread->last;
	if (call->end < call->start)
		call->end = call->start;
	if (event)
		call_keep_frames(calls, call, event);
	calls->ops->leave(calls, thread, call, event);
	free(call->frames);
	if (call->running)
		free(call->running);
}

static struct call *pop_call(struct calls *calls, struct thread *thread)
{
	struct call *call = &thread->open[--thread->depth];

	if (thread->process) {
		uint64_t key = call_key(thread->pid, call->probe, call->start);

		if (table_find(&calls->side_calls, key) == thread)
			table_remove(&calls->side_calls, key);
	}
	return call;
}

static void end_calls_above(struct calls *calls, struct thread *thread, unsigned int depth,
			    enum call_fate fate)
{
	while (thread->depth > depth)
		end_call(calls, thread, pop_call(calls, thread), fate, NULL);
}

/* Ends the calls above @depth, which an event at @position shows to have been left. */
static void end_left_calls(struct calls *calls, struct thread *thread, unsigned int depth,
			   uint64_t position)
{
	if (depth < thread->depth && thread->anchor && thread->open[depth].position && position) {
		const struct call *call = &thread->open[depth];

		thread->process->doubted_call = call_key(thread->pid, call->probe, call->start);
		thread->process->doubted_distance = MAX(position, call->position) -
						    MIN(position, call->position);
	}
	end_calls_above(calls, thread, depth, CALL_UNFINISHED);
}

/*
 * A new call takes the place of one at its own position, unless that one has jumped to
 * it. A marker there is in a function that has not yet used the stack.
 */
static void unwind_to(struct calls *calls, struct thread *thread, const struct tctl_event *event,
		      const struct tctl_position *at)
{
	bool within = at->flags & TCTL_POSITION_TAIL || event->type == TCTL_EVENT_MARKER;
	unsigned int depth = thread->depth;

	for (unsigned int i = depth; i-- && thread->open[i].position + within <= at->address;)
		if (thread->open[i].position)
			depth = i;
	end_left_calls(calls, thread, depth, at->address);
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

static void forget_calls(struct calls *calls, struct thread *thread, uint64_t now)
{
	end_calls_above(calls, thread, 0, CALL_FORGOTTEN);
	thread->losses = calls->losses;
	thread->whole_since = now;
}

/*
 * System calls do not nest, so one that is still open at the next has no exit to come. Its
 * rule may have gone meanwhile, or its thread may have ended and the TID be another's now.
 */
static void end_earlier_syscall(struct calls *calls, struct thread *thread)
{
	for (unsigned int i = thread->depth; i-- && !thread->open[i].position;)
		if (thread->open[i].probe->kind == TCTL_PROBE_SYSCALL)
			end_calls_above(calls, thread, i, CALL_UNFINISHED);
}

/* Returns a new innermost call, which is not initialised, or NULL. */
static inline struct call *push_call(struct calls *calls, struct thread *thread, uint64_t now)
{
	struct call *call;

	if (thread->depth == MAX_DEPTH)
		forget_calls(calls, thread, now);
	if (thread->depth == thread->capacity) {
		unsigned int capacity = 2 * thread->capacity ?: 4;

		call = output_need(&calls->out, realloc(thread->open, capacity * sizeof(*call)));
		if (!call)
			return NULL;
		thread->open = call;
		thread->capacity = capacity;
	}
	return &thread->open[thread->depth++];
}

static void handle_entry(struct calls *calls, struct thread *thread, const struct tctl_event *event,
			 uint64_t position)
{
	struct call *call;

	if (event->probe->kind == TCTL_PROBE_SYSCALL)
		end_earlier_syscall(calls, thread);
	call = push_call(calls, thread, event->time);
	if (!call)
		return;
	*call = (struct call){
		.probe = event->probe, .start = event->time, .position = position, .entered = true,
	};
	if (thread->process &&
	    !table_put(&calls->side_calls, call_key(thread->pid, call->probe, call->start), thread))
		output_fail(&calls->out, -ENOMEM);
	call_keep_frames(calls, call, event);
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

/* A tail exit need not say when its call began. */
static int find_innermost(const struct thread *thread, const struct tctl_probe *probe)
{
	int i = thread->depth - 1;

	while (i >= 0 && thread->open[i].probe != probe)
		i--;
	return i;
}

/* Returns the index of the call that began exactly when that of @event did, or -1. */
static int find_exact(const struct thread *thread, const struct tctl_event *event)
{
	int at = find_open(thread, event->probe, start_of(event));

	return at >= 0 && thread->open[at].start == start_of(event) ? at : -1;
}

/* Returns the index of the call that @exit ends, or -1. */
static int find_call(const struct thread *thread, const struct tctl_event *exit)
{
	int at;

	/* The exit of a trigger stands for the whole call, even if another rule gave its entry. */
	if (exit->flags & TCTL_EVENT_NO_ENTRY)
		return find_exact(thread, exit);
	at = find_open(thread, exit->probe, start_of(exit));
	if (at >= 0 && thread->open[at].position && thread->open[at].start == start_of(exit))
		return at;
	if (exit->flags & TCTL_EVENT_TAIL)
		return find_innermost(thread, exit->probe);
	/* The times of a call with a position agree exactly, unless two CPUs' clocks did not. */
	return at >= 0 && thread->open[at].position && exit->exit.duration ? -1 : at;
}

static void handle_exit(struct calls *calls, struct thread *thread, const struct tctl_event *event)
{
	struct call call = { .probe = event->probe, .start = event->time };
	int at = find_call(thread, event);

	if (at >= 0) {
		end_left_calls(calls, thread, at + 1, thread->open[at].position);
		call = *pop_call(calls, thread);
	}
	if (!(event->flags & TCTL_EVENT_TAIL))
		call.start = start_of(event);
	call.apart = thread->process && (uint32_t)thread->key == KEY_UNKNOWN;
	end_call(calls, thread, &call, CALL_RETURNED, event);
}

static void retire(struct calls *calls, struct thread *thread)
{
	struct process *process = thread->process;

	end_calls_above(calls, thread, 0,
			thread->losses == calls->losses ? CALL_UNFINISHED : CALL_FORGOTTEN);
	if (calls->ops->retire)
		calls->ops->retire(calls, thread);
	TAILQ_REMOVE(&calls->threads, thread, link);
	calls->nr_threads--;
	if (process) {
		fibers_file(&process->fibers, thread, 0);
		LIST_REMOVE(thread, siblings);
		if (LIST_EMPTY(&process->stacks))
			free(table_remove(&calls->processes, thread->pid));
	}
	free(thread->open);
	free(table_remove(process ? &calls->side_stacks : &calls->by_id, thread->key));
}

/* Makes @thread, which may be new, the latest to have had an event. */
static void touch(struct calls *calls, struct thread *thread, const struct tctl_event *event)
{
	if (thread->link.tqe_prev) {
		TAILQ_REMOVE(&calls->threads, thread, link);
	} else {
		thread->pid = event->pid;
		thread->first = event->time;
		thread->whole_since = event->time;
		calls->nr_threads++;
	}
	TAILQ_INSERT_TAIL(&calls->threads, thread, link);
	if (thread->losses != calls->losses)
		forget_calls(calls, thread, event->time);
	thread->tid = thread->process ? event->tid : (pid_t)thread->key;
}

static void set_name(struct calls *calls, struct thread *thread, const struct tctl_event *event)
{
	memcpy(thread->comm, event->comm, sizeof(thread->comm));
	calls->ops->name(calls, thread);
}

struct thread *calls_find_thread(const struct calls *calls, pid_t pid, pid_t tid)
{
	return table_find(&calls->by_id, task_key(pid, tid));
}

static struct thread *get_thread(struct calls *calls, const struct tctl_event *event)
{
	struct thread *thread = TAILQ_LAST(&calls->threads, thread_list);
	uint64_t key = task_key(event->pid, event->tid);
	bool known;

	if (!thread || thread->key != key || thread->process)
		thread = output_need(&calls->out,
				     table_get(&calls->by_id, key, calls->ops->thread_size));
	else if (thread->losses == calls->losses &&
		 !memcmp(thread->comm, event->comm, sizeof(thread->comm)))
		return thread;
	if (!thread)
		return NULL;
	known = thread->link.tqe_prev;
	thread->key = key;
	touch(calls, thread, event);
	if (!known || strcmp(thread->comm, event->comm))
		set_name(calls, thread, event);
	return thread;
}

/* A side stack keeps the name of the first thread that ran on it. */
static struct thread *get_side_stack(struct calls *calls, const struct tctl_event *event,
				     uint32_t id)
{
	uint64_t key = task_key(event->pid, id);
	struct thread *stack = table_find(&calls->side_stacks, key);
	struct process *process;

	if (stack)
		return stack;
	process = table_get(&calls->processes, event->pid, sizeof(*process));
	stack = process ? table_get(&calls->side_stacks, key, calls->ops->thread_size) : NULL;
	if (!output_need(&calls->out, stack))
		return NULL;
	if (LIST_EMPTY(&process->stacks))
		process->fibers.reach = FIBER_REACH;
	LIST_INSERT_HEAD(&process->stacks, stack, siblings);
	stack->key = key;
	stack->process = process;
	stack->number = ++calls->last_number;
	touch(calls, stack, event);
	set_name(calls, stack, event);
	return stack;
}

static struct thread *stack_at(struct calls *calls, struct thread *own,
			       const struct tctl_event *event, const struct tctl_position *at)
{
	struct process *process;
	struct thread *stack;

	if (at->stack == TCTL_STACK_THREAD)
		return own;
	if (at->stack == TCTL_STACK_GOROUTINE)
		return get_side_stack(calls, event, KEY_GOROUTINE | at->goroutine);
	/* The module only estimates how far a thread's own stack goes. */
	if (at->address <= outermost_position(own) &&
	    at->address + FIBER_REACH >= innermost_position(own))
		return own;
	process = table_find(&calls->processes, event->pid);
	stack = process ? fibers_find(&process->fibers, at->address) : NULL;
	return stack ?: get_side_stack(calls, event, KEY_FIBER | calls->last_number);
}

/*
 * A thread that runs a new program takes over the TID of the main thread. This finds the
 * thread in which the execve began that @exit ends, or returns NULL.
 */
static struct thread *thread_of_exec(struct calls *calls, const struct tctl_event *exit)
{
	struct thread *thread;

	if (exit->tid != exit->pid || !strstr(exit->probe->name, "execve"))
		return NULL;
	TAILQ_FOREACH_REVERSE(thread, &calls->threads, thread_list, link)
		if (thread->pid == exit->pid && find_call(thread, exit) >= 0)
			return thread;
	return NULL;
}

static struct thread *stack_of_exit(struct calls *calls, struct thread *own,
				    const struct tctl_event *event)
{
	struct process *process = table_find(&calls->processes, event->pid);
	uint64_t key = call_key(event->pid, event->probe, start_of(event));
	struct thread *stack = table_find(&calls->side_calls, key);

	if (stack && stack->pid == event->pid)
		return stack;
	stack = event->probe->kind == TCTL_PROBE_SYSCALL ? thread_of_exec(calls, event) : NULL;
	if (stack)
		return stack;
	if ((!process && !own->has_positions) || find_call(own, event) >= 0)
		return own;

	/* The call has returned after all, so two stacks can be as near as that. */
	if (process && key == process->doubted_call && process->doubted_distance)
		process->fibers.reach = MIN(process->fibers.reach, process->doubted_distance / 2);
	if (start_of(event) >= own->whole_since ||
	    (process && !kind_has(event->probe->kind, KIND_IN_KERNEL)))
		return get_side_stack(calls, event, KEY_UNKNOWN);
	return own;
}

/* A side stack that has no open call, or has gone on in another thread, has been left. */
static struct thread *current_stack(struct calls *calls, struct thread *own)
{
	struct thread *stack = own->current ? table_find(&calls->side_stacks, own->current) : NULL;

	return stack && stack->depth && stack->tid == own->tid ? stack : own;
}

/* Most exits end the innermost call of their thread, and need no search. */
static bool handle_plain_exit(struct calls *calls, struct thread *own,
			      const struct tctl_event *event)
{
	struct call *call;

	if (event->type != TCTL_EVENT_EXIT || event->flags & TCTL_EVENT_NO_ENTRY || !own->depth)
		return false;
	call = &own->open[own->depth - 1];
	if (call->probe != event->probe || call->start != start_of(event))
		return false;
	if (call->position)
		own->current = 0;
	own->depth--;
	end_call(calls, own, call, CALL_RETURNED, event);
	own->last = event->time;
	end_calls_after_exec(calls, own);
	return true;
}

static void handle_hit(struct calls *calls, struct thread *own, const struct tctl_event *event)
{
	const struct tctl_position *at = event_position(event);
	uint64_t position = at ? at->address : 0;
	struct thread *thread;

	if (at)
		thread = stack_at(calls, own, event, at);
	else if (event->type == TCTL_EVENT_EXIT && !(event->flags & TCTL_EVENT_NO_ENTRY))
		thread = stack_of_exit(calls, own, event);
	else
		thread = current_stack(calls, own);
	if (!thread)
		return;
	if (thread != own)
		touch(calls, thread, event);
	if (!kind_has(event->probe->kind, KIND_IN_KERNEL))
		own->current = thread != own ? thread->key : 0;
	if (at) {
		own->has_positions = true;
		if (event->type != TCTL_EVENT_EXIT || find_exact(thread, event) < 0)
			unwind_to(calls, thread, event, at);
	}

	if (event->type == TCTL_EVENT_EXIT) {
		handle_exit(calls, thread, event);
	} else if (event->type == TCTL_EVENT_MARKER || event->probe->flags & TCTL_RULE_ENTRY_ONLY) {
		struct call call = { .probe = event->probe, .start = event->time };

		end_call(calls, thread, &call, CALL_INSTANT, event);
	} else {
		handle_entry(calls, thread, event, position);
	}
	thread->last = event->time;
	end_calls_after_exec(calls, thread);
	if (thread != own && thread->key & KEY_FIBER &&
	    !fibers_file(&thread->process->fibers, thread,
			 innermost_position(thread) ?: position ?: thread->anchor))
		output_fail(&calls->out, -ENOMEM);
}

/* Finds the call that an OPEN is about, or adds it where its start belongs. */
static struct call *call_of_open(struct calls *calls, struct thread *thread,
				 const struct tctl_event *event, uint64_t position)
{
	uint64_t start = start_of(event);
	int at = find_open(thread, event->probe, start);
	struct call *call = at >= 0 ? &thread->open[at] : NULL;

	if (call && !call->running &&
	    (call->start == start || (!call->position && event->flags & TCTL_EVENT_NO_ARGS)))
		return call;
	call = push_call(calls, thread, event->time);
	if (!call)
		return NULL;
	for (; call > thread->open && call[-1].start > start; call--)
		*call = call[-1];
	*call = (struct call){ .probe = event->probe, .start = start, .position = position };
	return call;
}

static void handle_open(struct calls *calls, struct thread *own, const struct tctl_event *event)
{
	uint64_t key = call_key(event->pid, event->probe, start_of(event));
	struct thread *thread = table_find(&calls->side_calls, key);
	const struct tctl_position *at = event_position(event);
	struct event_copy *copy;
	struct call *call;

	if (find_exact(own, event) >= 0)
		thread = own;
	else if (!thread || thread->pid != event->pid)
		thread = at ? stack_at(calls, own, event, at) : current_stack(calls, own);
	if (!thread)
		return;
	if (thread != own)
		touch(calls, thread, event);
	copy = output_need(&calls->out, event_copy(event, NULL));
	call = copy ? call_of_open(calls, thread, event, at ? at->address : 0) : NULL;
	if (call)
		call->running = copy;
	else
		free(copy);
}

static void note_exec(struct calls *calls, struct thread *thread)
{
	for (unsigned int i = 0; i < thread->depth; i++)
		thread->open[i].exec_ended =
			!kind_has(thread->open[i].probe->kind, KIND_IN_KERNEL);
	end_calls_after_exec(calls, thread);
}

/* An exec or an exit is the end of all side stacks, but for kernel calls that are under way. */
static void end_side_stacks(struct calls *calls, const struct tctl_event *event)
{
	struct process *process = table_find(&calls->processes, event->pid);
	struct thread *stack = process ? LIST_FIRST(&process->stacks) : NULL, *next;

	for (; stack; stack = next) {
		next = LIST_NEXT(stack, siblings);
		if (event->type == TCTL_EVENT_EXEC)
			note_exec(calls, stack);
		if (event->type == TCTL_EVENT_TASK_EXIT || !stack->depth)
			retire(calls, stack);
	}
}

static void count_loss(struct calls *calls, const struct tctl_event *event)
{
	if (event->lost.cause != TCTL_LOST_NOTICE)
		calls->lost += event->lost.count;
	if (event->lost.cause == TCTL_LOST_FULL || event->lost.cause == TCTL_LOST_OVERWRITTEN ||
	    event->lost.cause == TCTL_LOST_FROZEN)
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
	if (event->type == TCTL_EVENT_EXEC || event->type == TCTL_EVENT_TASK_EXIT)
		end_side_stacks(calls, event);

	if (calls->ops->notice)
		calls->ops->notice(calls, thread, event);
	if (event->type == TCTL_EVENT_EXEC)
		note_exec(calls, thread);
	if (event->type == TCTL_EVENT_TASK_EXIT)
		retire(calls, thread);
}

void calls_event(struct output *out, const struct tctl_event *event)
{
	struct calls *calls = (struct calls *)out;
	struct thread *thread;

	if (event->type > TCTL_EVENT_MARKER &&
	    (!event_has_task(event) || event->type == TCTL_EVENT_RULES ||
	     event->type == TCTL_EVENT_THROTTLE || event->type == TCTL_EVENT_GAP)) {
		handle_notice(calls, NULL, event);
		return;
	}
	thread = get_thread(calls, event);
	if (!thread || handle_plain_exit(calls, thread, event))
		return;
	if (event->type <= TCTL_EVENT_MARKER)
		handle_hit(calls, thread, event);
	else if (event_is_notice(event))
		handle_notice(calls, thread, event);
	else if (event->type == TCTL_EVENT_OPEN && !open_is_span(event) && event->open.count <= 1)
		handle_open(calls, thread, event);
	else
		calls->ops->span(calls, thread, event);
	while (calls->nr_threads > MAX_THREADS)
		retire(calls, TAILQ_FIRST(&calls->threads));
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
		retire(calls, TAILQ_FIRST(&calls->threads));
}

void calls_release(struct output *out)
{
	struct calls *calls = (struct calls *)out;

	output_fail(out, -ECANCELED);
	calls_end(out);
	table_free(&calls->by_id, free);
	table_free(&calls->side_stacks, free);
	table_free(&calls->side_calls, NULL);
	table_free(&calls->processes, free);
}
