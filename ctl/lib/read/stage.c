// SPDX-License-Identifier: GPL-2.0-only
/*
 * Passes each event of a source through the spans, the trees and the calls, in that order.
 *
 * Spans come first because they pair hits of different threads, and so need them in the order
 * of time. A hit that begins a span also goes into its thread's tree, where it stands for the
 * span: if the tree is dropped, so is the span. A hit that ends one does so in any tree. Calls
 * come last, so that those of dropped trees cost nothing.
 *
 * A reader has only one event, which all of these work on in turn. Held events are given before
 * the source is read again, so the source's record stays where it is meanwhile.
 *
 * tctl_writer_add_run() takes records from the rings behind the stage's back, if reader->merge
 * is set. So that is set only while no record could be held. The calls get to see such a run at
 * the next step, when it is still in its ring.
 */
#include <stdlib.h>
#include <sys/param.h>

#include "lib/base/error.h"
#include "lib/read/calls.h"
#include "lib/read/groups.h"
#include "lib/read/merge.h"
#include "lib/read/spans.h"
#include "lib/read/stage.h"
#include "lib/read/trees.h"

/* A step returns this if it has nothing for the caller, and else as tctl_reader_next() does. */
#define GO_ON	4

/* These are the steps at the end of a round, in their order. */
enum ending {
	READING,
	DECIDING,
	COLLECTING,
	LISTING,
};

struct stage {
	struct trees trees;
	struct tctl_reader *reader;
	reader_next_fn *source;
	struct merge *merge;	/* NULL for a file, whose trees and spans are already made */
	bool open_only;
	bool follows_kernel;	/* the calls of kernel functions are to be listed */
	bool has_trees, has_spans, has_calls;
	bool finishing, has_listed;
	bool triggered;		/* this round ends with a trigger */
	enum ending ending;
	uint64_t latest;	/* the time of the latest record */
	uint64_t round_time;

	/* This is the source's record, if it has to wait until held events have been given. */
	const struct tracectl_record *waiting;
	unsigned int waiting_cpu;
	bool waiting_is_trigger;
	/* The writer may have taken the records that follow this one. */
	const struct tracectl_record *before_run;
	struct span *ended_span;	/* the reader's event may use its names */

	struct name_pool pool;
	struct spans spans;
	struct calls calls;
	struct open_list open;
	struct lost_record lost;
	union record_room room;
};

static void note_loss(struct stage *stage, const struct tctl_event *event, uint64_t time)
{
	const struct tctl_probe *probe = event->type == TCTL_EVENT_LOST ? event->lost.probe :
									  event->probe;
	unsigned int cause = event->type == TCTL_EVENT_LOST ? event->lost.cause : TCTL_LOST_FULL;
	bool of_spans = probe && probe_of(probe)->span.flags;

	if (cause == TCTL_LOST_NOTICE || cause == TCTL_LOST_OVERWRITTEN || cause == TCTL_LOST_FROZEN)
		stage->trees.loss_time = MAX(stage->trees.loss_time, time);
	if (cause == TCTL_LOST_NOTICE || cause == TCTL_LOST_SPAN)
		return;
	/* A probe that was switched off ends nothing from then on. */
	if (event->type == TCTL_EVENT_THROTTLE && of_spans)
		time = UINT64_MAX;
	/* A gap that names a probe concerns the others of its file too. */
	if (event->type == TCTL_EVENT_GAP)
		probe = NULL;
	if (!probe || (of_spans && probe_of(probe)->span.flags & TRACECTL_SPAN_ENDS))
		stage->spans.loss_time = MAX(stage->spans.loss_time, time);
	if (!probe || !of_spans)
		stage->calls.loss_time = MAX(stage->calls.loss_time, time);
}

/* This is the last step for an event, which no tree holds any longer. */
static int pass_calls(struct stage *stage)
{
	const struct tctl_event *event = &stage->reader->event.pub;

	switch (event->type) {
	case TCTL_EVENT_ENTRY:
	case TCTL_EVENT_EXIT:
		if (stage->has_calls)
			calls_take(&stage->calls, event_record(event), probe_of(event->probe),
				   event->cpu);
		break;
	case TCTL_EVENT_EXEC:
	case TCTL_EVENT_TASK_EXIT:
		calls_end_task(&stage->calls, event_record(event));
		break;
	case TCTL_EVENT_OPEN:
		return stage->open_only ? calls_take_open(&stage->calls) ?: GO_ON : 1;
	case TCTL_EVENT_LOST:
	case TCTL_EVENT_GAP:
	case TCTL_EVENT_THROTTLE:
		return 1;
	}
	return stage->open_only ? GO_ON : 1;
}

