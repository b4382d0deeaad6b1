// SPDX-License-Identifier: GPL-2.0-only
/*
 * Builds a profile from calls, in bounded memory.
 *
 * A caller may become known only when it ends, under --slower-than or after a lost
 * entry, so paths are built from the leaves. A call that ends becomes a span of its
 * thread: its time, and the tree of what ran within it. The next call to end takes the
 * spans that began within it as its children.
 *
 * Spans would pile up under a caller that runs long, or where there is none. So from
 * time to time neighbouring spans are merged, which is exact unless a caller that is
 * not yet known began between them. If that is not enough, the lightest paths are
 * added to their callers, and the profile is marked as pruned.
 *
 * Where paths are weighed by a part of the time, such as that off the CPU, the time of
 * every span and node is only that part.
 *
 * The spans of "RULE until RULE" are another thing, and are called intervals here. They do
 * not nest, so each goes straight to the roots.
 */
#include <search.h>
#include <stdlib.h>

#include "output/describe.h"
#include "output/profile.h"

#define SIZE_LIMIT	500000	/* nodes and spans, some 25 MiB */
#define RECENT_SPANS	1024	/* are spared from merging, in all threads together */
#define MAX_HEIGHT	2048	/* of a tree, and so of recursion here */

struct span {
	struct span *earlier;
	uint64_t start;
	uint64_t time;
	struct node *nodes;
	unsigned int height;
};

struct profile_thread {
	struct thread thread;
	struct function *root;
	struct span *spans;	/* the latest first */
};

struct function_cache {
	struct function *function;
};

static int compare_functions(const void *left, const void *right)
{
	const struct function *a = left, *b = right;

	return (int)a->kind - (int)b->kind ?: strcmp(a->name, b->name) ?:
	       strcmp(a->file, b->file) ?: strcmp(a->prefix, b->prefix) ?:
	       a->has_split - b->has_split ?: a->is_span - b->is_span;
}

static void free_function(void *entry)
{
	struct function *function = entry;

	free((void *)function->stat.buckets);
	free(function);
}

/*
 * The name is the text from the output's position to @end. Only a flat profile gives a
 * @probe, whose details then tell functions of one name apart.
 */
static struct function *get_function(struct profile *profile, enum function_kind kind, char *end,
				     const struct tctl_probe *probe)
{
	struct output *out = &profile->calls.out;
	struct function key = {
		.name = out->position,
		.file = end + 1,
		.prefix = probe ? kind_shown_prefix(probe->kind) : "",
		.kind = kind,
		.is_span = probe && probe->flags & TCTL_RULE_BEGINS_SPAN,
		.has_split = probe && probe->flags & TCTL_RULE_SCHED,
	};
	struct function **found, *function;
	char *strings;

	*end = '\0';
	end = put_name(end + 1, probe ? probe->file : "");
	*end++ = '\0';
	found = tfind(&key, &profile->functions, compare_functions);
	if (found)
		return *found;

	function = output_need(out, malloc(sizeof(*function) + (end - key.name)));
	if (!function)
		return NULL;
	strings = memcpy(function + 1, key.name, end - key.name);
	*function = key;
	function->name = strings;
	function->file = strings + (key.file - key.name);
	function->id = profile->nr_functions++;
	if (output_need(out, tsearch(function, &profile->functions, compare_functions)))
		return function;
	free(function);
	return NULL;
}

static struct function_cache *cache_of(struct profile *profile, const void *object)
{
	return output_need(&profile->calls.out, table_get(&profile->by_address, (uintptr_t)object,
							  sizeof(struct function_cache)));
}

static enum function_kind function_kind_of(const struct tctl_probe *probe)
{
	if (kind_has(probe->kind, KIND_NO_EXIT))
		return FUNCTION_MARKER;
	return kind_has(probe->kind, KIND_IN_KERNEL) ? FUNCTION_KERNEL : FUNCTION_USER;
}

/* In a path, a colour tells a kernel function from a program's, but not from a system call. */
static struct function *find_probe_function(struct profile *profile, const struct tctl_probe *probe)
{
	char *p = profile->calls.out.position;

