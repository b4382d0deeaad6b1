// SPDX-License-Identifier: GPL-2.0-only
/* Keeps account of a series of numbered trace files; see rotation.h. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "lib/base/error.h"
#include "lib/file/numbered.h"
#include "lib/file/rotation.h"
#include "lib/read/reader.h"

/* A file with less room than this is full. */
#define LEAST_ROOM 1024

int rotation_init(struct rotation *rotation, const char *path, uint64_t max_size,
		  uint64_t max_files)
{
	if (!max_size)
		return lib_error(EINVAL, "a number of files to keep needs a size for each");
	if (max_size < MIN_FILE_SIZE)
		return lib_error(EINVAL,
				 "a trace file of %" PRIu64 " bytes has no room for events; allow at least %d",
				 max_size, MIN_FILE_SIZE);
	if (!strcmp(path, "-"))
		return lib_error(EINVAL, "standard output cannot be split into files; give a name");
	if (!*path || path[strlen(path) - 1] == '/')
		return lib_error(EINVAL, "'%s' is no name for a file", path);
	rotation->max_size = max_size;
	rotation->max_files = max_files;
	rotation->path = strdup(path);
	return rotation->path ? numbered_check_unused(path) : lib_no_memory();
}

char *rotation_next(struct rotation *rotation)
{
	rotation->size = 0;
	return tctl_numbered_path(rotation->path, ++rotation->number);
}

int rotation_remove_oldest(const struct rotation *rotation)
{
	char *path;
	int err = 0;

	if (!rotation->max_files || rotation->number <= rotation->max_files)
		return 0;
	path = tctl_numbered_path(rotation->path, rotation->number - rotation->max_files);
	if (!path)
		return -ENOMEM;
	/* The user may have moved it away, to keep it. */
	if (unlink(path) && errno != ENOENT)
		err = lib_error(errno, "cannot remove %s: %s", path, strerror(errno));
	free(path);
	return err;
}

/*
 * Nobody knows in advance what a chunk will take, with its positions and after compression.
 * So each may fill half of what is left, and the last few of a file get smaller.
 */
size_t rotation_room(const struct rotation *rotation, size_t most)
{
	if (!rotation->max_size)
		return most;
	if (rotation->size + LEAST_ROOM > rotation->max_size)
		return 0;
	return MIN(most, (rotation->max_size - rotation->size) / 2);
}

static void add_gap(struct rotation *rotation, const struct tctl_event *event)
{
	struct lasting_gap *gap = rotation->gaps;
	bool has_cause = false;

	for (; gap < rotation->gaps + rotation->nr_gaps; gap++) {
		if (gap->payload.cause != event->gap.cause)
			continue;
		if (gap->probe == event->probe && gap->record.pid == (uint32_t)event->pid)
			return;
		has_cause = true;
	}
	/* Half of the room is kept for the first gap of each cause. */
	if (rotation->nr_gaps >= (has_cause ? MAX_GAPS / 2 : MAX_GAPS))
		return;
	*gap = (struct lasting_gap){
		.record = *event_record(event),
		.payload.cause = event->gap.cause,
		.probe = event->probe,
	};
	rotation->nr_gaps++;
}

static void drop_gaps_of(struct rotation *rotation, uint32_t pid)
{
	unsigned int kept = 0;

	for (unsigned int i = 0; i < rotation->nr_gaps; i++)
		if (rotation->gaps[i].record.pid != pid)
			rotation->gaps[kept++] = rotation->gaps[i];
	rotation->nr_gaps = kept;
}

void rotation_note(struct rotation *rotation, const struct tctl_event *event)
{
	/* Probes whose pages were discarded are put back at once. */
	if (event->type == TCTL_EVENT_GAP && event->gap.cause != TCTL_GAP_CODE_DISCARDED)
		add_gap(rotation, event);
	else if (event->type == TCTL_EVENT_TASK_EXIT && event->pid &&
		 !(event_record(event)->flags & TRACECTL_RECORD_F_THREAD))
		drop_gaps_of(rotation, event->pid);
}
