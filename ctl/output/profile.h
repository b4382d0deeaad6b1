/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A profile adds up the calls of a whole trace, either by their path of callers or, if
 * it is flat, by function. The summary, folded and flamegraph formats print one.
 */
#ifndef OUTPUT_PROFILE_H
#define OUTPUT_PROFILE_H

#include "output/calls.h"

enum function_kind {
	FUNCTION_USER,
	FUNCTION_KERNEL,
	FUNCTION_MARKER,
	FUNCTION_THREAD,	/* the root of a path: a thread's name */
};

struct function {
	const char *name;	/* as from put_name() */
	const char *file;	/* likewise; "" in a profile by path */
	const char *prefix;	/* shown before the name; "" in a profile by path */
	enum function_kind kind;
	uint32_t id;

	/* The rest is used only in a flat profile. */
	bool is_span;
	bool has_split;		/* it was traced with --sched, and its nodes have a split */
	bool lacks_split;	/* one of its calls returned without one */
	uint64_t begun;		/* calls whose start was seen */
	uint64_t self;
	bool open;		/* in the thread being compacted */
	struct tctl_stat stat;	/* of those that returned */
};

struct node {
	struct node *next;	/* the next sibling, by function->id */
	struct node *children;
	struct function *function;
	uint64_t time;		/* without its children's; in a flat profile, the total */
	uint64_t calls;
	struct split split[];	/* of the total, over the calls that returned */
};

struct profile {
	struct calls calls;
	bool flat;		/* one node for each function, and no paths */
	struct node *roots;	/* complete after profile_end() */
	bool timed;		/* some call took time */
	bool has_ended;		/* some call or span is not an OPEN */
	bool has_open_spans;
	bool lacks_sizes;	/* some unfinished span has no total */
	bool by_size;		/* profile_end() has put bytes in place of the times */
	struct node *sizes;	/* the paths of unfinished spans, with their totals as times */
	bool pruned;		/* light paths were added to their callers */

	void *functions;	/* tsearch() */
	uint32_t nr_functions;
	struct table by_address;	/* of a probe or a frame */
	size_t size, size_limit;	/* in nodes and spans */
	uint64_t compacted_at;
	uint64_t least;		/* the weight up to which paths are pruned */
};

void profile_begin(struct output *out, bool flat);
void profile_event(struct output *out, const struct tctl_event *event);
/* Completes the roots. */
void profile_end(struct output *out);
void profile_release(struct output *out);

/* Returns whether paths are weighed by their time, rather than by their number of calls. */
static inline bool profile_by_time(const struct profile *profile)
{
	enum path_weight weight = profile->calls.out.options.weight;

	return weight == WEIGHT_TIME ? profile->timed : weight != WEIGHT_CALLS;
}

static inline uint64_t node_weight(const struct profile *profile, const struct node *node)
{
	return profile_by_time(profile) ? node->time : node->calls;
}

#endif /* OUTPUT_PROFILE_H */