	if (!profile->flat && probe->kind != TCTL_PROBE_KERNEL)
		p = put_string(p, kind_shown_prefix(probe->kind));
	return get_function(profile, function_kind_of(probe), put_name(p, probe->name),
			    profile->flat ? probe : NULL);
}

static struct function *probe_function(struct profile *profile, const struct tctl_probe *probe)
{
	struct function_cache *cache = cache_of(profile, probe);

	if (cache && !cache->function)
		cache->function = find_probe_function(profile, probe);
	return cache ? cache->function : NULL;
}

static struct function *frame_function(struct profile *profile, const struct tctl_frame *frame)
{
	struct function_cache *cache = cache_of(profile, frame);
	bool kernel = frame->flags & TCTL_FRAME_KERNEL;
	char *p = profile->calls.out.position;

	if (!cache || cache->function)
		return cache ? cache->function : NULL;
	if (frame->function)
		p = put_name(p, frame->function);
	else
		p = put_literal(put_name(put_literal(p, "["), base_name(frame->file ?: "unknown")), "]");
	cache->function = get_function(profile, kernel ? FUNCTION_KERNEL : FUNCTION_USER, p, NULL);
	return cache->function;
}

static void free_nodes(struct profile *profile, struct node *node)
{
	while (node) {
		struct node *next = node->next;

		free_nodes(profile, node->children);
		free(node);
		profile->size--;
		node = next;
	}
}

static void add_split(struct split *sum, const struct split *split)
{
	sum->on_cpu += split->on_cpu;
	sum->asleep += split->asleep;
	sum->runnable += split->runnable;
}

/* Adds the list of siblings @from to the list at @link, and consumes it. */
static void merge_nodes(struct profile *profile, struct node **link, struct node *from)
{
	while (from) {
		struct node *node = from, *same;

		while (*link && (*link)->function->id < node->function->id)
			link = &(*link)->next;
		same = *link;
		if (!same) {
			*link = from;
			return;
		}
		from = node->next;
		if (same->function != node->function) {
			node->next = same;
			*link = node;
			continue;
		}
		same->time += node->time;
		same->calls += node->calls;
		if (node->function->has_split)
			add_split(same->split, node->split);
		merge_nodes(profile, &same->children, node->children);
		free(node);
		profile->size--;
	}
}

/* The new node owns @children. If it cannot be made, they are freed. */
static struct node *new_node(struct profile *profile, struct function *function,
			     struct node *children)
{
	struct node *node = NULL;

	if (function)
		node = output_need(&profile->calls.out,
				   malloc(sizeof(*node) + function->has_split * sizeof(*node->split)));
	if (!node) {
		free_nodes(profile, children);
		return NULL;
	}
	*node = (struct node){ .function = function, .children = children };
	if (function->has_split)
		*node->split = (struct split){};
	profile->size++;
	return node;
}

/* Takes the latest span of @link into @into. */
static void absorb_span(struct profile *profile, struct span *into, struct span **link)
{
	struct span *span = *link;

	*link = span->earlier;
	merge_nodes(profile, &into->nodes, span->nodes);
	into->time += span->time;
	if (span->height > into->height)
		into->height = span->height;
	free(span);
	profile->size--;
}

static void add_to_roots(struct profile *profile, struct profile_thread *t, struct node *nodes)
{
	if (nodes)
		merge_nodes(profile, &profile->roots,
			    profile->flat ? nodes : new_node(profile, t->root, nodes));
}

static unsigned int bucket_of(uint64_t ns)
{
	unsigned int shift = ns < 8 ? 0 : 60 - __builtin_clzll(ns);
	unsigned int bucket = 8 * shift + (ns >> shift);

	return bucket < STAT_BUCKETS ? bucket : STAT_BUCKETS - 1;
}

