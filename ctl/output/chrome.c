// SPDX-License-Identifier: GPL-2.0-only
/*
 * The chrome format: the Trace Event Format, for Perfetto and speedscope.
 *
 * A call is a "B" and an "E" event, and the two are always balanced. One "X" event
 * would be shorter, but speedscope takes its "args" for part of the name, and then
 * could not add up calls with different results.
 */
#include <stdlib.h>

#include "output/calls.h"
#include "output/describe.h"
#include "output/json.h"

/* The track of a side stack has its number plus this, which is above every TID. */
#define SIDE_TRACKS 10000000

struct chrome {
	struct calls calls;
	struct table named;	/* the processes that have been given a name */
	uint64_t nr_spans;
	bool begun;
};

struct chrome_thread {
	struct thread thread;
	uint64_t drawn;		/* the time of its latest "B" or "E" */
};

/* Viewers guess the order of events at one instant, so each gets a nanosecond of its own. */
static uint64_t next_time(struct thread *thread, uint64_t time)
{
	uint64_t *drawn = &((struct chrome_thread *)thread)->drawn;

	*drawn = time > *drawn ? time : *drawn + 1;
	return *drawn;
}

static char *begin_record(struct chrome *chrome, const char *phase, const struct thread *thread)
{
	char *p = put_string(chrome->calls.out.position, chrome->begun ? ",\n" : "\n");

	chrome->begun = true;
	p = put_json(put_literal(p, "{\"ph\":"), phase);
	p = put_signed(put_key(p, "pid"), thread ? thread->pid : 0);
	if (thread && thread->number)
		return put_unsigned(put_key(p, "tid"), SIDE_TRACKS + (uint64_t)thread->number);
	return put_signed(put_key(p, "tid"), thread ? thread->tid : 0);
}

static void end_record(struct chrome *chrome, char *p)
{
	output_advance(&chrome->calls.out, put_literal(p, "}"));
}

static char *put_microseconds(char *p, uint64_t ns)
{
	return put_digits(put_literal(put_unsigned(p, ns / 1000), "."), ns % 1000, 3);
}

static void put_task_name(struct chrome *chrome, const struct thread *thread, const char *what)
{
	char *p = put_json(put_key(begin_record(chrome, "M", thread), "name"), what);

	p = put_json(put_literal(put_key(p, "args"), "{\"name\":"), thread->comm);
	if (thread->number)
		p = put_literal(put_unsigned(put_literal(p - 1, ", stack "), thread->number), "\"");
	end_record(chrome, put_literal(p, "}"));
}

/* Until its main thread has an event, a process has the name of another of its threads. */
static void chrome_name(struct calls *calls, struct thread *thread)
{
	struct chrome *chrome = (struct chrome *)calls;

	if (!thread->number &&
	    (thread->tid == thread->pid || !table_find(&chrome->named, thread->pid)))
		put_task_name(chrome, thread, "process_name");
	output_need(&calls->out, table_get(&chrome->named, thread->pid, 1));
	put_task_name(chrome, thread, "thread_name");
}

static char *put_stack(struct output *out, char *p, const struct call *call)
{
	if (!call->nr_frames)
		return p;
	p = put_literal(put_key(p, "stack"), "[");
	for (unsigned int i = 0; i < call->nr_frames; i++) {
		char *scratch, *end;

		p = output_advance(out, put_string(p, i ? "," : ""));
		scratch = p + OUTPUT_ROOM / 2;
		end = put_frame(scratch, call->frames[i]);
		p = put_json_data(p, scratch, end - scratch);
	}
	return put_literal(p, "]");
}

/* Opens the "args" object, and leaves it open after its first member. */
static char *put_file(char *p, const struct call *call)
{
	return put_json(put_literal(put_key(p, "args"), "{\"file\":"),
			base_name(call->probe->file));
}

static char *begin_call_record(struct chrome *chrome, const char *phase,
			       const struct thread *thread, const struct call *call, uint64_t time)
{
	char *p = put_microseconds(put_key(begin_record(chrome, phase, thread), "ts"), time);

	p = put_json(put_key(p, "name"), call->probe->name);
	return put_json(put_key(p, "cat"), probe_kinds[call->probe->kind].name);
}

/* With no arguments there is no "args", which speedscope would add to the name. */
static void put_start(struct chrome *chrome, const struct thread *thread, const struct call *call,
		      const struct tctl_event *event, uint64_t time)
{
	char *p = begin_call_record(chrome, call->fate == CALL_INSTANT ? "i" : "B", thread, call, time);

	if (call->fate == CALL_INSTANT) {
		p = put_file(put_json(put_key(p, "s"), "t"), call);
		p = put_json_args(p, event, true);
		p = put_literal(put_stack(&chrome->calls.out, p, call), "}");
	} else if (event && event_arg(event, 0)) {
		p = put_key(p, "args");
		p = close_json_object(p, put_json_args(p, event, true));
	}
	end_record(chrome, p);
}

static void chrome_enter(struct calls *calls, struct thread *thread, struct call *call,
			 const struct tctl_event *event)
{
	put_start((struct chrome *)calls, thread, call, event, next_time(thread, call->start));
}

