/* SPDX-License-Identifier: GPL-2.0-only */
/* What the json and chrome formats share. Every member is put with a comma before it. */
#ifndef OUTPUT_JSON_H
#define OUTPUT_JSON_H

#include "output/format.h"

#define put_key(p, key) put_literal(p, ",\"" key "\":")

/* Makes an object of the members between @start and @p. */
char *close_json_object(char *start, char *p);
/* Writes a member for each field of @event. With @labels, an enum is a name and no number. */
char *put_json_args(char *p, const struct tctl_event *event, bool labels);
/* If @event is an exit, writes "tail", or "ret" and any times on and off the CPU. */
char *put_json_result(char *p, const struct tctl_event *event, bool labels);
/* Writes the members that are particular to an event that is no entry, exit or marker. */
char *put_json_notice(char *p, const struct tctl_event *event);

#endif /* OUTPUT_JSON_H */
