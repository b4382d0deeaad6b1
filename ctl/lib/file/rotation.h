/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What a writer with a largest size knows about its series of files: how full the present
 * one is, which to remove, and which gaps the next one must repeat to read alone.
 */
#ifndef LIB_FILE_ROTATION_H
#define LIB_FILE_ROTATION_H

#include <tracectl.h>

#include "uapi/record.h"

#define MIN_FILE_SIZE	4096
#define MAX_GAPS	64

struct lasting_gap {
	struct tracectl_record record;
	struct tracectl_record_gap payload;
	const struct tctl_probe *probe;
};

/* A zeroed structure stands for a writer of one file. */
struct rotation {
	char *path;		/* without a number */
	uint64_t max_size, max_files;
	uint64_t number;	/* of the present file */
	uint64_t size;		/* that it has so far */
	unsigned int nr_gaps;
	struct lasting_gap gaps[MAX_GAPS];
};

/* Checks the bounds, and that no earlier run has left files. The caller frees @rotation->path. */
int rotation_init(struct rotation *rotation, const char *path, uint64_t max_size,
		  uint64_t max_files);
/* Moves on to the next file, and returns its name for free(), or NULL. */
char *rotation_next(struct rotation *rotation);
/* Removes the file that the present one has made one too many. */
int rotation_remove_oldest(const struct rotation *rotation);
/* Returns how many bytes of items the next chunk should have, up to @most; 0 if the file is full. */
size_t rotation_room(const struct rotation *rotation, size_t most);
/* Notes what @event says about the gaps that still hold. */
void rotation_note(struct rotation *rotation, const struct tctl_event *event);

#endif /* LIB_FILE_ROTATION_H */