/* Returns whether @event stands for all of @call. */
static bool is_whole(const struct call *call, const struct tctl_event *event)
{
	return !call->entered && (call->fate == CALL_RUNNING || event->flags & TCTL_EVENT_NO_ENTRY);
}

/*
 * Slices must nest. A call whose stack is unknown, or whose entry was lost, may have begun
 * within a slice that has ended; then only its last stretch is drawn.
 */
static uint64_t drawn_start(struct thread *thread, const struct call *call,
			    const struct tctl_event *event)
{
	uint64_t caller = thread->depth ? thread->open[thread->depth - 1].start : 0;
	bool encloses = is_whole(call, event) ? call->start >= caller :
			call->start < thread->first && !thread->depth && !call->apart;

	return encloses && call->start < thread->last ? call->start : next_time(thread, call->start);
}

static void chrome_leave(struct calls *calls, struct thread *thread, struct call *call,
			 const struct tctl_event *event)
{
	struct chrome *chrome = (struct chrome *)calls;
	bool whole = is_whole(call, event);
	char *p;

	if (call->fate == CALL_INSTANT) {
		put_start(chrome, thread, call, event, call->start);
		return;
	}
	if (!call->entered)
		put_start(chrome, thread, call, whole ? event : NULL, drawn_start(thread, call, event));

	p = begin_call_record(chrome, "E", thread, call, next_time(thread, call->end));
	p = put_file(p, call);
	if (call->fate != CALL_RETURNED)
		p = put_literal(put_key(p, "unfinished"), "true");
	if (event)
		p = put_json_result(whole ? p : put_json_args(p, event, true), event, true);
	end_record(chrome, put_literal(put_stack(&calls->out, p, call), "}"));
}

static char *begin_span_record(struct chrome *chrome, const char *phase,
			       const struct thread *thread, const struct call *span, uint64_t time)
{
	char *p = put_microseconds(put_key(begin_record(chrome, phase, thread), "ts"), time);

	p = put_json(put_key(put_json(put_key(p, "name"), span->probe->name), "cat"), "span");
	return put_unsigned(put_key(p, "id"), chrome->nr_spans);
}

/* Spans may overlap each other and the calls, so they are asynchronous events. */
static void chrome_span(struct calls *calls, struct thread *thread, const struct tctl_event *event)
{
	struct chrome *chrome = (struct chrome *)calls;
	struct call span = { .probe = event->probe };
	char *p;

	chrome->nr_spans++;
	p = put_key(begin_span_record(chrome, "b", thread, &span, start_of(event)), "args");
	end_record(chrome, close_json_object(p, put_json_args(p, event, true)));

	call_keep_frames(calls, &span, event);
	p = put_file(begin_span_record(chrome, "e", thread, &span, event->time), &span);
	if (event->type == TCTL_EVENT_OPEN)
		p = put_literal(put_key(p, "unfinished"), "true");
	p = put_stack(&calls->out, put_json_result(p, event, true), &span);
	end_record(chrome, put_literal(p, "}"));
	free(span.frames);
}

static void chrome_notice(struct calls *calls, struct thread *thread,
			  const struct tctl_event *event)
{
	struct chrome *chrome = (struct chrome *)calls;
	char *p = begin_record(chrome, "i", thread), *args;

	p = put_microseconds(put_key(p, "ts"), event->time);
	p = put_json(put_key(p, "s"), thread ? "t" : "g");
	p = put_json(put_key(p, "name"), event_type_name(event));
	p = put_json(put_key(p, "cat"), "tracectl");
	args = put_key(p, "args");
	p = put_json_notice(args, event);
	if (event_probe(event))
		p = put_json(put_key(p, "probe"), event_probe(event)->spec);
	if (event->type == TCTL_EVENT_GAP && event->pid)
		p = put_signed(put_key(p, "pid"), event->pid);
	end_record(chrome, close_json_object(args, p));

	if (event->type == TCTL_EVENT_TASK_EXIT)
		free(table_remove(&chrome->named, event->pid));
}

static void chrome_begin(struct output *out)
{
	static const struct calls_ops ops = {
		.thread_size = sizeof(struct chrome_thread),
		.name = chrome_name,
		.enter = chrome_enter,
		.leave = chrome_leave,
		.span = chrome_span,
		.notice = chrome_notice,
	};

	calls_begin(out, &ops);
	output_printf(out, "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[");
}

static void chrome_end(struct output *out)
{
	const struct calls *calls = (struct calls *)out;
	char causes[GAP_CAUSES_SIZE];

	calls_end(out);
	output_printf(out, "\n],\"otherData\":{\"lost\":%lu", calls->lost);
	if (calls->gaps)
		output_printf(out, ",\"gaps\":[%s]", format_gap_causes(causes, calls->gaps, true));
	output_printf(out, "}}\n");
}

static void chrome_release(struct output *out)
{
	calls_release(out);
	table_free(&((struct chrome *)out)->named, free);
}

const struct output_format chrome_format = {
	.name = "chrome",
	.size = sizeof(struct chrome),
	.begin = chrome_begin,
	.event = calls_event,
	.restart = calls_end,
	.end = chrome_end,
	.release = chrome_release,
};
