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

/* "open64", "k:vfs_read" */
char *put_function(const struct output *out, char *p, const struct tctl_probe *probe);
/* (path="/etc/hosts", flags=0x2) */
char *put_args(char *p, const struct tctl_event *event);
/* " = 3", with the fields that were read at the exit. */
char *put_result(const struct output *out, char *p, const struct tctl_event *event);
/* Describes a notice, which is an event that is no entry, exit or marker. */
char *put_notice(const struct output *out, char *p, const struct tctl_event *event);
/* "read+0x12 (libc.so.6)" */
char *put_frame(char *p, const struct tctl_frame *frame);

#endif /* OUTPUT_DESCRIBE_H */
