/* SPDX-License-Identifier: GPL-2.0-only */
/* The files that one reader reads, in the order in which it reads them. */
#ifndef LIB_FILE_PARTS_H
#define LIB_FILE_PARTS_H

#include "lib/file/chunks.h"
#include "lib/read/reader.h"
#include "uapi/netlink.h"

/* Of a file that is read alone, only @path is set. */
struct part {
	char *path;
	uint64_t size;
	/* A reader takes its clock's offset once, to the nanosecond, so these name a recording. */
	bool has_info;
	int64_t clock_offset;
	char session[TRACECTL_MAX_SESSION + 1];
	uint64_t recording_began;	/* CLOCK_REALTIME */

	uint64_t number;		/* in a rotation, or 0 */
	uint64_t first_time;		/* of its first event */
	uint32_t checksum;		/* of its first chunk */
};

struct parts {
	struct part *list;
	size_t count;
	uint64_t size;		/* of all the files, if they are several */
};

/*
 * Lists @path and @more, which may be NULL. It looks into each of several files with @chunks,
 * which it leaves closed, and warns through @reader. Call parts_free() even if this fails.
 */
int parts_list(struct parts *parts, const char *path, const char *const *more,
	       struct chunks *chunks, struct tctl_reader *reader);
void parts_free(struct parts *parts);

bool parts_share_recording(const struct part *a, const struct part *b);

#endif /* LIB_FILE_PARTS_H */
