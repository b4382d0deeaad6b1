/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The contents of one perf-PID.map, in which a JIT compiler names the code that it has
 * made. Each line is "START SIZE NAME", with the two numbers in hex.
 */
#ifndef LIB_UNWIND_PERFMAP_H
#define LIB_UNWIND_PERFMAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>

#define PERFMAP_MAX_NAME	1000		/* a longer name is cut */
#define PERFMAP_MAX_READ	(64 << 20)	/* bytes for each update */

struct perfmap_symbol {
	uint64_t start, end;
	uint64_t name_key;	/* a hash of the name */
	char name[];		/* any bytes but NUL and a newline */
};

/* A zeroed structure is an empty map, but it needs @room before its first update. */
struct perfmap {
	size_t *room;		/* the bytes that it may still allocate, shared with other maps */
	void *symbols;		/* for tsearch(); no two overlap */
	size_t bytes;

	struct stat seen;	/* the file at the last update */
	off_t position;		/* how much of it has been read */
	uint64_t tail_key;	/* a hash of the bytes just before there */
	bool in_line;		/* the bytes from there to the next newline are to be skipped */
	bool partial;		/* a bound has made it leave out or forget some lines */
};

/* Catches up with the regular file @fd. Returns the number of bytes that it had to read. */
size_t perfmap_update(struct perfmap *map, int fd);
/* The result, which may be NULL, lasts until the map is updated or cleared. */
const struct perfmap_symbol *perfmap_find(const struct perfmap *map, uint64_t address);
void perfmap_clear(struct perfmap *map);

#endif /* LIB_UNWIND_PERFMAP_H */
