/* SPDX-License-Identifier: GPL-2.0-only */
/* The parts of an event, worded for people. Each put_*() works as those of put.h do. */
#ifndef OUTPUT_DESCRIBE_H
#define OUTPUT_DESCRIBE_H

#include "output/format.h"

/* "entry", "task_exit" and so on. */
const char *event_type_name(const struct tctl_event *event);
/* Returns the name of a negative errno value, without its sign, or else NULL. */
const char *value_errno_name(const struct tctl_value *value);
const char *base_name(const char *path);

/* Returns the probe that @event is about, which a loss may name too, or NULL. */
static inline const struct tctl_probe *event_probe(const struct tctl_event *event)
{
	return event->type == TCTL_EVENT_LOST ? event->lost.probe : event->probe;
}

/* Returns whether @event is about one task. */
static inline bool event_has_task(const struct tctl_event *event)
{
	if (event->type == TCTL_EVENT_LOST)
		return event->lost.cause == TCTL_LOST_TREE;
	return event->type != TCTL_EVENT_GAP || event->pid;
}

/* Returns whether @event is a notice, which has no fields: a fork, a loss and so on. */
static inline bool event_is_notice(const struct tctl_event *event)
{
	return event->type > TCTL_EVENT_MARKER && event->type < TCTL_EVENT_SPAN;
}

/* Returns whether the OPEN @event is of a span, and not of a call. */
static inline bool open_is_span(const struct tctl_event *event)
{
	return event->probe->flags & TCTL_RULE_BEGINS_SPAN;
}

/* Returns whether the OPEN @event stands for all that have its stack. */
static inline bool open_is_group(const struct tctl_event *event)
{
	return event->open.count > 1 || event->flags & TCTL_EVENT_HAS_TOTAL ||
	       (open_is_span(event) && event->flags & TCTL_EVENT_HAS_STACK);
}

/* Returns how long the call or span of an EXIT, a SPAN or an OPEN had lasted. */
static inline uint64_t event_length(const struct tctl_event *event)
{
	if (event->type == TCTL_EVENT_EXIT)
		return event->exit.duration;
	return event->type == TCTL_EVENT_SPAN ? event->span.duration : event->open.age;
}

/* Returns when that call or span began. */
static inline uint64_t start_of(const struct tctl_event *event)
{
	return event_length(event) < event->time ? event->time - event_length(event) : 0;
}

/* Returns whether @value is a number that has the name of an enum's value, or of flags. */
static inline bool value_has_label(const struct tctl_value *value)
{
	return value->text && value->type <= TCTL_VALUE_ERRNO;
}

/* This stands for the callers that a stack lacks. */
extern const struct tctl_frame cut_mark;
/* Does as event_caller(), but gives cut_mark after the last frame of a stack that is cut. */
const struct tctl_frame *event_frame(const struct tctl_event *event, unsigned int index);

/*
 * Where the output folds, these marks surround each value that may differ within a run of
 * calls. Escaping keeps them out of all other text.
 */
#define VALUE_BEGINS	'\1'
#define VALUE_ENDS	'\2'

/* "open64", "k:vfs_read" */
char *put_function(const struct output *out, char *p, const struct tctl_probe *probe);
/* 3, "text", -ENOENT */
char *put_value(char *p, const struct tctl_value *value);
/* (path="/etc/hosts", flags=0x2) */
char *put_args(const struct output *out, char *p, const struct tctl_event *event);
/* " = 3", with the fields that were read at the exit. */
char *put_result(const struct output *out, char *p, const struct tctl_event *event);
/* ", on_cpu 1.000 us, asleep 2.500 ms, runnable 7.250 us", for an exit with HAS_SCHED. */
char *put_sched(char *p, const struct tctl_event *event);
#define OPEN_STATE_SIZE 160
/* "still running", or "oldest of 3 unfinished, total size 96", for an OPEN. */
char *put_open_state(char *p, const struct tctl_event *event);
/* Describes a notice. */
char *put_notice(const struct output *out, char *p, const struct tctl_event *event);
/* "read+0x12 (libc.so.6)" */
char *put_frame(char *p, const struct tctl_frame *frame);

/* gaps.c */

/* Writes the sentence of format_gap(). */
char *put_gap(char *p, unsigned int cause, const struct tctl_probe *probe, pid_t pid);
/* Writes a paragraph with a line for each cause in @gaps, to go below a table. */
void output_gap_lines(struct output *out, uint32_t gaps);

#endif /* OUTPUT_DESCRIBE_H */
