// SPDX-License-Identifier: GPL-2.0-only
/*
 * The reader of a trace file; tracefile.h describes the format.
 *
 * It turns each event item back into the record that the ring held, and passes that to
 * the decoder of the live reader, so the two cannot disagree. Stacks and addresses of
 * code were named before they were written, so this reader never opens a traced binary.
 *
 * A checksum shows only that a chunk is as it was written, so nothing in it is
 * trusted. An item that cannot be decoded is skipped and counted, and a warning at the
 * end gives the count.
 *
 * Several files are read one after the other, in the order that parts.c finds. The id of a
 * probe means the same in all files of one recording. Later recordings get new ids.
 */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "lib/base/arch.h"
#include "lib/base/error.h"
#include "lib/file/parts.h"
#include "lib/file/positions.h"
#include "lib/read/reader.h"
#include "lib/unwind/frame.h"
#include "uapi/netlink.h"
#include "util/table.h"

#define MAX_CPUS 8192	/* the most that Linux supports */

struct file_frame {
	struct frame frame;
	const struct part *part;	/* the last file that has defined it */
	struct file_frame *replaced;	/* had its id in an earlier file, and may still be in use */
	char strings[];
};

struct file_reader {
	struct tctl_reader reader;
	char session[TRACECTL_MAX_SESSION + 1];
	char arch[ARCH_NAME_SIZE];
	struct table frames;
	uint32_t nr_frames;

	struct parts parts;
	const struct part *part;	/* the file that is being read */
	uint64_t bytes_before;		/* in the files before it */
	bool renumbers;			/* it is not of the first recording */
	struct table new_ids;		/* of the probes of its recording, if so */
	uint32_t last_new_id;
	/* These count the events of a rotation. */
	bool in_rotation;		/* a file of this recording has had ITEM_PART */
	uint64_t events;		/* in the recording so far */
	uint32_t repeats;		/* of gaps, that are yet to come in this file */
	bool skips_repeats;

	/* These describe the file that is being read. */
	uint64_t undecodable;	/* items */
	bool damaged;		/* some bytes were no chunk */
	bool finished;		/* the last item was ITEM_END */

	/* These describe the chunk that is being read. */
	const char *position, *end;
	uint64_t time;
	struct file_task tasks[TASK_SLOTS];
	const struct item_stack *next_stack, *stack, *next_symbols, *symbols;
	const uint8_t *moves, *moves_end;	/* NULL if it has no ITEM_POSITIONS */
	struct positions positions;

	_Alignas(8) char record[UINT16_MAX];
	struct chunks chunks;
};

/* Finds @count strings from @offset in @item. Returns their whole size, or 0. */
static size_t get_strings(const void *item, size_t offset, const char **strings, int count)
{
	size_t size = ((const struct item *)item)->size;
	size_t end = offset;

	for (int i = 0; i < count; i++) {
		size_t length;

		if (end >= size)
			return 0;
		strings[i] = (const char *)item + end;
		length = strnlen(strings[i], size - end);
		end += length + 1;
		if (end > size || length > TRACECTL_MAX_TEXT)
			return 0;
	}
	return end - offset;
}

static int read_info(struct file_reader *file, const struct item_info *info)
{
	const char *session, *arch;
	size_t size = get_strings(info, sizeof(*info), &session, 1);

	if (!size)
		return -EBADMSG;
	if (get_strings(info, sizeof(*info) + size, &arch, 1) && *arch)
		snprintf(file->arch, sizeof(file->arch), "%s", arch);
	snprintf(file->session, sizeof(file->session), "%s", session);
	file->reader.info.nr_cpus = info->item.id;
	file->reader.info.flags = info->item.flags;
	file->reader.info.clock_offset = info->clock_offset;
	return 0;
}

