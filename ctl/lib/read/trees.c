// SPDX-License-Identifier: GPL-2.0-only
/*
 * Holds the events of trees until their verdicts come.
 *
 * Most trees are dropped, so holding must cost little. A thread with a pending tree has a log,
 * which is a list of blocks. The log consists of segments, each a struct held with one record
 * or with a run of hits that was copied from a ring in one piece. Dropping a tree looks only
 * at the segments, and the blocks are used again.
 *
 * A hit does not say which tree it belongs to, and a thread can have several at once. So a
 * verdict only adds to the periods of time in which the thread's hits are wanted, as a kept
 * inner call does. The log is then released up to the beginning of the earliest tree that is
 * still pending. Where trees overlap, that gives too much rather than too little.
 *
 * A log that is full takes only the exits that close what it holds, from a reserve, and counts
 * the other hits. Events that are no part of a tree then pass at once, and are never lost.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "lib/base/error.h"
#include "lib/read/merge.h"
#include "lib/read/trees.h"

#define BLOCK_SIZE		4096
#define MAX_SPARE_BLOCKS	1024
#define RESERVE_PARTS		8	/* exits may exceed a bound by this part of it */
#define MAX_TREES		16	/* of one thread; the module keeps fewer */
#define NEVER			UINT64_MAX

/* These are the flags of a segment. Its number is the size of its records. */
#define SEGMENT_IN_TREE		(1 << 0)
#define SEGMENT_OPENER		(1 << 1)

#define TREE_RULES		(TCTL_RULE_ROOT | TCTL_RULE_UNDER)

struct tree_block {
	struct tree_block *next;
	uint32_t size, used;
	bool is_reserve;	/* it is beyond a bound, and only for exits */

	_Alignas(8) char data[];
};

struct tree {
	uint64_t began;
	uint64_t threshold;
	bool wanted;
	bool implied;		/* by a hit; its first record has not been seen */
};

struct period {
	uint64_t from, to;
};

struct tree_thread {
	struct tree_thread *next_ready;
	uint64_t key;
	uint32_t pid, tid;
	bool is_ready;

	unsigned int nr_trees;
	uint64_t pending_from;	/* the earliest beginning of a pending tree, or NEVER */
	uint64_t wanted_from;	/* likewise of a wanted one */
	uint64_t root_entry;	/* the time of the first entry of a root, or 0 */
	uint64_t last;		/* the time of its latest hit */

	/* This is the running call of a root that INNER_WANTED has announced, if @began is set. */
	struct {
		uint64_t began, entry;
		uint32_t probe, depth;
	} inner;

	struct tree_block *head, *tail;
	size_t bytes;
	uint32_t segment_at, record_at;	/* how far the head and its segment are released */

	/* The log is full if this has a count. It has the time of the first hit that did not fit. */
	struct lost_record lost;
	struct held lost_at;
	bool lost_is_wanted;
	uint32_t unheld_calls;	/* that have begun since, and not ended */

	size_t nr_kept;
	/* The members from here on are not cleared when the structure is used again. */
	struct period *kept;	/* in order, and apart from each other */
	size_t kept_capacity;
	struct lost_record given_loss;
	struct tree trees[MAX_TREES];
};

static struct tree_thread *get_thread(struct trees *trees, const struct tracectl_record *record,
				      unsigned int cpu)
{
	uint64_t key = record_thread_key(record, cpu);
	struct tree_thread *thread = table_find(&trees->threads, key);

	if (thread)
		return thread;
	thread = trees->spare_thread ?: calloc(1, sizeof(*thread));
	trees->spare_thread = thread;
	if (!thread || !table_put(&trees->threads, key, thread))
		return NULL;
	trees->spare_thread = NULL;
	memset(thread, 0, offsetof(struct tree_thread, kept));
	thread->key = key;
	thread->pid = record->pid;
	thread->tid = record->tid;
	thread->pending_from = NEVER;
	thread->wanted_from = NEVER;
	return thread;
}

static void free_blocks(struct tree_block *block)
{
	for (struct tree_block *next; block; block = next) {
		next = block->next;
		free(block);
	}
}

static void free_thread(void *value)
{
	struct tree_thread *thread = value;

	if (!thread)
		return;
	free_blocks(thread->head);
	free(thread->kept);
	free(thread);
}

