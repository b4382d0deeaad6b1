// SPDX-License-Identifier: GPL-2.0-only
/*
 * The buffer and the file that every format writes through, and the calls into a
 * format. The first error is kept, and nothing is written after it.
 *
 * A traced command prints to the same file. So writes end where lines end, and its
 * text comes between two lines instead of within one.
 */
#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "output/format.h"

#define HOLD_CHECK_MS 100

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
	out->buffer = malloc(OUTPUT_BATCH + OUTPUT_ROOM);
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
}

/* A pipe keeps a write in one piece only up to PIPE_BUF bytes. */
static size_t next_write_size(const struct output *out, const char *text, size_t size)
{
	const char *end;

	if (!out->is_pipe || size <= PIPE_BUF)
		return size;
	end = memrchr(text, '\n', PIPE_BUF) ?: memchr(text, '\n', size);
	return end ? (size_t)(end + 1 - text) : size;
}

/* Writes the buffer up to @end, and moves the rest to its start. */
static void write_until(struct output *out, const char *end)
{
	size_t size, rest = out->position - end;

	for (const char *text = out->buffer; text < end && !out->error; text += size) {
		size = next_write_size(out, text, end - text);
		out->error = newfile_write(&out->file, text, size);
	}
	memmove(out->buffer, end, rest);
	out->position = out->buffer + rest;
}

void output_write(struct output *out)
{
	write_until(out, out->position);
}

/* Writes a full buffer, but keeps back an unfinished line unless that would leave it full. */
void output_make_room(struct output *out)
{
	const char *end = memrchr(out->position - OUTPUT_BATCH, '\n', OUTPUT_BATCH);

	write_until(out, end ? end + 1 : out->position);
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

int output_event(struct output *out, const struct tctl_event *event)
{
	if (!out->error)
		out->format->event(out, event);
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
	free(out->buffer);
	free(out);
}
