/* SPDX-License-Identifier: GPL-2.0-only */
/* Telling the user what a batch does otherwise than its text suggests. */
#ifndef LIB_CONTROL_NOTES_H
#define LIB_CONTROL_NOTES_H

#include "lib/control/batch.h"

/* This sums up the notes of one rule over its sites: each with its first site, and a count. */
struct site_notes {
	unsigned int n;
	struct site_note {
		struct rule_note note;
		const char *site;
		unsigned int nr_sites;
	} v[2 * RULE_MAX_NOTES];
};

void site_notes_add(struct site_notes *notes, const struct program *program, const char *site);
void site_notes_give(struct tctl_batch *batch, int index, const struct site_notes *notes);

/* These follow a commit. The last one needs the changes of each operation. */
void note_withheld(struct tctl_batch *batch);
void note_ignored_options(struct tctl_batch *batch);
void note_replacements(struct tctl_batch *batch, bool dry_run);

#endif /* LIB_CONTROL_NOTES_H */
