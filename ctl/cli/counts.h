/* SPDX-License-Identifier: GPL-2.0-only */
/* The counts of a session's rules, as last read and as last reported. */
#ifndef TRACECTL_COUNTS_H
#define TRACECTL_COUNTS_H

#include <tracectl.h>

#include "output/output.h"
#include "util/table.h"

/* A zeroed structure has no counts yet. */
struct counts {
	void *by_spec;
	struct function **functions;
	size_t nr_functions;
	struct table groups;	/* by their index */
	bool ignores_spans;	/* the reader has seen only some of them */
};

/* Takes a new reading. Rows that were taken before stay as they are. It sets the last error. */
int counts_read(struct counts *counts, struct tctl *tctl, const char *session,
		struct tctl_reader *reader);
/*
 * Returns rows, for free(), of what the latest reading has gained since rows were last taken.
 * They last until the next are taken, or the reader is closed.
 */
struct stat_row *counts_take_rows(struct counts *counts, size_t *nr_rows);
void counts_free(struct counts *counts);

#endif /* TRACECTL_COUNTS_H */
