/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The distinct groups that a reader has met. Two keys are the same if a user could not tell
 * them apart: by the spec of their probes, the values that are shown, and the named frames.
 */
#ifndef LIB_READ_GROUP_SET_H
#define LIB_READ_GROUP_SET_H

#include <tracectl.h>

#include "util/table.h"
#include "util/tally.h"

struct group {
	struct tctl_group pub;	/* it owns its keys and its list of frames, and has no histograms */
	struct tally positive;	/* with zero */
	struct tally negative;
	uint64_t asleep;
	uint64_t runnable;
	bool lacks_sched;	/* some duration is in neither of those */
	struct group *same_hash;
};

/* A zeroed structure is an empty set. */
struct group_set {
	struct table by_hash;
	struct group **all;	/* by pub.index */
	uint32_t count;
};

/* Both go by the probe, the keys, the frames, the value and the flags of @key. */
struct group *group_set_find(const struct group_set *set, const struct tctl_group *key);
/* Adds a copy of @key if there is none yet. Returns NULL if memory is short. */
struct group *group_set_get(struct group_set *set, const struct tctl_group *key);
void group_set_free(struct group_set *set);

/* Takes the counts of @group back to zero. */
void group_clear(struct group *group);
/* Calls @fn with @group and its histograms, and returns its result. */
int group_give(const struct group *group, tctl_group_fn *fn, void *context);

#endif /* LIB_READ_GROUP_SET_H */
