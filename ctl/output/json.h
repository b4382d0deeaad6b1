/* SPDX-License-Identifier: GPL-2.0-only */
/* What the json and chrome formats share. Every member is put with a comma before it. */
#ifndef OUTPUT_JSON_H
#define OUTPUT_JSON_H

#include "output/format.h"

#define put_key(p, key) put_literal(p, ",\"" key "\":")

/* Makes an object of the members between @start and @p. */
char *close_json_object(char *start, char *p);
char *put_json_value(char *p, const struct tctl_value *value, bool labels);
/* Writes one frame of a stack, as an object. */
char *put_json_frame(char *p, const struct tctl_frame *frame);
/* Writes "truncated", "errno" and "labels", which say of @values what a JSON value cannot. */
char *put_json_remarks(char *p, const struct tctl_value *values, unsigned int count);
/* Writes a member for each field of @event. With @labels, an enum is a name and no number. */
char *put_json_args(char *p, const struct tctl_event *event, bool labels);
/* Writes how a call or span ended: "tail", "ret", the times on and off the CPU, or "age". */
char *put_json_result(char *p, const struct tctl_event *event, bool labels);
/* Writes the members that are particular to a notice. */
char *put_json_notice(char *p, const struct tctl_event *event);

#endif /* OUTPUT_JSON_H */
