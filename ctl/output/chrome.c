// SPDX-License-Identifier: GPL-2.0-only
/*
 * The Trace Event Format, for Perfetto and speedscope. A call is one complete
 * ("X") event, written at its end, so a lost exit cannot unbalance the rest.
 */
#include "output/calls.h"
#include "output/describe.h"
#include "output/json.h"

struct chrome {
	struct calls calls;
	struct map named;	/* processes */
	bool begun;
};

static char *begin_record(struct chrome *chrome, const char *phase, const struct thread *thread)
{
	char *p = put_string(chrome->calls.out.position, chrome->begun ? ",\n" : "\n");

	chrome->begun = true;
	p = put_json(put_literal(p, "{\"ph\":"), phase);
	p = put_signed(put_key(p, "pid"), thread ? thread->pid : 0);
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
	end_record(chrome, put_literal(p, "}"));
}

/* Until its main thread shows, a process goes by the name of another. */
static void chrome_name(struct calls *calls, struct thread *thread)
{
	struct chrome *chrome = (struct chrome *)calls;

	if (thread->tid == thread->pid || !map_find(&chrome->named, thread->pid))
		put_task_name(chrome, thread, "process_name");
	output_need(&calls->out, map_get(&chrome->named, thread->pid, sizeof(uint64_t)));
	put_task_name(chrome, thread, "thread_name");
}

static void chrome_enter(struct calls *calls, struct thread *thread, struct call *call,
			 const struct tctl_event *event)
{
	char *start = calls->out.position;

	(void)thread;
	if (tctl_event_arg(event, 0))
		call->note = calls_keep(calls, start, put_json_args(start, event));
}

static char *put_stack(struct output *out, char *p, const struct call *call)
{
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

static void chrome_leave(struct calls *calls, struct thread *thread, struct call *call,
			 const struct tctl_event *event)
{
	static const char *const categories[] = { "kernel", "user", "marker" };
	bool instant = call->fate == CALL_INSTANT || call->fate == CALL_FORGOTTEN;
	struct chrome *chrome = (struct chrome *)calls;
	char *p = begin_record(chrome, instant ? "i" : "X", thread);

	p = put_microseconds(put_key(p, "ts"), call->start);
	if (instant)
		p = put_json(put_key(p, "s"), "t");
	else
		p = put_microseconds(put_key(p, "dur"), call->end - call->start);
	p = put_json(put_key(p, "name"), call->probe->name);
	p = put_json(put_key(p, "cat"), categories[call->probe->kind]);

	p = put_json(put_literal(put_key(p, "args"), "{\"probe\":"), call->probe->spec);
	if (call->note)
		p = output_advance(&calls->out, put_string(p, call->note));
	if (event)
		p = put_json_result(put_json_args(p, event), event);
	else
		p = put_literal(put_key(p, "unfinished"), "true");
	if (call->nr_frames)
		p = put_stack(&calls->out, p, call);
	end_record(chrome, put_literal(p, "}"));
}

static void chrome_notice(struct calls *calls, struct thread *thread,
			  const struct tctl_event *event)
{
	struct chrome *chrome = (struct chrome *)calls;
	char *p = begin_record(chrome, "i", thread), *args;
	void *name;

	p = put_microseconds(put_key(p, "ts"), event->time);
	p = put_json(put_key(p, "s"), thread ? "t" : "g");
	p = put_json(put_key(p, "name"), event_type_name(event));
	p = put_json(put_key(p, "cat"), "tracectl");
	args = put_key(p, "args");
	p = put_json_notice(args, event);
	if (event->probe)
		p = put_json(put_key(p, "probe"), event->probe->spec);
	end_record(chrome, close_json_object(args, p));

	name = event->type == TCTL_EVENT_TASK_EXIT ? map_find(&chrome->named, event->pid) : NULL;
	if (name)
		map_remove(&chrome->named, name);
}

static void chrome_begin(struct output *out)
{
	static const struct calls_ops ops = {
		.thread_size = sizeof(struct thread),
		.name = chrome_name,
		.enter = chrome_enter,
		.leave = chrome_leave,
		.notice = chrome_notice,
	};

	calls_begin(out, &ops);
	output_printf(out, "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[");
}

static void chrome_end(struct output *out)
{
	calls_end(out);
	output_printf(out, "\n],\"otherData\":{\"lost\":%lu}}\n", ((struct calls *)out)->lost);
}

static void chrome_release(struct output *out)
{
	calls_release(out);
	map_free(&((struct chrome *)out)->named, NULL);
}

const struct output_format chrome_format = {
	.name = "chrome",
	.size = sizeof(struct chrome),
	.begin = chrome_begin,
	.event = calls_event,
	.end = chrome_end,
	.release = chrome_release,
};
