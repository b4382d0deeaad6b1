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
	return event->type != TCTL_EVENT_LOST && (event->type != TCTL_EVENT_GAP || event->pid);
}

/* Returns whether @value is a number that has the name of an enum's value, or of flags. */
static inline bool value_has_label(const struct tctl_value *value)
{
	return value->text && value->type <= TCTL_VALUE_ERRNO;
}

/* This stands for the callers that a stack lacks. */
extern const struct tctl_frame cut_mark;
/* Does as tctl_event_frame(), but gives cut_mark after the last frame of a stack that is cut. */
const struct tctl_frame *event_frame(const struct tctl_event *event, unsigned int index);

/* "open64", "k:vfs_read" */
char *put_function(const struct output *out, char *p, const struct tctl_probe *probe);
/* (path="/etc/hosts", flags=0x2) */
char *put_args(char *p, const struct tctl_event *event);
/* " = 3", with the fields that were read at the exit. */
char *put_result(const struct output *out, char *p, const struct tctl_event *event);
/* ", on_cpu 1.000 us, asleep 2.500 ms, runnable 7.250 us", for an exit with HAS_SCHED. */
char *put_sched(char *p, const struct tctl_event *event);
/* Describes a notice, which is an event that is no entry, exit or marker. */
char *put_notice(const struct output *out, char *p, const struct tctl_event *event);
/* "read+0x12 (libc.so.6)" */
char *put_frame(char *p, const struct tctl_frame *frame);

/* gaps.c */

/* Writes the sentence of format_gap(). */
char *put_gap(char *p, unsigned int cause, const struct tctl_probe *probe, pid_t pid);
/* Writes a paragraph with a line for each cause in @gaps, to go below a table. */
void output_gap_lines(struct output *out, uint32_t gaps);

#endif /* OUTPUT_DESCRIBE_H */