enum urgency {
	ORDINARY,
	CLOSES_CALL,
	CLOSES_ROOT,
};

static bool may_grow(const struct trees *trees, const struct tree_thread *thread, size_t size,
		     enum urgency urgency)
{
	size_t one = trees->max_bytes, all = trees->max_all_bytes;

	if (urgency == CLOSES_ROOT)
		return thread->bytes <= one + one / RESERVE_PARTS;
	if (urgency == CLOSES_CALL) {
		one += one / RESERVE_PARTS;
		all += all / RESERVE_PARTS;
	}
	return thread->bytes + size <= one && trees->bytes + size <= all;
}

static bool add_block(struct trees *trees, struct tree_thread *thread, size_t needed,
		      enum urgency urgency)
{
	size_t size = MAX(needed, BLOCK_SIZE);
	struct tree_block *block = trees->spare_blocks;

	if (!may_grow(trees, thread, size, urgency))
		return false;
	if (block && size == BLOCK_SIZE) {
		trees->spare_blocks = block->next;
		trees->nr_spare_blocks--;
	} else {
		block = malloc(sizeof(*block) + size);
		if (!block)
			return false;
	}
	*block = (struct tree_block){ .size = size, .is_reserve = urgency != ORDINARY };
	*(thread->tail ? &thread->tail->next : &thread->head) = block;
	thread->tail = block;
	thread->bytes += size;
	trees->bytes += size;
	return true;
}

static void remove_first_block(struct trees *trees, struct tree_thread *thread)
{
	struct tree_block *block = thread->head;

	thread->head = block->next;
	if (!thread->head)
		thread->tail = NULL;
	thread->segment_at = 0;
	thread->bytes -= block->size;
	trees->bytes -= block->size;
	if (block->size != BLOCK_SIZE || trees->nr_spare_blocks == MAX_SPARE_BLOCKS) {
		free(block);
		return;
	}
	block->next = trees->spare_blocks;
	trees->spare_blocks = block;
	trees->nr_spare_blocks++;
}

/* Appends the reader's event to the log as a new segment, or returns NULL. */
static struct held *hold_event(struct trees *trees, struct tree_thread *thread, unsigned int flags,
			       enum urgency urgency)
{
	size_t size = held_size(trees->reader);
	const struct tree_block *tail = thread->tail;
	struct held *segment;

	if ((!tail || tail->size - tail->used < size || (tail->is_reserve && urgency == ORDINARY)) &&
	    !add_block(trees, thread, size, urgency))
		return NULL;
	segment = (struct held *)(thread->tail->data + thread->tail->used);
	if (!held_fill(trees->pool, trees->reader, segment))
		return NULL;
	segment->flags = flags;
	segment->number = size - sizeof(*segment);
	thread->tail->used += size;
	return segment;
}

static bool can_be_held_undecoded(const struct tctl_reader *reader,
				  const struct tracectl_record *record)
{
	const struct probe *probe;

	if (record->size % 8 || record->size < sizeof(*record) ||
	    record->type == TRACECTL_RECORD_PAD || record->type > TRACECTL_RECORD_MARKER ||
	    record->flags & TRACECTL_RECORD_F_STACK)
		return false;
	probe = probe_table_find(&reader->probes, record->probe);
	return probe && probe->pub.flags & TREE_RULES && !probe->span.flags && !probe->has_symbols;
}

/* The hits that follow one in a ring. */
struct run {
	const struct tracectl_record *last;	/* that belongs to it so far */
	const void *end;
	uint64_t limit;				/* of their times */
	uint32_t tid;
};

static inline uint64_t head_of(const struct tracectl_record *record)
{
	uint64_t head;

	memcpy(&head, record, sizeof(head));
	return head;
}

/*
 * Whether a hit can be held undecoded depends only on its first word, as a probe never changes.
 * This extends @run by hits whose first words are @known. It returns the record that follows if
 * only its word is not, and otherwise NULL. Every hit passes here, so it is a loop without calls.
 */