/* The events of files that are missing from a rotation are a loss, at the last that was read. */
static int tell_missing(struct file_reader *file, uint64_t count)
{
	struct tracectl_record *record = (struct tracectl_record *)file->record;
	struct tracectl_record_lost lost = { .count = count, .cause = TRACECTL_LOST_OVERWRITTEN };

	*record = (struct tracectl_record){
		.size = sizeof(*record) + sizeof(lost),
		.type = TRACECTL_RECORD_LOST,
		.time = record->time,
	};
	memcpy(record + 1, &lost, sizeof(lost));
	return event_decode(&file->reader, record, 0);
}

static int read_part(struct file_reader *file, const struct item_part *item)
{
	uint64_t missing = 0;

	if (item->item.size < sizeof(*item))
		return -EBADMSG;
	if (file->in_rotation && item->events_before > file->events)
		missing = item->events_before - file->events;
	file->skips_repeats = file->in_rotation && !missing;
	file->in_rotation = true;
	file->events = item->events_before;
	file->repeats = item->item.id;
	return missing ? tell_missing(file, missing) : 0;
}

/* Returns the id that the reader has for a probe of a later recording, or 0. */
static uint32_t new_id(const struct file_reader *file, uint32_t id)
{
	const uint32_t *found = table_find(&file->new_ids, id);

	return found ? *found : 0;
}

static int renumber(struct file_reader *file, uint32_t *id)
{
	uint32_t *given = table_get(&file->new_ids, *id, sizeof(*given));

	if (!given)
		return lib_no_memory();
	while (!*given)
		if (!probe_table_find_any(&file->reader.probes, ++file->last_new_id))
			*given = file->last_new_id;
	*id = *given;
	return 0;
}

/* Finds the labels of a probe whose strings end at @offset. */
static bool get_labels(const struct item *item, size_t offset, struct labels *labels)
{
	const uint64_t *size = (const void *)item + roundup(offset, 8);
	const void *end = (const void *)item + item->size;

	if ((const void *)size == end || *size > (size_t)(end - (const void *)(size + 1)))
		return false;
	*labels = (struct labels){ .data = size + 1, .size = *size };
	return true;
}

static int read_probe(struct file_reader *file, const struct item_probe *item)
{
	struct labels labels = {};
	const char *strings[3];
	struct probe probe;
	size_t offset, size;

	if (item->item.size < sizeof(*item))
		return -EBADMSG;
	offset = sizeof(*item) + item->nr_fields * sizeof(*probe.fields);
	size = get_strings(item, offset, strings, 3);
	if (!size ||
	    (item->item.flags & PROBE_LABELS && !get_labels(&item->item, offset + size, &labels)))
		return -EBADMSG;

	probe = (struct probe){
		.pub = {
			.name = strings[0],
			.file = strings[1],
			.text = strings[2],
			.address = item->address,
			.slower_than = item->slower_than,
			.id = item->item.id,
			.kind = item->kind,
			.flags = item->flags,
			.sample = item->sample,
			.max_rate = item->max_rate,
		},
		.fields = (const struct tracectl_field *)(item + 1),
		.nr_fields = item->nr_fields,
		.ret_type = item->ret_type,
		.labels = labels,
	};
	if (file->renumbers && renumber(file, &probe.pub.id))
		return -ENOMEM;
	if (!reader_add_probe(&file->reader, &probe))
		return 0;
	return tctl_last_error()->code == ENOMEM ? -ENOMEM : -EBADMSG;
}

static struct file_frame *find_frame(const struct file_reader *file, uint32_t id)
{
	struct file_frame *entry = table_find(&file->frames, id);

	return entry && entry->part == file->part ? entry : NULL;
}

static bool is_same_frame(const struct tctl_frame *frame, const struct item_frame *item,
			  const char *const *strings)
{
	return frame->address == item->address && frame->offset == item->offset &&
	       frame->flags == item->item.flags && !strcmp(frame->function ?: "", strings[0]) &&
	       !strcmp(frame->file ?: "", strings[1]);
}