static inline void add_duration(struct profile *profile, struct tctl_stat *stat, uint64_t ns)
{
	uint64_t *buckets = (uint64_t *)stat->buckets;

	if (!buckets) {
		buckets = calloc(STAT_BUCKETS, sizeof(*buckets));
		if (!output_need(&profile->calls.out, buckets))
			return;
		*stat = (struct tctl_stat){
			.min = ns, .buckets = buckets, .nr_buckets = STAT_BUCKETS,
		};
	}
	buckets[bucket_of(ns)]++;
	stat->count++;
	stat->total += ns;
	stat->min = ns < stat->min ? ns : stat->min;
	stat->max = ns > stat->max ? ns : stat->max;
}

/* The total of a recursion is that of its outermost call, which replaces the inner ones'. */
static void set_total(struct profile *profile, struct span *span, struct function *function,
		      uint64_t time, const struct tctl_event *event)
{
	struct node *node;

	merge_nodes(profile, &span->nodes, new_node(profile, function, NULL));
	for (node = span->nodes; node && node->function != function;)
		node = node->next;
	if (!node)
		return;
	node->time = time;
	if (function->has_split && event && event->flags & TCTL_EVENT_HAS_SCHED)
		*node->split = split_of(event);
}

/* Returns the part of a call's time that is its weight. Without an exit that is its callees'. */
static uint64_t part_of_time(enum path_weight weight, const struct tctl_event *event,
			     uint64_t of_callees)
{
	if (!event || !(event->flags & TCTL_EVENT_HAS_SCHED))
		return of_callees;
	switch (weight) {
	case WEIGHT_ON_CPU:
		return event->exit.on_cpu;
	case WEIGHT_ASLEEP:
		return event->exit.asleep;
	case WEIGHT_RUNNABLE:
		return event->exit.runnable;
	default:
		return event->exit.asleep + event->exit.runnable;
	}
}

/* Adds a path from the thread over the frames of @call to the call itself, at @roots. */
static void add_path(struct profile *profile, struct node **roots, struct profile_thread *t,
		     const struct call *call, uint64_t time, uint64_t count)
{
	struct node *node = new_node(profile, probe_function(profile, call->probe), NULL);

	if (!node)
		return;
	node->time = time;
	node->calls = count;
	for (unsigned int i = 0; i < call->nr_frames; i++)
		node = new_node(profile, frame_function(profile, call->frames[i]), node);
	merge_nodes(profile, roots, profile->flat ? node : new_node(profile, t->root, node));
}

static void profile_interval(struct calls *calls, struct thread *thread,
			     const struct tctl_event *event)
{
	struct profile_thread *t = (struct profile_thread *)thread;
	struct profile *profile = (struct profile *)calls;
	struct function *function = probe_function(profile, event->probe);
	bool open = event->type == TCTL_EVENT_OPEN;
	uint64_t count = open ? event->open.count : 1;
	uint64_t time = calls->out.options.weight > WEIGHT_CALLS ? 0 : event_length(event);
	struct call call = { .probe = event->probe };

	if (!function)
		return;
	profile->timed |= time;
	profile->has_ended |= !open;
	profile->has_open_spans |= open && open_is_span(event);
	profile->lacks_sizes |= open && !(event->flags & TCTL_EVENT_HAS_TOTAL);
	function->begun += count;
	function->self += time;
	if (!profile->flat)
		call_keep_frames(calls, &call, event);
	else if (!open)
		add_duration(profile, &function->stat, time);
	add_path(profile, &profile->roots, t, &call, time, count);
	if (!profile->flat && event->flags & TCTL_EVENT_HAS_TOTAL)
		add_path(profile, &profile->sizes, t, &call, event->open.total, count);
	free(call.frames);
}

/* Puts the call above what @span holds. With a stack its path is known at once. */
static void add_level(struct profile *profile, struct profile_thread *t, struct span *span,
		      const struct call *call, uint64_t self)
{
	struct node *node;

	if (span->height >= MAX_HEIGHT) {
		profile->pruned = true;
		if (span->nodes)
			span->nodes->time += self;
		return;
	}
	node = new_node(profile, probe_function(profile, call->probe), span->nodes);
	span->nodes = node;
	span->height++;
	if (!node)
		return;
	node->time = self;
	node->calls = 1;

	if (!call->nr_frames)
		return;
	for (unsigned int i = 0; i < call->nr_frames; i++)
		node = new_node(profile, frame_function(profile, call->frames[i]), node);
	add_to_roots(profile, t, node);
	span->nodes = NULL;
	span->height = 0;
}

