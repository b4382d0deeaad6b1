/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What a format implements, and what it may use. Its state has a struct output as
 * its first member, and it writes like this:
 *
 *	char *p = out->position;
 *
 *	p = put_this(p, ...);
 *	output_advance(out, p);
 *
 * Between two calls of output_advance() there is room for the whole of one
 * event but its stack, or for one frame, however much escaping they need.
 */
#ifndef OUTPUT_FORMAT_H
#define OUTPUT_FORMAT_H

#include <errno.h>
#include <tracectl.h>

#include "output/copy.h"
#include "output/output.h"
#include "output/pipe.h"
#include "output/put.h"
#include "util/kinds.h"
#include "util/table.h"

#define OUTPUT_BATCH	(64U << 10)
#define OUTPUT_ROOM	(1U << 20)

#define BOLD	"\033[1m"
#define DIM	"\033[2m"
#define RED	"\033[31m"
#define GREEN	"\033[32m"
#define YELLOW	"\033[33m"
#define CYAN	"\033[36m"
#define PLAIN	"\033[0m"

/* The parts of a duration, under --sched. */
struct split {
	uint64_t on_cpu;
	uint64_t asleep;
	uint64_t runnable;
};

/* The result means something only if @exit has TCTL_EVENT_HAS_SCHED. */
static inline struct split split_of(const struct tctl_event *exit)
{
	return (struct split){ exit->exit.on_cpu, exit->exit.asleep, exit->exit.runnable };
}

struct output {
	char *position;
	char *buffer;
	const struct output_format *format;
	int error;		/* the first; nothing is written after it */
	bool colour;
	bool is_pipe;
	bool holding;		/* the format holds lines that a flush may release */
	struct output_options options;
	struct newfile file;
	struct pipe_state pipe;
	struct table active;	/* the processes that have had a hit, if the others are hidden */
};

/* All but @event are optional. */
struct output_format {
	const char *name;
	size_t size;		/* of the structure that embeds the output */
	bool live;
	bool for_people;	/* it may leave out what would only be noise */
	bool can_fold;
	/* If this is set, it is called instead of opening out->file. */
	int (*open)(struct output *out, const char *path);
	void (*begin)(struct output *out);
	void (*event)(struct output *out, const struct tctl_event *event);
	void (*flush)(struct output *out);
	void (*restart)(struct output *out);
	void (*end)(struct output *out);
	void (*release)(struct output *out);
};

extern const struct output_format text_format, tree_format, json_format, summary_format,
	chrome_format, folded_format, flamegraph_format, ctf_format;

void output_write(struct output *out);
void output_make_room(struct output *out);

/* Accepts the text up to @p, perhaps writes the buffer out, and returns where to go on. */
static inline char *output_advance(struct output *out, char *p)
{
	out->position = p;
	if (p - out->buffer >= OUTPUT_BATCH)
		output_make_room(out);
	return out->position;
}

/* This is for the format's own text and for numbers; it escapes nothing. */
void output_printf(struct output *out, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

static inline void output_fail(struct output *out, int err)
{
	if (!out->error)
		out->error = err;
}

/* Passes @memory through, and fails the output if it is NULL. */
static inline void *output_need(struct output *out, void *memory)
{
	if (!memory)
		output_fail(out, -ENOMEM);
	return memory;
}

static inline char *put_colour(const struct output *out, char *p, const char *colour)
{
	return out->colour ? put_string(p, colour) : p;
}

#endif /* OUTPUT_FORMAT_H */