static void free_frame(void *last)
{
	for (struct file_frame *entry = last, *next; entry; entry = next) {
		next = entry->replaced;
		free(entry);
	}
}

static int read_frame(struct file_reader *file, const struct item_frame *item)
{
	const char *strings[2];
	size_t size = get_strings(item, sizeof(*item), strings, 2);
	struct file_frame *old = table_find(&file->frames, item->item.id), *entry;

	if (!size || find_frame(file, item->item.id))
		return -EBADMSG;
	if (old && is_same_frame(&old->frame.pub, item, strings)) {
		old->part = file->part;
		return 0;
	}
	entry = malloc(sizeof(*entry) + size);
	if (!entry || !table_put(&file->frames, item->item.id, entry)) {
		free(entry);
		return lib_no_memory();
	}

	entry->part = file->part;
	entry->replaced = old;
	memcpy(entry->strings, strings[0], size);
	entry->frame.index = file->nr_frames++;
	entry->frame.pub = (struct tctl_frame){
		.function = *strings[0] ? entry->strings : NULL,
		.file = *strings[1] ? entry->strings + (strings[1] - strings[0]) : NULL,
		.address = item->address,
		.offset = item->offset,
		.flags = item->item.flags,
	};
	return 0;
}

/* Returns the frame that the record of @item ended in, or 0. */
static uint64_t read_position(struct file_reader *file, const struct item_event *item)
{
	uint64_t *slot = position_slot(&file->positions, item->item.id, item->cpu);

	if (!file->moves)
		return 0;
	if (item->item.flags & EVENT_MOVED)
		*slot = position_get(&file->positions, &file->moves, file->moves_end, item->cpu);
	return *slot;
}

/* A stack is also cut at a frame that was defined in a damaged chunk. */
static bool stack_is_cut(const struct file_reader *file)
{
	if (!file->stack || file->stack->item.flags & STACK_CUT)
		return true;
	for (uint32_t i = 0; file->damaged && i < file->stack->item.id; i++)
		if (!find_frame(file, file->stack->frames[i]))
			return true;
	return false;
}

static int read_event(struct file_reader *file, const struct item_event *item)
{
	struct tracectl_record *record = (struct tracectl_record *)file->record;
	size_t payload, stack = 0;
	uint64_t frame = 0;
	int ret;

	file->stack = file->next_stack;
	file->next_stack = NULL;
	file->symbols = file->next_symbols;
	file->next_symbols = NULL;
	if (item->item.size < sizeof(*item))
		return -EBADMSG;
	file->time += item->delay;
	file->events++;
	if (item->item.type == TRACECTL_RECORD_GAP && file->repeats) {
		file->repeats--;
		file->events--;
		if (file->skips_repeats)
			return 0;
	}

	/* The frames are named already, so the record gets an empty stack. */
	if (item->item.flags & TRACECTL_RECORD_F_STACK) {
		stack = sizeof(struct tracectl_record_stack);
		file->reader.stack_is_cut = stack_is_cut(file);
	}
	if (item->item.flags & TRACECTL_RECORD_F_FRAME)
		frame = read_position(file, item);
	payload = item->item.size - sizeof(*item);
	if (sizeof(*record) + payload + stack + sizeof(frame) > sizeof(file->record) ||
	    item->cpu >= MAX_CPUS)
		return -EBADMSG;

	memcpy(record, &item->item, sizeof(item->item));
	record->size = sizeof(*record) + payload + stack;
	record->time = file->time;
	if (file->renumbers)
		record->probe = new_id(file, record->probe);
	memcpy(file->record + offsetof(struct tracectl_record, pid),
	       &file->tasks[item->cpu % TASK_SLOTS], sizeof(struct file_task));
	memcpy(record + 1, item + 1, payload);
	if (stack)
		memset((char *)(record + 1) + payload, 0, stack);
	record->flags &= ~(TRACECTL_RECORD_F_FRAME | EVENT_MOVED);
	if (frame) {
		memcpy(file->record + record->size, &frame, sizeof(frame));
		record->size += sizeof(frame);
		record->flags |= TRACECTL_RECORD_F_FRAME;
	}

	ret = event_decode(&file->reader, record, item->cpu);
	return ret == -ENOKEY ? -EBADMSG : ret;
}