static __attribute__((noinline)) const struct tracectl_record *extend_run(struct run *run,
									  const uint64_t *known)
{
	const struct tracectl_record *last = run->last, *next = (const void *)last + last->size;
	const void *last_start = run->end - sizeof(*next);

	for (; (const void *)next <= last_start; last = next, next = (const void *)next + next->size) {
		if ((const void *)next + next->size > run->end || next->time >= run->limit ||
		    next->tid != run->tid || !next->size)
			break;
		if (known[table_hash(head_of(next)) % TREE_PLAIN_HEADS] != head_of(next)) {
			run->last = last;
			return next;
		}
	}
	run->last = last;
	return NULL;
}

/* Extends @segment, which holds the first record of @merge, by the thread's hits that follow. */
static void hold_run(struct trees *trees, struct tree_thread *thread, struct held *segment,
		     struct merge *merge)
{
	struct run run = { .last = trees->reader->event.record, .tid = thread->tid };
	const void *start = (const void *)run.last + run.last->size;
	struct tree_block *block = thread->tail;
	const struct tracectl_record *next;
	size_t size;

	run.end = merge_run(merge, &run.limit);
	if (run.end - start > (ptrdiff_t)(block->size - block->used))
		run.end = start + block->size - block->used;
	while ((next = extend_run(&run, trees->plain_heads)) &&
	       can_be_held_undecoded(trees->reader, next))
		trees->plain_heads[table_hash(head_of(next)) % TREE_PLAIN_HEADS] = head_of(next);

	size = (const void *)run.last + run.last->size - start;
	memcpy(block->data + block->used, start, size);
	block->used += size;
	segment->number += size;
	thread->last = run.last->time;
	merge_skip(merge, run.last);
}

static bool is_full(const struct tree_thread *thread)
{
	return thread->lost.lost.count;
}

/* Notes that the thread's hits in this time are wanted. No earlier period ends after @to. */
static int keep_period(struct tree_thread *thread, uint64_t from, uint64_t to)
{
	if (is_full(thread) && to >= thread->lost.header.time) {
		thread->lost_is_wanted = true;
		if (from > thread->lost.header.time)
			return 0;
	}
	for (; thread->nr_kept && thread->kept[thread->nr_kept - 1].to >= from; thread->nr_kept--)
		from = MIN(from, thread->kept[thread->nr_kept - 1].from);
	if (lib_reserve(&thread->kept, &thread->kept_capacity, thread->nr_kept,
			sizeof(*thread->kept)))
		return lib_last_error();
	thread->kept[thread->nr_kept++] = (struct period){ from, to };
	return 0;
}

static bool is_kept(const struct tree_thread *thread, uint64_t time)
{
	size_t low = 0, high = thread->nr_kept;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (thread->kept[middle].to < time)
			low = middle + 1;
		else
			high = middle;
	}
	return time >= thread->wanted_from ||
	       (low < thread->nr_kept && thread->kept[low].from <= time);
}

static int end_inner_call(struct tree_thread *thread, uint64_t time)
{
	uint64_t began = thread->inner.began;

	memset(&thread->inner, 0, sizeof(thread->inner));
	return keep_period(thread, began, MAX(began, time));
}

/* No record tells that a wanted inner call has ended, so its entries and exits are followed. */
static int follow_inner_call(struct tree_thread *thread, const struct tracectl_record *record,
			     const struct tctl_probe *probe)
{
	bool timed = !(record->flags & TRACECTL_RECORD_F_TAIL);

	if (record->type == TRACECTL_RECORD_ENTRY) {
		if (!thread->inner.depth && probe->flags & TCTL_RULE_ROOT) {
			thread->inner.probe = probe->id;
			thread->inner.entry = record->time;
		}
		thread->inner.depth += probe->id == thread->inner.probe;
	}
	if (record->type != TRACECTL_RECORD_EXIT)
		return 0;
	if (probe->id == thread->inner.probe &&
	    (!--thread->inner.depth || (timed && record_began(record) <= thread->inner.entry)))
		return end_inner_call(thread, record->time);
	/* The exit of a call around it shows that an exception has left it. */
	if (timed && record_began(record) < thread->inner.began)
		return end_inner_call(thread, record->time - 1);
	return 0;
}

