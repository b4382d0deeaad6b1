/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The groups of a session's reader: what tctl_reader_groups() gives. They come from the
 * module's table (uapi/group.h), and from the spans that the reader pairs.
 */
#ifndef LIB_READ_GROUPS_H
#define LIB_READ_GROUPS_H

#include <tracectl.h>

struct groups;

/* Makes the value of reader->groups, and asks the module nothing. It sets the last error. */
struct groups *groups_new(struct tctl *tctl, uint32_t session);
/* @groups may be NULL. */
void groups_free(struct groups *groups);

/*
 * Names the module's new keys while their processes can still be looked at, and tells it
 * how to unwind their stacks. A reader that has an unwinder calls this at the start of each
 * round, after unwinder_poll(). What fails is left for tctl_reader_groups() to try again.
 */
void groups_poll(struct tctl_reader *reader);

/*
 * Counts the reader's event, which is a SPAN whose probe has TRACECTL_SPAN_STAT. Returns 0
 * or -ENOMEM.
 */
int groups_add_span(struct tctl_reader *reader);

#endif /* LIB_READ_GROUPS_H */