static void profile_leave(struct calls *calls, struct thread *thread, struct call *call,
			  const struct tctl_event *event)
{
	struct profile_thread *t = (struct profile_thread *)thread;
	struct profile *profile = (struct profile *)calls;
	struct function *function = probe_function(profile, call->probe);
	uint64_t time = call->end - call->start, self;
	struct span *span;

	if (!function)
		return;
	function->begun += call->entered || call->fate != CALL_RETURNED ||
			   event->flags & TCTL_EVENT_NO_ENTRY;
	profile->has_ended |= call->fate != CALL_RUNNING;
	/* The function gets its row. The spans stay, in case the exit still comes. */
	if (call->fate == CALL_FORGOTTEN) {
		if (profile->flat)
			add_to_roots(profile, t, new_node(profile, function, NULL));
		return;
	}
	span = output_need(&calls->out, malloc(sizeof(*span)));
	if (!span)
		return;
	profile->size++;
	profile->timed |= time;

	/*
	 * A fiber's call may have begun before the innermost open call. Its span
	 * starts no earlier than that call, so that it takes no children from the
	 * callers.
	 */
	*span = (struct span){ .start = call->start };
	if (thread->depth && span->start < thread->open[thread->depth - 1].start)
		span->start = thread->open[thread->depth - 1].start;
	while (call->fate != CALL_INSTANT && !call->apart && t->spans &&
	       t->spans->start >= span->start)
		absorb_span(profile, span, &t->spans);
	if (calls->out.options.weight > WEIGHT_CALLS)
		time = part_of_time(calls->out.options.weight, event, span->time);
	self = time > span->time ? time - span->time : 0;
	span->time = time;
	span->earlier = t->spans;
	t->spans = span;

	if (!profile->flat) {
		add_level(profile, t, span, call, self);
		return;
	}
	function->self += self;
	if (call->fate == CALL_RETURNED && !(event->flags & TCTL_EVENT_TAIL)) {
		add_duration(profile, &function->stat, time);
		function->lacks_split |= !(event->flags & TCTL_EVENT_HAS_SCHED);
	}
	set_total(profile, span, function, time, event);
}

static void profile_retire(struct calls *calls, struct thread *thread)
{
	struct profile_thread *t = (struct profile_thread *)thread;
	struct profile *profile = (struct profile *)calls;
	struct span all = {};

	while (t->spans)
		absorb_span(profile, &all, &t->spans);
	add_to_roots(profile, t, all.nodes);
}

/* Calls under way at a change of name go by the new one. */
static void profile_name(struct calls *calls, struct thread *thread)
{
	struct profile_thread *t = (struct profile_thread *)thread;
	struct profile *profile = (struct profile *)calls;

	if (!thread->depth)
		profile_retire(calls, thread);
	t->root = get_function(profile, FUNCTION_THREAD,
			       put_name(calls->out.position, *thread->comm ? thread->comm : "?"),
			       NULL);
}

/* Merges all but the @spared latest spans, though never across the start of an open call. */
static void merge_spans(struct profile *profile, struct profile_thread *t, size_t spared)
{
	const struct call *open = t->thread.open;
	unsigned int depth = t->thread.depth;
	struct span *span = t->spans;

	for (; span && spared; spared--)
		span = span->earlier;
	while (span && span->earlier) {
		while (depth && open[depth - 1].start > span->start)
			depth--;
		if (depth && open[depth - 1].start > span->earlier->start) {
			span = span->earlier;
		} else {
			span->start = span->earlier->start;
			absorb_span(profile, span, &span->earlier);
		}
	}
}

/* Adds leaves no heavier than @least to their callers. Returns how many callees are left. */
static size_t prune_nodes(struct profile *profile, struct node *node, uint64_t least)
{
	size_t left = 0;

	for (; node; node = node->next) {
		struct node **link = &node->children, *child;

		left += prune_nodes(profile, node->children, least);
		while ((child = *link)) {
			if (child->children || node_weight(profile, child) > least) {
				link = &child->next;
				left++;
				continue;
			}
			node->time += child->time;
			node->calls += child->calls;
			*link = child->next;
			free(child);
			profile->size--;
			profile->pruned = true;
		}
	}
	return left;
}

