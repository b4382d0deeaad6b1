/* SPDX-License-Identifier: GPL-2.0-only */
/* Writes lines to a pipe so that the text of another writer cannot land within one. */
#ifndef OUTPUT_PIPE_H
#define OUTPUT_PIPE_H

#include "util/newfile.h"

/* A zeroed structure is ready for use. */
struct pipe_state {
	int capacity;	/* in bytes, once a long line has been written */
	bool flooded;	/* the last wait for room was given up */
};

/* Returns 0 or a negative errno, as newfile_write() does. */
int pipe_write_lines(struct newfile *file, struct pipe_state *state, const char *text, size_t size);

#endif /* OUTPUT_PIPE_H */
