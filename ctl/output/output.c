// SPDX-License-Identifier: GPL-2.0-only
/*
 * The buffer and the file that every format writes through, and the calls into a
 * format. The first error is kept, and nothing is written after it.
 *
 * A traced command prints to the same file. So writes end where lines end, and its
 * text comes between two lines instead of within one.
 */
#include <stdarg.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "output/format.h"

#define HOLD_CHECK_MS	100
#define MAX_LINE	(512U << 10)

bool output_has_colour(int fd)
{
	const char *refusal = getenv("NO_COLOR"), *terminal = getenv("TERM");

	return !(refusal && *refusal) && !(terminal && !strcmp(terminal, "dumb")) && isatty(fd);
}

int output_open(struct output **result, const struct output_format *format, int fd,
		const char *path)
{
	struct output *out = calloc(1, format->size);
	struct stat st;
	int err = 0;

	if (!out)
		return -ENOMEM;
	out->format = format;
	out->file.fd = fd;
	out->buffer = malloc(MAX_LINE + OUTPUT_ROOM);
	out->position = out->buffer;
	if (!out->buffer)
		err = -ENOMEM;
	else if (format->open)
		err = format->open(out, path);
	else if (path)
		err = newfile_open(&out->file, path);
	if (err) {
		output_discard(out);
		return err;
	}

	out->colour = output_has_colour(out->file.fd);
	out->is_pipe = !fstat(out->file.fd, &st) && S_ISFIFO(st.st_mode);
	if (format->begin)
		format->begin(out);
	*result = out;
	return 0;
}

void output_set_options(struct output *out, const struct output_options *options)
{
	out->options = *options;
	out->options.hides_idle &= out->format->for_people;
	out->options.folds &= out->format->can_fold;
	out->file.interrupted = options->interrupted;
	out->file.context = options->context;
}

/* Writes the buffer up to @end, and moves the rest to its start. */
static void write_until(struct output *out, const char *end)
{
	size_t size = end - out->buffer, rest = out->position - end;

	if (size && !out->error)
		out->error = out->is_pipe ? pipe_write_lines(&out->file, &out->pipe, out->buffer, size) :
					    newfile_write(&out->file, out->buffer, size);
	memmove(out->buffer, end, rest);
	out->position = out->buffer + rest;
}

void output_write(struct output *out)
{
	write_until(out, out->position);
}

/* Writes a full buffer, but keeps back an unfinished line unless that is too long to hold. */
void output_make_room(struct output *out)
{
	size_t used = out->position - out->buffer;
	const char *end = memrchr(out->buffer, '\n', used);

	if (end && out->position - end <= MAX_LINE)
		write_until(out, end + 1);
	else if (used >= MAX_LINE)
		output_write(out);
}

void output_printf(struct output *out, const char *format, ...)
{
	va_list args;
	int length;

	va_start(args, format);
	length = vsnprintf(out->position, OUTPUT_ROOM, format, args);
	va_end(args);
	if (length < 0 || length >= (int)OUTPUT_ROOM)
		output_fail(out, -EOVERFLOW);
	else
		output_advance(out, out->position + length);
}

/* Notes which processes have had a hit, and returns whether @event is the life of another. */
static bool is_idle_notice(struct output *out, const struct tctl_event *event)
{
	switch (event->type) {
	case TCTL_EVENT_ENTRY ... TCTL_EVENT_MARKER:
	case TCTL_EVENT_SPAN:
	case TCTL_EVENT_OPEN:
		if (!table_find(&out->active, event->pid) && !table_put(&out->active, event->pid, out))
			output_fail(out, -ENOMEM);
		return false;
	case TCTL_EVENT_FORK:
	case TCTL_EVENT_EXEC:
		return !table_find(&out->active, event->pid);
	case TCTL_EVENT_TASK_EXIT:
		return !table_remove(&out->active, event->pid);
	default:
		return false;
	}
}

int output_event(struct output *out, const struct tctl_event *event)
{
	if (out->options.hides_idle && is_idle_notice(out, event))
		return 0;
	if (!out->error)
		out->format->event(out, event);
	return out->error;
}

int output_restart(struct output *out)
{
	if (out->format->restart && !out->error)
		out->format->restart(out);
	return out->error;
}

static int publish(struct output *out)
{
	output_write(out);
	if (!out->error)
		out->error = newfile_publish(&out->file);
	return out->error;
}

int output_flush(struct output *out)
{
	if (out->format->flush)
		out->format->flush(out);
	return publish(out);
}

int output_timeout(const struct output *out)
{
	return out->holding ? HOLD_CHECK_MS : -1;
}

int output_close(struct output *out)
{
	int err;

	if (out->format->end && !out->error)
		out->format->end(out);
	err = publish(out) ?: newfile_close(&out->file);
	output_discard(out);
	return err;
}

void output_discard(struct output *out)
{
	if (out->format->release)
		out->format->release(out);
	newfile_close(&out->file);
	table_free(&out->active, NULL);
	free(out->buffer);
	free(out);
}