/* Returns 1 if @item was an event for the caller. */
static int read_item(struct file_reader *file, const struct item *item)
{
	file->finished = item->type == ITEM_END;

	switch (item->type) {
	case ITEM_INFO:
		return read_info(file, (const struct item_info *)item);
	case ITEM_PART:
		return read_part(file, (const struct item_part *)item);
	case ITEM_PROBE:
		return read_probe(file, (const struct item_probe *)item);
	case ITEM_FRAME:
		return read_frame(file, (const struct item_frame *)item);
	case ITEM_TASK:
		if (item->size < sizeof(struct item_task) || item->id >= TASK_SLOTS)
			return -EBADMSG;
		file->tasks[item->id] = ((const struct item_task *)item)->task;
		return 0;
	case ITEM_TIME:
		if (item->size < sizeof(struct item_time))
			return -EBADMSG;
		file->time = ((const struct item_time *)item)->time;
		return 0;
	case ITEM_STACK:
	case ITEM_SYMBOLS:
		if (item->id > MAX_FRAMES || item->size < sizeof(*item) + item->id * sizeof(uint32_t))
			return -EBADMSG;
		if (item->type == ITEM_STACK)
			file->next_stack = (const struct item_stack *)item;
		else
			file->next_symbols = (const struct item_stack *)item;
		return 0;
	default:
		return item->type < ITEM_INFO ? read_event(file, (const void *)item) : 0;
	}
}

static void find_positions(struct file_reader *file, size_t size)
{
	size_t offset = file->chunks.positions;
	const struct item *item;

	file->moves = NULL;
	if (!offset || offset % 8 || offset >= size)
		return;
	item = (const struct item *)(file->chunks.items + offset);
	if (item->type != ITEM_POSITIONS || item->size < sizeof(*item) || item->size > size - offset)
		return;
	file->moves = (const uint8_t *)(item + 1);
	file->moves_end = (const uint8_t *)item + item->size;
	memset(&file->positions, 0, sizeof(file->positions));
}

static int open_part(struct file_reader *file, const struct part *part)
{
	if (file->part && !parts_share_recording(file->part, part)) {
		table_free(&file->new_ids, free);
		file->renumbers = true;
		file->in_rotation = false;
	}
	file->part = part;
	file->bytes_before += file->chunks.position;
	file->repeats = 0;
	file->undecodable = 0;
	file->damaged = false;
	file->finished = false;
	chunks_close(&file->chunks);
	return chunks_open(&file->chunks, part->path);
}

static int next_chunk(struct file_reader *file)
{
	struct chunks *chunks = &file->chunks;
	uint64_t from = chunks->position;
	int size = chunks_next(chunks);

	if (size < 0)
		return size;
	file->reader.info.file_position = file->bytes_before + chunks->position;
	file->position = chunks->items;
	file->end = chunks->items + size;
	file->time = 0;
	file->next_stack = NULL;
	file->next_symbols = NULL;
	memset(file->tasks, 0, sizeof(file->tasks));
	file->damaged |= chunks->skipped;
	find_positions(file, size);

	if (!size && !file->finished)
		reader_warn(&file->reader,
			    "%s is cut short or still being written; read its first %" PRIu64 " bytes",
			    chunks->name, from);
	else if (chunks->skipped)
		reader_warn(&file->reader,
			    "%s is damaged: skipped %" PRIu64 " bytes at offset %" PRIu64,
			    chunks->name, chunks->skipped, from);
	if (size)
		return 0;

	if (file->undecodable)
		reader_warn(&file->reader,
			    "%s is damaged: skipped %" PRIu64 " items that cannot be decoded",
			    chunks->name, file->undecodable);
	if (file->part + 1 < file->parts.list + file->parts.count) {
		size = open_part(file, file->part + 1);
		if (!size)
			return 0;
	}
	file->reader.state = TCTL_READER_END;
	return size;
}