/* Says how much a hit matters to a log that has been full since @since. */
static enum urgency urgency_of(struct tree_thread *thread, const struct tracectl_record *record,
			       const struct tctl_probe *probe, uint64_t since)
{
	bool root = probe->flags & TCTL_RULE_ROOT;

	if (record->type == TRACECTL_RECORD_ENTRY)
		thread->unheld_calls += probe_has_exits(probe);
	if (record->type != TRACECTL_RECORD_EXIT || record->flags & TRACECTL_RECORD_F_ARGS)
		return ORDINARY;

	if (!(record->flags & TRACECTL_RECORD_F_TAIL)) {
		if (root && record_began(record) <= MAX(thread->root_entry, thread->pending_from))
			return CLOSES_ROOT;
		if (record_began(record) < since)
			thread->unheld_calls = 0;
	}
	if (!thread->unheld_calls)
		return CLOSES_CALL;
	thread->unheld_calls--;
	return ORDINARY;
}

static int hold_in_full_log(struct trees *trees, struct tree_thread *thread, unsigned int flags)
{
	const struct event *event = &trees->reader->event;
	const struct tracectl_record *record = event->record;
	uint64_t since = is_full(thread) ? thread->lost.header.time : record->time;
	enum urgency urgency = urgency_of(thread, record, event->pub.probe, since);

	if (urgency != ORDINARY && hold_event(trees, thread, flags, urgency))
		return TREE_HELD;
	if (!thread->lost.lost.count++) {
		thread->lost.header = *record;
		thread->lost.header.size = sizeof(thread->lost);
		thread->lost.header.type = TRACECTL_RECORD_LOST;
		thread->lost.header.flags = 0;
		thread->lost.header.probe = 0;
		thread->lost.lost.cause = TCTL_LOST_TREE;
		thread->lost_at.cpu = event->pub.cpu;
	}
	return TREE_NO_ROOM;
}

static void review_trees(struct tree_thread *thread)
{
	thread->pending_from = NEVER;
	thread->wanted_from = NEVER;
	for (const struct tree *tree = thread->trees; tree < thread->trees + thread->nr_trees; tree++) {
		uint64_t *from = tree->wanted ? &thread->wanted_from : &thread->pending_from;

		*from = MIN(*from, tree->began);
	}
}

static void add_tree(struct tree_thread *thread, struct tree tree)
{
	thread->trees[thread->nr_trees++] = tree;
	review_trees(thread);
}

static int hold_hit(struct trees *trees, struct tree_thread *thread, struct merge *merge)
{
	const struct tracectl_record *record = trees->reader->event.record;
	const struct tctl_probe *probe = trees->reader->event.pub.probe;
	unsigned int flags = SEGMENT_IN_TREE;
	struct held *segment;

	if (record->type != TRACECTL_RECORD_SPAN) {
		thread->last = record->time;
		flags |= probe_of(probe)->span.flags ? SEGMENT_OPENER : 0;
	}
	if (!thread->root_entry && probe->flags & TCTL_RULE_ROOT &&
	    record->type == TRACECTL_RECORD_ENTRY)
		thread->root_entry = record->time;
	if (thread->inner.began && follow_inner_call(thread, record, probe))
		return lib_last_error();

	segment = is_full(thread) ? NULL : hold_event(trees, thread, flags, ORDINARY);
	if (!segment)
		return hold_in_full_log(trees, thread, flags);
	if (merge && flags == SEGMENT_IN_TREE && !segment->names && !thread->inner.began)
		hold_run(trees, thread, segment, merge);
	return TREE_HELD;
}

/*
 * A call can outlive its tree, as the kernel function does that reports the exit of a system
 * call. Its exit belongs to no tree, and must not be taken for a sign of one.
 */
static bool outlived_its_tree(const struct trees *trees, const struct tree_thread *thread,
			      const struct tctl_event *event)
{
	const struct tracectl_record *record = event_record(event);
	uint64_t began;

	if (record->type != TRACECTL_RECORD_EXIT || record->flags & TRACECTL_RECORD_F_TAIL ||
	    event->probe->flags & TCTL_RULE_ROOT || probe_of(event->probe)->span.flags ||
	    !trees->first_time || trees_all_wanted(trees))
		return false;
	began = record_began(record);
	return began > MAX(trees->first_time, trees->loss_time) &&
	       (!thread || began < MIN(thread->pending_from, thread->wanted_from));
}

