/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Cuts a recorded trace down to slow calls, to what ran under some calls, or to a depth. It
 * takes events and gives events, in the same order, so that every format can follow it.
 * Functions that can fail return a negative errno.
 */
#ifndef OUTPUT_CUT_H
#define OUTPUT_CUT_H

#include <stdbool.h>
#include <stdint.h>
#include <tracectl.h>

struct cut_options {
	uint64_t slower_than;	/* 0 keeps all calls */
	uint64_t depth;		/* likewise; a root, or else an outermost call, is at depth 1 */
	/* If this is set, only the calls of such probes stay, with what ran under them. */
	bool (*is_root)(void *context, const struct tctl_probe *probe);
	/* This gets what is left. The event may be a copy; see copy.h. */
	int (*give)(void *context, const struct tctl_event *event);
	void *context;
};

struct cut;

/* Returns NULL if memory is short. */
struct cut *cut_new(const struct cut_options *options);
int cut_event(struct cut *cut, const struct tctl_event *event);
/* Gives all that is still held, at the end of a recording. Another recording may follow. */
int cut_finish(struct cut *cut);
/* Returns the number of calls that were cut by a guess, because too much had to be held. */
uint64_t cut_guesses(const struct cut *cut);
void cut_free(struct cut *cut);

#endif /* OUTPUT_CUT_H */