/* Takes one item of the chunk. Returns 1 if it was an event for the caller. */
static int next_item(struct file_reader *file)
{
	const struct item *item = (const struct item *)file->position;
	int ret = -EBADMSG;

	if (!item->size || item->size % 8 || item->size > file->end - file->position) {
		file->position = file->end;
	} else {
		file->position += item->size;
		ret = read_item(file, item);
	}
	if (ret != -EBADMSG)
		return ret;
	file->undecodable++;
	return 0;
}

static int file_next(struct tctl_reader *reader, const struct tctl_event **event)
{
	struct file_reader *file = (struct file_reader *)reader;
	int ret = 0;

	while (!ret && reader->state != TCTL_READER_END)
		ret = file->position < file->end ? next_item(file) : next_chunk(file);
	*event = &reader->event.pub;
	return ret;
}

static const struct tctl_frame *listed_frame(const struct file_reader *file,
					     const struct item_stack *list, unsigned int index)
{
	struct file_frame *entry;

	if (!list || index >= list->item.id)
		return NULL;
	entry = find_frame(file, list->frames[index]);
	return entry ? &entry->frame.pub : NULL;
}

/* A stack ends before a frame that was defined in a damaged chunk. */
static const struct tctl_frame *file_frame(struct tctl_reader *reader, unsigned int index)
{
	const struct file_reader *file = (struct file_reader *)reader;

	return listed_frame(file, file->stack, index);
}

static const struct tctl_frame *file_symbol(struct tctl_reader *reader, unsigned int index)
{
	const struct file_reader *file = (struct file_reader *)reader;

	return listed_frame(file, file->symbols, index);
}

static void file_release(struct tctl_reader *reader)
{
	struct file_reader *file = (struct file_reader *)reader;

	table_free(&file->frames, free_frame);
	table_free(&file->new_ids, free);
	parts_free(&file->parts);
	chunks_close(&file->chunks);
	free(file);
}

/* Reads ITEM_INFO, so that tctl_reader_info() is good from the start. */
static int read_start(struct file_reader *file)
{
	int ret = next_chunk(file);

	if (file->position < file->end && ((const struct item *)file->position)->type == ITEM_INFO)
		ret = next_item(file);
	file->reader.info.file_size = file->parts.size ?: file->chunks.file_size;
	return ret;
}

struct tctl_reader *tctl_reader_open_file(const char *path, const struct tctl_file_opts *user_opts)
{
	struct tctl_file_opts opts;
	struct file_reader *file;

	if (lib_copy_opts(&opts, sizeof(opts), user_opts))
		return NULL;
	if (opts.flags & ~(uint64_t)TCTL_READER_OPEN) {
		lib_error(EINVAL, "unknown flags for reading a trace file");
		return NULL;
	}
	file = calloc(1, sizeof(*file));
	if (!file) {
		lib_no_memory();
		return NULL;
	}
	file->reader.message = opts.message;
	file->reader.context = opts.context;
	file->reader.fd = -1;
	file->reader.info.session = file->session;
	file->reader.info.arch = memcpy(file->arch, ARCH_IF_UNNAMED, sizeof(ARCH_IF_UNNAMED));
	file->reader.next = file_next;
	file->reader.frame = file_frame;
	file->reader.symbol = file_symbol;
	file->reader.release = file_release;

	if (parts_list(&file->parts, path, opts.more, &file->chunks, &file->reader) ||
	    open_part(file, file->parts.list) || read_start(file) ||
	    (opts.flags & TCTL_READER_OPEN && reader_list_open_only(&file->reader))) {
		file_release(&file->reader);
		return NULL;
	}
	return &file->reader;
}