int trees_take(struct trees *trees, struct merge *merge)
{
	const struct tctl_event *event = &trees->reader->event.pub;
	const struct tracectl_record *record = event_record(event);
	bool in_tree = type_has_fields(event->type) && event->probe->flags & TREE_RULES;
	struct tree_thread *thread = table_find(&trees->threads, record_thread_key(record, event->cpu));

	if (in_tree && outlived_its_tree(trees, thread, event))
		return TREE_HELD;
	if (!thread && in_tree && event->type != TCTL_EVENT_SPAN && !trees_all_wanted(trees)) {
		thread = get_thread(trees, record, event->cpu);
		if (!thread)
			return lib_no_memory();
		add_tree(thread, (struct tree){ .began = record->time, .implied = true });
	}
	/* A notice without a task must not be taken for one of an idle task. */
	if (!thread || thread->pending_from == NEVER || (!record->tid && !type_has_fields(event->type)))
		return TREE_PASSED;

	/* A span that began before the pending trees did so in one that was kept. */
	if (in_tree && (event->type != TCTL_EVENT_SPAN || record_began(record) >= thread->pending_from))
		return hold_hit(trees, thread, merge);
	if (event->type <= TCTL_EVENT_MARKER && probe_of(event->probe)->span.flags)
		return TREE_PASSED;
	return !is_full(thread) && hold_event(trees, thread, 0, ORDINARY) ? TREE_HELD : TREE_PASSED;
}

static void make_ready(struct trees *trees, struct tree_thread *thread)
{
	struct tree_thread **link = &trees->ready;

	review_trees(thread);
	if (thread->is_ready)
		return;
	thread->is_ready = true;
	thread->next_ready = *link;
	*link = thread;
}

static int end_tree(struct trees *trees, struct tree_thread *thread, struct tree *tree, bool keep,
		    uint64_t time)
{
	uint64_t began = tree->began, inner = thread->inner.began;
	int err = 0;

	time = MAX(time, thread->last);
	keep |= tree->wanted;
	if (inner && inner >= began)
		err = end_inner_call(thread, time);
	if (!keep)
		trees->dropped(trees, thread->tid, began, inner > began ? inner - 1 : time);
	else if (thread->pending_from != NEVER && !err)
		err = keep_period(thread, began, time);

	thread->nr_trees--;
	memmove(tree, tree + 1, (thread->trees + thread->nr_trees - tree) * sizeof(*tree));
	make_ready(trees, thread);
	return err;
}

/* Judges a tree without an exit, which is known to have lasted until @until. */
static bool is_slow(const struct trees *trees, const struct tree *tree, uint64_t until)
{
	uint64_t threshold = tree->implied ? trees->threshold : tree->threshold;

	if (tree->wanted || (tree->implied && trees_all_wanted(trees)))
		return true;
	return threshold && until > tree->began && until - tree->began > threshold;
}

/* Ends a tree that will get no verdict. */
static int cut_tree(struct trees *trees, struct tree_thread *thread, struct tree *tree,
		    uint64_t until, uint64_t time)
{
	bool keep = is_slow(trees, tree, until);

	trees->reader->info.undecided_trees += !keep;
	return end_tree(trees, thread, tree, keep, time);
}

static int begin_tree(struct trees *trees, const struct tracectl_record *record, unsigned int cpu)
{
	const struct tracectl_record_tree *news = (const void *)(record + 1);
	struct tree new = { news->began, news->threshold, news->state == TRACECTL_TREE_WANTED, false };
	struct tree_thread *thread;
	int err = 0;

	trees->seen_wanted |= new.wanted;
	trees->seen_pending |= !new.wanted;
	trees->threshold = MAX(trees->threshold, new.threshold);
	if (trees_all_wanted(trees) && !table_find(&trees->threads, record_thread_key(record, cpu)))
		return 0;
	thread = get_thread(trees, record, cpu);
	if (!thread)
		return lib_no_memory();

	for (unsigned int i = thread->nr_trees; !err && i--;) {
		struct tree *tree = &thread->trees[i];

		if (tree->began == new.began || (tree->implied && tree->began > new.began)) {
			*tree = new;
			make_ready(trees, thread);
			return 0;
		}
		/* Such a tree has probably ended, and must not hold up all that follow. */
		if (tree->implied || tree->began < trees->loss_time ||
		    (!i && thread->nr_trees == MAX_TREES))
			err = cut_tree(trees, thread, tree, tree->implied ? thread->last : 0,
				       new.began - 1);
	}
	if (err)
		return err;
	if (thread->pending_from == NEVER)
		thread->root_entry = 0;
	add_tree(thread, new);
	return 0;
}