/* @merge is NULL unless the event is the source's. */
static int pass_trees(struct stage *stage, struct merge *merge)
{
	int fate = stage->has_trees ? trees_take(&stage->trees, merge) : TREE_PASSED;

	if (fate == TREE_PASSED)
		return pass_calls(stage);
	if (merge)
		stage->latest = MAX(stage->latest, merge_first(merge)->record->time);
	return fate < 0 ? fate : GO_ON;
}

static int give_span(struct stage *stage, const struct span *span, uint64_t time)
{
	const struct tracectl_record *first = held_record(&span->first);
	const struct probe *probe = probe_table_find(&stage->reader->probes, first->probe);
	uint64_t duration = MAX(time, first->time) - first->time;
	struct span_payload *payload;
	int ret;

	if (span_is_too_fast(probe, duration) || stage->open_only)
		return GO_ON;
	payload = held_derive(&stage->room, &span->first, TRACECTL_RECORD_SPAN, time);
	payload->duration = duration;
	ret = held_give(stage->reader, &span->first, &stage->room.header);
	if (ret <= 0)
		return ret ?: GO_ON;
	if (probe->span.flags & TRACECTL_SPAN_STAT)
		return groups_add_span(stage->reader) ?: GO_ON;
	return pass_trees(stage, NULL);
}

/* Under stat a root has no records, and the module lets only the wanted hits through. */
static int take_span_hit(struct stage *stage, uint32_t flags)
{
	uint64_t time = stage->reader->event.record->time;
	int fate = TREE_PASSED;

	if (flags & TRACECTL_SPAN_ENDS)
		stage->ended_span = spans_end(&stage->spans);
	if (flags & TRACECTL_SPAN_BEGINS) {
		if (stage->has_trees && !(flags & TRACECTL_SPAN_STAT))
			fate = trees_take(&stage->trees, NULL);
		if (fate < 0)
			return fate;
		spans_begin(&stage->spans, fate != TREE_NO_ROOM);
	}
	return stage->ended_span ? give_span(stage, stage->ended_span, time) : GO_ON;
}

static int take_hit(struct stage *stage)
{
	struct tctl_reader *reader = stage->reader;
	uint32_t span_flags = probe_of(reader->event.pub.probe)->span.flags;
	int ret;

	if (!stage->merge)
		return pass_calls(stage);
	if (span_flags)
		return take_span_hit(stage, span_flags);
	ret = pass_trees(stage, stage->merge);
	if (ret == 1 && !stage->has_spans && !stage->finishing && !stage->triggered &&
	    (!stage->has_trees || (trees_all_wanted(&stage->trees) && !stage->trees.threads.count))) {
		reader->merge = stage->merge;
		stage->before_run = stage->has_calls ? reader->event.record : NULL;
	}
	return ret;
}

/* Shows the calls the records that the writer has taken since the last step. */
static void follow_run(struct stage *stage)
{
	const struct ring *ring = merge_first(stage->merge);

	calls_take_run(&stage->calls, stage->before_run, ring->record, ring->cpu);
	stage->before_run = NULL;
	stage->latest = MAX(stage->latest, ring->record->time);
}

static int make_wait(struct stage *stage, bool is_trigger)
{
	stage->waiting = stage->reader->event.record;
	stage->waiting_cpu = stage->reader->event.pub.cpu;
	stage->waiting_is_trigger = is_trigger;
	return GO_ON;
}

static int take_notice(struct stage *stage)
{
	const struct tctl_event *event = &stage->reader->event.pub;
	const struct tracectl_record *record = event_record(event);

	switch (event->type) {
	case TCTL_EVENT_LOST:
	case TCTL_EVENT_GAP:
	case TCTL_EVENT_THROTTLE:
	case TCTL_EVENT_HANDOVER:	/* what is open may end in the other session */
		note_loss(stage, event, record->time);
		break;
	case TCTL_EVENT_EXEC:
		spans_detach(&stage->spans, record->pid, 0, record->time);
		break;
	case TCTL_EVENT_TASK_EXIT:
		return trees_end_task(&stage->trees, record->pid, record_only_thread(record),
				      record->time) ?: make_wait(stage, false);
	}
	return pass_trees(stage, NULL);
}

