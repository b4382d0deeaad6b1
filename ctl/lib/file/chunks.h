/* SPDX-License-Identifier: GPL-2.0-only */
/* Reads the chunks of a trace file, in one pass, so that the file may be a pipe. */
#ifndef LIB_FILE_CHUNKS_H
#define LIB_FILE_CHUNKS_H

#include <stdbool.h>
#include <zstd.h>

#include "lib/file/tracefile.h"

struct chunks {
	char *name;		/* for messages */
	uint64_t file_size;	/* 0 if unknown */
	uint64_t position;	/* in the file, of window[start] */
	uint64_t skipped;	/* bytes that the last chunks_next() passed over */
	uint32_t positions;	/* as in the header of the chunk in @items */

	int fd;
	bool at_end;
	ZSTD_DCtx *zstd;
	size_t start, end;
	char window[2 * CHUNK_MAX];

	_Alignas(8) char items[CHUNK_MAX];
};

/* @chunks is zeroed or closed. Call chunks_close() even if this fails. */
int chunks_open(struct chunks *chunks, const char *path);
/* Fills chunks->items and returns their size; 0 at the end of the file. */
int chunks_next(struct chunks *chunks);
/* This may be repeated, and does nothing to a zeroed structure. */
void chunks_close(struct chunks *chunks);

#endif /* LIB_FILE_CHUNKS_H */