static struct tree *find_tree(struct tree_thread *thread, uint64_t began)
{
	struct tree *implied = NULL;

	for (struct tree *tree = thread->trees; tree < thread->trees + thread->nr_trees; tree++) {
		if (tree->implied)
			implied = tree;
		else if (tree->began == began)
			return tree;
	}
	return implied;
}

static int take_verdict(struct trees *trees, struct tree_thread *thread,
			const struct tracectl_record *record)
{
	const struct tracectl_record_tree *news = (const void *)(record + 1);
	struct tree *tree = find_tree(thread, news->began);
	bool keep = news->state == TRACECTL_TREE_KEPT;

	if (!tree)
		return keep && thread->pending_from != NEVER ?
		       keep_period(thread, news->began, MAX(record->time, thread->last)) : 0;
	tree->began = MIN(tree->began, news->began);
	if (news->state != TRACECTL_TREE_LEFT)
		return end_tree(trees, thread, tree, keep, record->time);
	if (news->flags & TRACECTL_TREE_F_RUNNING)
		return cut_tree(trees, thread, tree, record->time, record->time);
	return end_tree(trees, thread, tree, is_slow(trees, tree, thread->last), record->time);
}

int trees_note(struct trees *trees, const struct tracectl_record *record, unsigned int cpu)
{
	const struct tracectl_record_tree *news = (const void *)(record + 1);
	struct tree_thread *thread;

	trees->first_time = trees->first_time ?: record->time;
	if (news->state <= TRACECTL_TREE_WANTED)
		return begin_tree(trees, record, cpu);
	trees->seen_pending |= news->state == TRACECTL_TREE_DROPPED;
	thread = table_find(&trees->threads, record_thread_key(record, cpu));
	if (!thread)
		return 0;
	if (news->state <= TRACECTL_TREE_LEFT)
		return take_verdict(trees, thread, record);

	if (thread->pending_from == NEVER)
		return 0;
	if (news->state == TRACECTL_TREE_INNER_KEPT)
		return keep_period(thread, news->began, MAX(record->time, thread->last));
	if (news->state == TRACECTL_TREE_INNER_WANTED && !thread->inner.began)
		thread->inner.began = news->began;
	return 0;
}

static int cut_trees_of(struct trees *trees, struct tree_thread *thread, uint64_t time)
{
	int err = 0;

	while (!err && thread->nr_trees)
		err = cut_tree(trees, thread, thread->trees, MAX(time, thread->last), time);
	return err;
}

static uint64_t first_held_time(const struct tree_thread *thread)
{
	if (!thread->head || thread->segment_at == thread->head->used)
		return NEVER;
	return held_record((const void *)thread->head->data + thread->segment_at)->time;
}

static int compare_threads(const void *a, const void *b)
{
	uint64_t first = first_held_time(*(struct tree_thread *const *)a);
	uint64_t second = first_held_time(*(struct tree_thread *const *)b);

	return (first > second) - (first < second);
}

/* Trees that are decided together are given oldest first. */
static int sort_ready(struct trees *trees)
{
	struct tree_thread **all, *thread;
	size_t count = 0;

	if (!trees->ready || !trees->ready->next_ready)
		return 0;
	all = calloc(trees->threads.count, sizeof(*all));
	if (!all)
		return lib_no_memory();
	for (thread = trees->ready; thread; thread = thread->next_ready)
		all[count++] = thread;
	qsort(all, count, sizeof(*all), compare_threads);
	for (trees->ready = NULL; count--; trees->ready = all[count])
		all[count]->next_ready = trees->ready;
	free(all);
	return 0;
}

int trees_end_task(struct trees *trees, uint32_t pid, uint32_t tid, uint64_t time)
{
	struct tree_thread *thread;
	int err = 0;

	for (size_t at = 0; !err && trees->threads.count && (thread = table_next(&trees->threads, &at));)
		if (thread->pid == pid && (!tid || thread->tid == tid))
			err = cut_trees_of(trees, thread, time);
	return err ?: sort_ready(trees);
}

