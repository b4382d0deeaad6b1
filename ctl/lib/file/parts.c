// SPDX-License-Identifier: GPL-2.0-only
/*
 * Puts several trace files in order, by what the start of each says and never by its name.
 * The files of one recording stay together, so that its calls can pair from one to the next.
 * Only one file is open at a time, since a rotation can make thousands.
 */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "lib/base/error.h"
#include "lib/file/parts.h"

static void note_info(struct part *part, const struct item_info *info)
{
	part->has_info = true;
	part->clock_offset = info->clock_offset;
	snprintf(part->session, sizeof(part->session), "%.*s",
		 (int)(info->item.size - sizeof(*info)), (const char *)(info + 1));
}

/* Looks through the @size bytes of a chunk's items, and returns whether it came to an event. */
static bool scan_items(struct part *part, const char *items, size_t size)
{
	const struct item *item;
	uint64_t time = 0;

	for (size_t at = 0; at < size; at += item->size) {
		item = (const struct item *)(items + at);
		if (!item->size || item->size % 8 || item->size > size - at)
			break;
		if (item->type == ITEM_INFO && item->size >= sizeof(struct item_info))
			note_info(part, (const void *)item);
		if (item->type == ITEM_PART && item->size >= sizeof(struct item_part))
			part->number = ((const struct item_part *)item)->number;
		if (item->type == ITEM_TIME && item->size >= sizeof(struct item_time))
			time = ((const struct item_time *)item)->time;
		if (item->type < ITEM_INFO && item->size >= sizeof(struct item_event)) {
			part->first_time = time + ((const struct item_event *)item)->delay;
			return true;
		}
	}
	return false;
}

static int look_into(struct part *part, struct chunks *chunks)
{
	struct stat st;
	int size, err;

	if (!strcmp(part->path, "-") ||
	    (!stat(part->path, &st) && !S_ISREG(st.st_mode) && !S_ISDIR(st.st_mode)))
		return lib_error(ESPIPE,
				 "%s cannot be read with other files: putting them in order takes reading each twice",
				 strcmp(part->path, "-") ? part->path : "standard input");
	part->first_time = UINT64_MAX;
	err = chunks_open(chunks, part->path);
	part->size = chunks->file_size;
	size = err ?: chunks_next(chunks);
	if (size > 0)
		part->checksum = crc32c(chunks->items, size);
	while (size > 0 && !scan_items(part, chunks->items, size))
		size = chunks_next(chunks);
	chunks_close(chunks);
	return MIN(size, 0);
}

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

static int compare_recordings(const struct part *a, const struct part *b)
{
	return ORDER(b->has_info, a->has_info) ?: ORDER(a->clock_offset, b->clock_offset) ?:
	       strcmp(a->session, b->session);
}

bool parts_share_recording(const struct part *a, const struct part *b)
{
	return a->has_info && !compare_recordings(a, b);
}

/* A file that begins with a tree of --under can begin earlier than the one before it. */
static int compare_contents(const struct part *a, const struct part *b)
{
	return ORDER(a->recording_began, b->recording_began) ?: compare_recordings(a, b) ?:
	       ORDER(a->number, b->number) ?: ORDER(a->first_time, b->first_time) ?:
	       ORDER(a->checksum, b->checksum);
}

static int compare_parts(const void *left, const void *right)
{
	const struct part *a = left, *b = right;

	return compare_contents(a, b) ?: strcmp(a->path, b->path);
}

/* The first sort brings the files of each recording together, and the second orders those. */
static void sort_parts(struct parts *parts)
{
	const struct part *first = parts->list;

	qsort(parts->list, parts->count, sizeof(*parts->list), compare_parts);
	for (struct part *part = parts->list; part < parts->list + parts->count; part++) {
		if (!parts_share_recording(first, part))
			first = part;
		part->recording_began = !first->has_info || first->first_time == UINT64_MAX ?
					UINT64_MAX : first->first_time + first->clock_offset;
	}
	qsort(parts->list, parts->count, sizeof(*parts->list), compare_parts);
}

static int check_not_twice(const struct part *before, const struct part *part)
{
	if (!strcmp(before->path, part->path))
		return lib_error(EINVAL, "%s is given twice", part->path);
	if (part->first_time != UINT64_MAX && !compare_contents(before, part))
		return lib_error(EINVAL, "%s and %s are one file given twice, or copies of it",
				 before->path, part->path);
	return 0;
}

static void warn_of_break(struct tctl_reader *reader, const struct part *before,
			  const struct part *part)
{
	uint64_t missing = part->number - before->number - 1;

	if (part->has_info && !parts_share_recording(before, part))
		reader_warn(reader,
			    "%s and %s are from different recordings; they are read one after the other",
			    before->path, part->path);
	else if (before->number && part->number > before->number && missing == 1)
		reader_warn(reader, "file %" PRIu64 " of the recording is missing, between %s and %s",
			    part->number - 1, before->path, part->path);
	else if (before->number && part->number > before->number && missing)
		reader_warn(reader,
			    "files %" PRIu64 " to %" PRIu64 " of the recording are missing, between %s and %s",
			    before->number + 1, part->number - 1, before->path, part->path);
}

int parts_list(struct parts *parts, const char *path, const char *const *more,
	       struct chunks *chunks, struct tctl_reader *reader)
{
	size_t count = 1;
	int err = 0;

	while (more && more[count - 1])
		count++;
	parts->list = calloc(count, sizeof(*parts->list));
	if (!parts->list)
		return lib_no_memory();
	parts->count = count;
	for (size_t i = 0; i < count && !err; i++) {
		struct part *part = &parts->list[i];

		part->path = strdup(i ? more[i - 1] : path);
		if (!part->path)
			return lib_no_memory();
		if (count > 1)
			err = look_into(part, chunks);
		parts->size += part->size;
	}
	if (err)
		return err;

	sort_parts(parts);
	for (size_t i = 1; i < count && !err; i++)
		err = check_not_twice(&parts->list[i - 1], &parts->list[i]);
	for (size_t i = 1; i < count && !err; i++)
		warn_of_break(reader, &parts->list[i - 1], &parts->list[i]);
	return err;
}

void parts_free(struct parts *parts)
{
	for (size_t i = 0; i < parts->count; i++)
		free(parts->list[i].path);
	free(parts->list);
}