/* Returns 1 if some spans or calls have had no room, and makes a loss of them the event. */
static int give_loss(struct stage *stage)
{
	uint64_t count = stage->spans.lost + stage->calls.lost;

	if (!count)
		return 0;
	stage->spans.lost = 0;
	stage->calls.lost = 0;
	stage->lost = (struct lost_record){
		.header = {
			.size = sizeof(stage->lost), .type = TRACECTL_RECORD_LOST, .time = stage->latest,
		},
		.lost = { .count = count, .cause = TCTL_LOST_SPAN },
	};
	return event_decode(stage->reader, &stage->lost.header, 0);
}

static int take_waiting(struct stage *stage)
{
	const struct tracectl_record *record = stage->waiting;
	int ret;

	if (stage->waiting_is_trigger && give_loss(stage))
		return 1;
	stage->waiting = NULL;
	ret = event_decode(stage->reader, record, stage->waiting_cpu);
	if (ret <= 0)
		return ret ?: GO_ON;
	if (!stage->waiting_is_trigger)
		spans_detach(&stage->spans, record->pid, record_only_thread(record), record->time);
	return pass_calls(stage);
}

static int take_released(struct stage *stage)
{
	const struct tctl_event *event = &stage->reader->event.pub;
	int ret = trees_release(&stage->trees);

	if (ret == TREE_DROPPED_OPENER)
		spans_cancel(&stage->spans);
	if (ret != 1)
		return ret < 0 ? ret : GO_ON;
	if (event->type == TCTL_EVENT_LOST && event->lost.cause == TCTL_LOST_TREE)
		stage->calls.loss_time = MAX(stage->calls.loss_time, event_record(event)->time);
	return pass_calls(stage);
}

static bool is_last_round(const struct stage *stage)
{
	return stage->reader->state >= TCTL_READER_DESTROYED;
}

static int begin_ending(struct stage *stage)
{
	stage->ending = DECIDING;
	if (stage->triggered)
		return trees_keep_all(&stage->trees) ?: GO_ON;
	if (!is_last_round(stage))
		return GO_ON;
	return trees_end(&stage->trees, stage->calls.list_time ?: stage->round_time) ?: GO_ON;
}

static int collect_open(struct stage *stage)
{
	int err;

	if (!is_last_round(stage) || stage->has_listed || stage->triggered ||
	    !(stage->finishing || stage->open_only))
		return 0;
	stage->has_listed = true;
	stage->open.time = MAX(stage->calls.list_time ?: stage->round_time, stage->latest);
	err = stage->open_only || stage->calls.has_list ? calls_list(&stage->calls, &stage->open) : 0;
	if (!err && stage->open_only)
		err = spans_list(&stage->spans, &stage->open);
	open_list_sort(&stage->open);
	return err;
}

static int go_on_ending(struct stage *stage)
{
	int ret;

	if (stage->ending == DECIDING) {
		stage->ending = COLLECTING;
		return give_loss(stage) ?: GO_ON;
	}
	if (stage->ending == COLLECTING) {
		stage->ending = LISTING;
		return collect_open(stage) ?: GO_ON;
	}
	ret = open_list_next(&stage->open);
	if (!ret)
		stage->ending = READING;
	return ret;
}

static int take_from_source(struct stage *stage, int result)
{
	const struct event *event = &stage->reader->event;

	if (result <= 0)
		return result ?: begin_ending(stage);
	stage->latest = MAX(stage->latest, event->record->time);
	if (result == DECODED_TREE) {
		stage->has_trees = true;
		return trees_note(&stage->trees, event->record, event->pub.cpu) ?: GO_ON;
	}
	if (result == DECODED_TRIGGER)
		return trees_keep_all(&stage->trees) ?: make_wait(stage, true);
	return event->pub.type <= TCTL_EVENT_MARKER ? take_hit(stage) : take_notice(stage);
}

