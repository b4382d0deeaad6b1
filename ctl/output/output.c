// SPDX-License-Identifier: GPL-2.0-only
/*
 * The buffer and the file that every format writes through, and the calls into a
 * format. The first error is kept, and nothing is written after it.
 */
#include <stdarg.h>
#include <stdlib.h>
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
	if (format->begin)
		format->begin(out);
	*result = out;
	return 0;
}

void output_set_options(struct output *out, const struct output_options *options)
{
	out->options = *options;
}

void output_write(struct output *out)
{
	if (!out->error)
		out->error = newfile_write(&out->file, out->buffer, out->position - out->buffer);
	out->position = out->buffer;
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
