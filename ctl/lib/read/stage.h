/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The stage lies between the records that a reader reads and the events that it gives. It holds
 * trees, pairs spans, and lists what is open at the end. It stays out of the way until a record,
 * a probe or the caller needs it, and from then on it is the reader's @next.
 */
#ifndef LIB_READ_STAGE_H
#define LIB_READ_STAGE_H

#include "lib/read/reader.h"
#include "uapi/ring.h"

/* A source returns as tctl_reader_next() does, or DECODED_TREE, or this with a trigger's event. */
#define DECODED_TRIGGER	3

/* Gives @reader a stage that reads from @source. @flags are TCTL_READER_*. */
int stage_new(struct tctl_reader *reader, reader_next_fn *source, uint32_t flags);
/* @stage may be NULL. */
void stage_free(struct stage *stage);

void stage_switch_on(struct tctl_reader *reader);
/* Switches the stage on if the records of @probe need it. */
void stage_note_probe(struct tctl_reader *reader, const struct probe *probe);
/*
 * Switches the stage on in the middle of a call, in which the source has just returned
 * @result. Returns as tctl_reader_next() does.
 */
int stage_take_over(struct tctl_reader *reader, int result);

/*
 * Tells the stage that a round begins which gives the records before @time. With @triggered
 * it ends with a trigger.
 */
void stage_begin_round(struct tctl_reader *reader, uint64_t time, bool triggered);

/*
 * Has the reader end with what is open, given the result of TRACECTL_IOC_LIST_OPEN in @list.
 * That is NULL if the session has gone. @is_enabled tells whether a probe still is.
 */
int stage_finish(struct tctl_reader *reader, const struct tracectl_list_open *list,
		 bool (*is_enabled)(struct tctl_reader *reader, uint32_t id));

#endif /* LIB_READ_STAGE_H */
