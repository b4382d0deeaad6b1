/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Turns a stream of events into calls that nest, for each stack. The tree, chrome,
 * summary, folded and flamegraph formats are built on it, and get the calls through
 * struct calls_ops. calls.c explains how entries and exits are paired.
 */
#ifndef OUTPUT_CALLS_H
#define OUTPUT_CALLS_H

#include <sys/queue.h>

#include "output/format.h"
#include "util/table.h"

enum call_fate {
	CALL_OPEN,
	CALL_RETURNED,
	CALL_INSTANT,		/* a marker, or an entry that is to have no exit */
	CALL_UNFINISHED,	/* it was skipped, or its thread or the trace ended */
	CALL_FORGOTTEN,		/* events were lost; its exit may yet come, or not */
	CALL_RUNNING,		/* an OPEN says that it had not ended when the trace did */
};

struct call {
	const struct tctl_probe *probe;
	uint64_t start;
	uint64_t end;		/* if it is unfinished, when its thread was last seen */
	uint64_t position;	/* the address in struct tctl_position, or 0 */
	enum call_fate fate;
	bool apart;		/* its stack is unknown, and so are its callers and callees */
	bool entered;		/* enter() was called for it */
	bool exec_ended;	/* exec has replaced its program */
	unsigned int nr_frames;
	const struct tctl_frame **frames;
	struct event_copy *running;	/* its OPEN, once that has come */
	void *state;		/* the format may set this in enter() */
};

/*
 * This has the calls on one stack. That is a thread's own, or else a side stack: one of
 * a goroutine, a fiber or a signal handler. Formats treat the two almost alike.
 */
struct thread {
	uint64_t key;

	TAILQ_ENTRY(thread) link;
	pid_t pid, tid;		/* a side stack has those of its latest event */
	char comm[16];
	uint64_t first, last;	/* the times of its events so far */
	uint64_t losses;	/* calls->losses at its last event */
	struct call *open;	/* outermost first */
	unsigned int depth, capacity;

	/* These are for a thread's own stack. */
	uint64_t current;	/* the key of the side stack that the thread was last on, or 0 */
	uint64_t whole_since;	/* none of its entries has been lost or forgotten since then */
	bool has_positions;

	/* These are for a side stack, and are otherwise 0. */
	struct process *process;
	uint32_t number;	/* from 1, in the order in which they turn up */
	uint64_t anchor;	/* see fibers.h */

	LIST_ENTRY(thread) siblings;
};

struct calls;

/* @leave, @span and @name are required. */
struct calls_ops {
	size_t thread_size;	/* of the structure that embeds struct thread first */
	/* The thread is new, or has a new name. */
	void (*name)(struct calls *calls, struct thread *thread);
	void (*enter)(struct calls *calls, struct thread *thread, struct call *call,
		      const struct tctl_event *event);
	/*
	 * This is called once for every call, innermost first. @event is NULL if the
	 * fate is UNFINISHED or FORGOTTEN.
	 */
	void (*leave)(struct calls *calls, struct thread *thread, struct call *call,
		      const struct tctl_event *event);
	/* This gets what does not nest: a SPAN, and an OPEN of a span or of several calls. */
	void (*span)(struct calls *calls, struct thread *thread, const struct tctl_event *event);
	/* This gets every other event. @thread is NULL if the event is not about a traced one. */
	void (*notice)(struct calls *calls, struct thread *thread, const struct tctl_event *event);
	/* The thread has no call left, and is about to be freed. */
	void (*retire)(struct calls *calls, struct thread *thread);
};

/* A format has this as its first member, in place of struct output. */
struct calls {
	struct output out;
	const struct calls_ops *ops;
	struct table by_id;
	struct table side_stacks;
	struct table side_calls;	/* the side stack of each call that is open on one */
	struct table processes;		/* those that have side stacks */
	uint32_t last_number;

	TAILQ_HEAD(thread_list, thread) threads;	/* the longest idle first */
	size_t nr_threads;
	uint64_t losses;	/* times that exits may have been lost */
	uint64_t lost;		/* hits */
	uint32_t gaps;		/* the gap_bit() of each cause */
};

void calls_begin(struct output *out, const struct calls_ops *ops);
void calls_event(struct output *out, const struct tctl_event *event);
/* Gives @call the frames of @event, unless it has some. They are for free(). */
void call_keep_frames(struct calls *calls, struct call *call, const struct tctl_event *event);
/* Returns the own stack of a thread, or NULL if it has been retired. */
struct thread *calls_find_thread(const struct calls *calls, pid_t pid, pid_t tid);
/* Retires every thread. */
void calls_end(struct output *out);
/* Retires every thread without writing anything more, and frees the rest. */
void calls_release(struct output *out);

#endif /* OUTPUT_CALLS_H */
