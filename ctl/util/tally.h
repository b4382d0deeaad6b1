/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A tally is a histogram with the sum and the extremes of its numbers. It has the buckets
 * of uapi/rule.h, but stores only the range of them that is in use, since a table of groups
 * holds many thousands of tallies.
 */
#ifndef UTIL_TALLY_H
#define UTIL_TALLY_H

#include <stdbool.h>
#include <stdint.h>

#include "uapi/rule.h"

/* A zeroed structure is an empty tally. */
struct tally {
	uint64_t count;		/* the sum of the buckets; if 0, so are the next three */
	uint64_t total;		/* modulo 2^64 */
	uint64_t min;
	uint64_t max;
	unsigned int first;	/* the number of @buckets[0] */
	unsigned int nr_buckets;
	uint64_t *buckets;
};

static inline uint64_t tally_bucket(const struct tally *tally, unsigned int number)
{
	return number - tally->first < tally->nr_buckets ? tally->buckets[number - tally->first] : 0;
}

/*
 * These return false if memory is short. tally_add() ignores @more->count, and its buckets
 * beyond the last that there can be, so @more may describe a histogram from elsewhere.
 */
bool tally_add(struct tally *tally, const struct tally *more);
bool tally_add_number(struct tally *tally, uint64_t number);

/* Empties @tally, and keeps its memory for the next use. */
void tally_clear(struct tally *tally);
void tally_free(struct tally *tally);

#endif /* UTIL_TALLY_H */