static size_t prune_all(struct profile *profile, uint64_t least)
{
	size_t left = prune_nodes(profile, profile->roots, least);
	struct thread *thread;

	TAILQ_FOREACH(thread, &profile->calls.threads, link) {
		struct span *span = ((struct profile_thread *)thread)->spans;

		for (; span; span = span->earlier)
			left += prune_nodes(profile, span->nodes, least);
	}
	return left;
}

static void mark_open(struct profile *profile, const struct thread *thread, bool open)
{
	for (unsigned int i = 0; i < thread->depth; i++) {
		struct function *function = probe_function(profile, thread->open[i].probe);

		if (function)
			function->open = open;
	}
}

/*
 * In a flat profile, a total can still change only while an outer call of the same
 * function is open. This moves all other totals from the spans to the roots.
 */
static void settle_totals(struct profile *profile, struct profile_thread *t)
{
	mark_open(profile, &t->thread, true);
	for (struct span *span = t->spans; span; span = span->earlier) {
		struct node *node = span->nodes, *settled, **ends[] = { &settled, &span->nodes };

		for (; node; node = node->next) {
			*ends[node->function->open] = node;
			ends[node->function->open] = &node->next;
		}
		*ends[0] = NULL;
		*ends[1] = NULL;
		add_to_roots(profile, t, settled);
	}
	mark_open(profile, &t->thread, false);
}

static void compact_profile(struct profile *profile, uint64_t now)
{
	size_t spared = RECENT_SPANS / (profile->calls.nr_threads + 1);
	struct thread *thread;

	TAILQ_FOREACH(thread, &profile->calls.threads, link) {
		if (!thread->depth && thread->last < profile->compacted_at)
			profile_retire(&profile->calls, thread);
		else
			merge_spans(profile, (struct profile_thread *)thread, spared);
	}
	TAILQ_FOREACH(thread, &profile->calls.threads, link) {
		if (profile->flat && profile->size > SIZE_LIMIT / 2)
			settle_totals(profile, (struct profile_thread *)thread);
	}
	while (profile->size > SIZE_LIMIT / 2 && prune_all(profile, profile->least) > SIZE_LIMIT / 4)
		profile->least = 2 * profile->least + 1;

	profile->compacted_at = now;
	profile->size_limit = 2 * profile->size > SIZE_LIMIT ? 2 * profile->size : SIZE_LIMIT;
}

void profile_event(struct output *out, const struct tctl_event *event)
{
	struct profile *profile = (struct profile *)out;

	calls_event(out, event);
	if (profile->size > profile->size_limit)
		compact_profile(profile, event->time);
}

void profile_begin(struct output *out, bool flat)
{
	static const struct calls_ops ops = {
		.thread_size = sizeof(struct profile_thread),
		.name = profile_name,
		.leave = profile_leave,
		.span = profile_interval,
		.retire = profile_retire,
	};
	struct profile *profile = (struct profile *)out;

	profile->flat = flat;
	profile->size_limit = SIZE_LIMIT;
	calls_begin(out, &ops);
}

/* Where unfinished spans are all there is, they are leaks, and their age says little. */
void profile_end(struct output *out)
{
	struct profile *profile = (struct profile *)out;

	calls_end(out);
	if (profile->flat || out->options.weight != WEIGHT_TIME || profile->has_ended ||
	    !profile->has_open_spans)
		return;
	profile->by_size = !profile->lacks_sizes;
	profile->timed = profile->by_size;
	if (profile->by_size) {
		free_nodes(profile, profile->roots);
		profile->roots = profile->sizes;
		profile->sizes = NULL;
	}
}

void profile_release(struct output *out)
{
	struct profile *profile = (struct profile *)out;

	calls_release(out);
	free_nodes(profile, profile->roots);
	free_nodes(profile, profile->sizes);
	table_free(&profile->by_address, free);
	tdestroy(profile->functions, free_function);
}
