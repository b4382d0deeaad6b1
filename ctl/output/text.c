// SPDX-License-Identifier: GPL-2.0-only
/* The text format: one line for each event, and one for each frame of its stack. */
#include "output/describe.h"

#define NS_PER_SECOND	1000000000
#define HEADING		"#            TIME CPU COMM                PID/TID     EVENT"
#define FRAME_INDENT	"                                                         "

/* The columns that name a task are kept as last printed, because they seldom change on a CPU. */
struct task_columns {
	uint32_t cpu;
	pid_t pid, tid;
	char comm[16];
	size_t length;		/* 0 while unused */
	char text[160];
};

struct text {
	struct output out;
	bool headed;
	struct task_columns tasks[64];
};

static char *put_task(char *p, const struct tctl_event *event)
{
	char *start;

	*p++ = ' ';
	p = put_literal(align_right(p, put_unsigned(p, event->cpu), 3), " ");
	start = p;
	if (!event_has_task(event))
		return align_left(start, put_literal(p, "-"), 32);
	p = put_literal(align_left(p, put_name(p, event->comm), 15), " ");
	p = put_literal(align_right(p, put_signed(p, event->pid), 7), "/");
	return put_literal(align_left(p, put_signed(p, event->tid), 7), " ");
}

static char *put_cached_task(struct text *text, char *p, const struct tctl_event *event)
{
	struct task_columns *task = &text->tasks[event->cpu % 64];

	if (!event_has_task(event))
		return put_task(p, event);
	if (!task->length || task->cpu != event->cpu || task->pid != event->pid ||
	    task->tid != event->tid || memcmp(task->comm, event->comm, sizeof(task->comm))) {
		task->cpu = event->cpu;
		task->pid = event->pid;
		task->tid = event->tid;
		memcpy(task->comm, event->comm, sizeof(task->comm));
		task->length = put_task(task->text, event) - task->text;
	}
	return mempcpy(p, task->text, task->length);
}

static char *put_exit(const struct output *out, char *p, const struct tctl_event *event)
{
	p = put_function(out, put_literal(p, "<- "), event->probe);
	if (event->flags & TCTL_EVENT_NO_ENTRY)
		p = put_args(out, p, event);
	if (event->flags & TCTL_EVENT_TAIL)
		return put_literal(p, " <tail call>");

	p = put_literal(put_colour(out, put_result(out, p, event), DIM), " <");
	p += strlen(format_duration(p, event->exit.duration));
	if (event->flags & TCTL_EVENT_HAS_SCHED)
		p = put_sched(p, event);
	return put_colour(out, put_literal(p, ">"), PLAIN);
}

/* Writes a SPAN or an OPEN. */
static char *put_interval(const struct output *out, char *p, const struct tctl_event *event)
{
	p = put_string(p, event->type == TCTL_EVENT_SPAN ? "<> " : ".. ");
	p = put_function(out, p, event->probe);
	if (!(event->flags & TCTL_EVENT_NO_ARGS))
		p = put_result(out, put_args(out, p, event), event);
	p = put_literal(put_colour(out, p, DIM), " <");
	p += strlen(format_duration(p, event_length(event)));
	if (event->type == TCTL_EVENT_OPEN)
		p = put_open_state(put_literal(p, ", "), event);
	return put_colour(out, put_literal(p, ">"), PLAIN);
}

static void put_stack(struct output *out, const struct tctl_event *event)
{
	const struct tctl_frame *frame;

	for (unsigned int i = 0; (frame = event_frame(event, i)); i++) {
		char *p = put_frame(put_literal(out->position, FRAME_INDENT), frame);

		output_advance(out, put_literal(p, "\n"));
	}
}

static void text_event(struct output *out, const struct tctl_event *event)
{
	struct text *text = (struct text *)out;
	char *p = out->position;

	/* Only a terminal gets the heading, so every line in a pipe belongs to an event. */
	if (out->colour && !text->headed)
		p = put_literal(p, BOLD HEADING PLAIN "\n");
	text->headed = true;

	p = put_colour(out, p, DIM);
	p = put_literal(align_right(p, put_unsigned(p, event->time / NS_PER_SECOND), 7), ".");
	p = put_colour(out, put_digits(p, event->time % NS_PER_SECOND, 9), PLAIN);
	p = put_cached_task(text, p, event);

	if (event->type == TCTL_EVENT_ENTRY)
		p = put_args(out, put_function(out, put_literal(p, "-> "), event->probe), event);
	else if (event->type == TCTL_EVENT_EXIT)
		p = put_exit(out, p, event);
	else if (event->type == TCTL_EVENT_MARKER)
		p = put_args(out, put_function(out, put_literal(p, " * "), event->probe), event);
	else if (!event_is_notice(event))
		p = put_interval(out, p, event);
	else
		p = put_notice(out, put_literal(p, "-- "), event);
	output_advance(out, put_literal(p, "\n"));

	if (event->flags & TCTL_EVENT_HAS_STACK)
		put_stack(out, event);
}

const struct output_format text_format = {
	.name = "text",
	.size = sizeof(struct text),
	.live = true,
	.for_people = true,
	.event = text_event,
};