static int stage_next(struct tctl_reader *reader, const struct tctl_event **event)
{
	struct stage *stage = reader->stage;
	int ret;

	reader->merge = NULL;
	if (stage->before_run)
		follow_run(stage);
	do {
		reader->event.named_record = NULL;
		if (stage->ended_span) {
			spans_put(&stage->spans, stage->ended_span);
			stage->ended_span = NULL;
		}
		if (stage->trees.ready)
			ret = take_released(stage);
		else if (stage->waiting)
			ret = take_waiting(stage);
		else if (stage->ending)
			ret = go_on_ending(stage);
		else
			ret = take_from_source(stage, stage->source(reader, event));
	} while (ret == GO_ON);
	*event = &reader->event.pub;
	return ret;
}

void stage_switch_on(struct tctl_reader *reader)
{
	reader->next = stage_next;
	reader->merge = NULL;
}

int stage_take_over(struct tctl_reader *reader, int result)
{
	const struct tctl_event *event;

	stage_switch_on(reader);
	result = take_from_source(reader->stage, result);
	return result == GO_ON ? stage_next(reader, &event) : result;
}

void stage_note_probe(struct tctl_reader *reader, const struct probe *probe)
{
	struct stage *stage = reader->stage;

	if (probe->pub.flags & TCTL_RULE_STAT && !probe->span.flags)
		return;
	stage->has_trees |= !!(probe->pub.flags & (TCTL_RULE_ROOT | TCTL_RULE_UNDER));
	stage->has_spans |= !!probe->span.flags;
	stage->has_calls |= stage->follows_kernel && calls_must_follow(probe);
	if (stage->has_trees || stage->has_spans || stage->has_calls)
		stage_switch_on(reader);
}

void stage_begin_round(struct tctl_reader *reader, uint64_t time, bool triggered)
{
	reader->stage->round_time = time;
	reader->stage->triggered = triggered;
	if (triggered)
		stage_switch_on(reader);
}

int stage_finish(struct tctl_reader *reader, const struct tracectl_list_open *list,
		 bool (*is_enabled)(struct tctl_reader *reader, uint32_t id))
{
	struct stage *stage = reader->stage;

	if (stage->before_run)
		follow_run(stage);
	stage_switch_on(reader);
	stage->finishing = true;
	if (!list || stage->has_listed)
		return 0;
	stage->has_calls = true;
	stage->calls.lost += list->left_out;
	calls_check_probes(&stage->calls, is_enabled);
	return calls_take_list(&stage->calls, (const void *)(uintptr_t)list->buffer, list->size,
			       list->time);
}

static void drop_tree(struct trees *trees, uint32_t tid, uint64_t from, uint64_t to)
{
	calls_drop_tree(&trees->reader->stage->calls, tid, from, to);
}

int stage_new(struct tctl_reader *reader, reader_next_fn *source, uint32_t flags)
{
	struct stage *stage = calloc(1, sizeof(*stage));
	bool open_only = flags & TCTL_READER_OPEN;

	if (!stage)
		return lib_no_memory();
	reader->stage = stage;
	stage->reader = reader;
	stage->source = source;
	stage->merge = reader->merge;
	stage->open_only = open_only;
	stage->has_calls = open_only;
	stage->follows_kernel = flags & TCTL_READER_FINISHES;
	stage->trees = (struct trees){
		.reader = reader, .pool = &stage->pool, .dropped = drop_tree,
		.max_bytes = MAX_TREE_BYTES, .max_all_bytes = MAX_ALL_TREES_BYTES,
	};
	stage->spans = (struct spans){ .reader = reader, .pool = &stage->pool, .keep_detached = open_only };
	stage->calls = (struct calls){
		.reader = reader, .pool = &stage->pool, .keep_entries = open_only,
		.from_file = !reader->merge,
	};
	stage->open = (struct open_list){ .reader = reader, .room = &stage->room };
	if (open_only)
		stage_switch_on(reader);
	return 0;
}

int reader_list_open_only(struct tctl_reader *reader)
{
	return stage_new(reader, reader->next, TCTL_READER_OPEN);
}

void stage_free(struct stage *stage)
{
	if (!stage)
		return;
	open_list_free(&stage->open);
	calls_free(&stage->calls);
	spans_put(&stage->spans, stage->ended_span);
	spans_free(&stage->spans);
	trees_free(&stage->trees);
	name_pool_free(&stage->pool);
	free(stage);
}