int trees_end(struct trees *trees, uint64_t time)
{
	struct tree_thread *thread;
	int err = 0;

	for (size_t at = 0; !err && (thread = table_next(&trees->threads, &at));)
		err = cut_trees_of(trees, thread, time);
	return err ?: sort_ready(trees);
}

int trees_keep_all(struct trees *trees)
{
	struct tree_thread *thread;

	for (size_t at = 0; (thread = table_next(&trees->threads, &at));) {
		for (unsigned int i = 0; i < thread->nr_trees; i++)
			thread->trees[i].wanted = true;
		make_ready(trees, thread);
	}
	return sort_ready(trees);
}

/* Returns the first segment that has a record left, and frees what comes before it. */
static struct held *first_segment(struct trees *trees, struct tree_thread *thread)
{
	while (thread->head) {
		struct held *segment = (struct held *)(thread->head->data + thread->segment_at);

		if (thread->segment_at == thread->head->used) {
			remove_first_block(trees, thread);
		} else if (thread->record_at == segment->number) {
			names_put(trees->pool, segment->names);
			thread->segment_at += sizeof(*segment) + segment->number;
			thread->record_at = 0;
		} else {
			return segment;
		}
	}
	return NULL;
}

/* Returns 1 if the thread has a wanted loss from @time or before, and makes it the event. */
static int give_loss(struct trees *trees, struct tree_thread *thread, uint64_t time)
{
	if (!is_full(thread) || time < thread->lost.header.time ||
	    (!thread->lost_is_wanted && thread->wanted_from == NEVER))
		return 0;
	thread->given_loss = thread->lost;
	thread->lost.lost.count = 0;
	return held_give(trees->reader, &thread->lost_at, &thread->given_loss.header);
}

/* This is called when all that the verdicts allow has been released. */
static void settle_thread(struct trees *trees, struct tree_thread *thread)
{
	size_t old = 0;

	trees->ready = thread->next_ready;
	thread->is_ready = false;
	if (!thread->nr_trees) {
		table_remove(&trees->threads, thread->key);
		free_thread(trees->spare_thread);
		trees->spare_thread = thread;
		return;
	}
	while (old < thread->nr_kept && thread->kept[old].to < thread->pending_from)
		old++;
	thread->nr_kept -= old;
	if (old)
		memmove(thread->kept, thread->kept + old, thread->nr_kept * sizeof(*thread->kept));
	if (thread->last < thread->pending_from) {
		thread->root_entry = 0;
		thread->lost.lost.count = 0;
	}
	if (!is_full(thread)) {
		thread->lost_is_wanted = false;
		thread->unheld_calls = 0;
	}
	if (thread->pending_from == NEVER)
		memset(&thread->inner, 0, sizeof(thread->inner));
}

int trees_release(struct trees *trees)
{
	struct tree_thread *thread = trees->ready;
	bool drop_all = !thread->nr_kept && !thread->nr_trees;
	struct held *segment;
	int ret;

	while ((segment = first_segment(trees, thread))) {
		const struct tracectl_record *record = (void *)(segment + 1) + thread->record_at;
		bool kept;

		if (record->time >= thread->pending_from)
			break;
		ret = give_loss(trees, thread, record->time);
		if (ret)
			return ret;
		if (drop_all && segment->flags == SEGMENT_IN_TREE) {
			thread->record_at = segment->number;
			continue;
		}

		thread->record_at += record->size;
		kept = !segment->flags ||
		       is_kept(thread, record->type == TRACECTL_RECORD_SPAN ? record_began(record) :
									      record->time);
		if (kept == !(segment->flags & SEGMENT_OPENER)) {
			ret = held_give(trees->reader, segment, record);
			return ret > 0 && !kept ? TREE_DROPPED_OPENER : ret;
		}
	}
	ret = give_loss(trees, thread, thread->pending_from);
	if (!ret)
		settle_thread(trees, thread);
	return ret;
}

void trees_free(struct trees *trees)
{
	table_free(&trees->threads, free_thread);
	free_thread(trees->spare_thread);
	free_blocks(trees->spare_blocks);
}
