// SPDX-License-Identifier: GPL-2.0-only
/*
 * Writes trace files; tracefile.h describes the format.
 *
 * Items collect in a buffer, which is written as one chunk. Before an event go the
 * items that a reader will need for it and does not have yet: its probe, the frames of
 * its stack and of the code that its values point to, its task, and the time if the delay
 * is too long. The first failure is kept, and every later call returns it.
 *
 * A recording must keep up with the module, and most records need none of those items.
 * tctl_writer_add_run() copies a run of such records straight from their ring, without
 * decoding them. It recognises them by their first word, which holds the size, the
 * type, the flags and the probe.
 *
 * With a largest size, a full file has no room in its chunk. So the next event takes the
 * slow path, and only that begins a new file, in which nothing is defined yet.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>
#include <zstd.h>

#include "lib/base/arch.h"
#include "lib/base/error.h"
#include "lib/file/positions.h"
#include "lib/file/rotation.h"
#include "lib/read/merge.h"
#include "lib/read/reader.h"
#include "lib/unwind/frame.h"
#include "uapi/netlink.h"
#include "util/newfile.h"

/* A chunk is written once it holds so much. A file that is cut short loses at most that. */
#define CHUNK_FULL	(64U << 10)
#define MOVES_ROOM	((CHUNK_FULL / sizeof(struct item_event) + 2) * MAX_POSITION_SIZE)
/* Beyond that, one event with its probe, task, time and stack always fits, and the positions. */
#define CHUNK_ROOM	(CHUNK_FULL + (128U << 10) + MOVES_ROOM)
#define ZSTD_LEVEL	1
#define KNOWN_WORDS	4096
#define SHORT_PAYLOAD	16	/* that of most events is no longer */

/* The probes or frames that the file already defines, by index. */
struct defined {
	bool *has;
	size_t size;
};

struct tctl_writer {
	char *position;
	char *limit;		/* NULL before the first write, and after an error */
	uint64_t time;
	struct defined probes, frames;
	struct file_task tasks[TASK_SLOTS];
	/*
	 * These are the first words of hits without a stack or a SYM that have been
	 * written. A record with the same first word has a valid size, and a probe that the
	 * file defines.
	 */
	uint64_t known_words[KNOWN_WORDS];
	struct positions positions;
	uint8_t *moves_end;
	uint8_t moves[MOVES_ROOM];	/* the content of the chunk's ITEM_POSITIONS */
	uint32_t positions_at;		/* its offset, once it is among the items */

	uint64_t nr_events;	/* in all files */
	uint64_t events_before;	/* the present file */
	struct rotation rotation;
	struct tctl_reader_info info;	/* the next two stand for its strings */
	char session[TRACECTL_MAX_SESSION + 1];
	char arch[ARCH_NAME_SIZE];

	struct newfile file;
	char *name;
	int error;
	ZSTD_CCtx *zstd;
	struct chunk_header *packed;
	struct chunk_header chunk;
	char items[CHUNK_ROOM];
};

static int fail_writer(struct tctl_writer *writer, int err)
{
	writer->error = err;
	writer->limit = NULL;
	return lib_error(-err, "cannot write %s: %s", writer->name, strerror(-err));
}

static void *begin_item(struct tctl_writer *writer, enum item_type type, uint32_t id, size_t size)
{
	struct item *item = (struct item *)writer->position;

	*item = (struct item){ .type = type, .id = id };
	writer->position += size;
	return item;
}

static void put_string(struct tctl_writer *writer, const char *text)
{
	if (text)
		writer->position = mempcpy(writer->position, text,
					   MIN(strlen(text), TRACECTL_MAX_TEXT));
	*writer->position++ = '\0';
}

static void pad_item(struct tctl_writer *writer, const struct item *item)
{
	while ((writer->position - (const char *)item) % 8)
		*writer->position++ = '\0';
}

static void end_item(struct tctl_writer *writer, struct item *item)
{
	pad_item(writer, item);
	item->size = writer->position - (char *)item;
}

/* No event may follow this in the chunk. */
static void put_positions(struct tctl_writer *writer)
{
	struct item *item;

	if (writer->moves_end == writer->moves)
		return;
	writer->positions_at = writer->position - writer->items;
	item = begin_item(writer, ITEM_POSITIONS, 0, sizeof(*item));
	writer->position = mempcpy(writer->position, writer->moves,
				   writer->moves_end - writer->moves);
	end_item(writer, item);
	writer->moves_end = writer->moves;
	memset(&writer->positions, 0, sizeof(writer->positions));
}

static int write_bytes(struct tctl_writer *writer, const void *data, size_t size)
{
	int err = newfile_write(&writer->file, data, size);

	if (err)
		return fail_writer(writer, err);
	writer->rotation.size += size;
	writer->limit = writer->items + rotation_room(&writer->rotation, CHUNK_FULL);
	return 0;
}

static int write_chunk(struct tctl_writer *writer)
{
	struct chunk_header *chunk = &writer->chunk;
	size_t size, stored;

	put_positions(writer);
	size = writer->position - writer->items;
	stored = size;
	if (!size)
		return 0;
	if (writer->zstd) {
		/* Compression fails if the result would be no smaller. */
		size_t packed = ZSTD_compressCCtx(writer->zstd, writer->packed + 1, size - 1,
						  writer->items, size, ZSTD_LEVEL);

		if (!ZSTD_isError(packed)) {
			chunk = writer->packed;
			stored = packed;
		}
	}
	*chunk = (struct chunk_header){
		.stored_size = stored,
		.size = size,
		.flags = chunk == writer->packed ? CHUNK_ZSTD : 0,
		.positions = writer->positions_at,
	};
	memcpy(chunk->magic, CHUNK_MAGIC, sizeof(chunk->magic));
	chunk->checksum = chunk_checksum(chunk, stored);

	writer->position = writer->items;
	writer->positions_at = 0;
	writer->time = 0;
	memset(writer->tasks, 0, sizeof(writer->tasks));
	return write_bytes(writer, chunk, sizeof(*chunk) + stored);
}

static void put_info(struct tctl_writer *writer)
{
	struct item_info *info = begin_item(writer, ITEM_INFO, writer->info.nr_cpus, sizeof(*info));
	struct item_part *part;

	info->item.flags = writer->info.flags;
	info->clock_offset = writer->info.clock_offset;
	put_string(writer, writer->session);
	put_string(writer, writer->arch);
	end_item(writer, &info->item);
	if (!writer->rotation.max_size)
		return;
	part = begin_item(writer, ITEM_PART, writer->rotation.nr_gaps, sizeof(*part));
	part->number = writer->rotation.number;
	part->events_before = writer->events_before;
	end_item(writer, &part->item);
}

static int begin_file(struct tctl_writer *writer)
{
	struct file_header header = { .version = FILE_VERSION };
	int err;

	/* In this order a full disk costs the new file, not the old one. */
	memcpy(header.magic, FILE_MAGIC, sizeof(header.magic));
	if (write_bytes(writer, &header, sizeof(header)))
		return writer->error;
	err = newfile_publish(&writer->file);
	if (err)
		return fail_writer(writer, err);
	put_info(writer);
	return 0;
}

static int end_file(struct tctl_writer *writer)
{
	int err;

	put_positions(writer);
	end_item(writer, begin_item(writer, ITEM_END, 0, sizeof(struct item)));
	if (write_chunk(writer))
		return writer->error;
	err = newfile_close(&writer->file);
	return err ? fail_writer(writer, err) : 0;
}

/* Begins the file if need be, and ends a full chunk. */
static int make_room(struct tctl_writer *writer)
{
	if (writer->error)
		return fail_writer(writer, writer->error);
	if (!writer->limit)
		return begin_file(writer);
	return writer->position < writer->limit ? 0 : write_chunk(writer);
}

/* Ends a chunk that is full among the items before an event. The file must go on. */
static int make_room_within(struct tctl_writer *writer)
{
	return writer->position < writer->items + CHUNK_FULL ? 0 : write_chunk(writer);
}

static bool is_defined(const struct defined *defined, uint32_t index)
{
	return index < defined->size && defined->has[index];
}

static int set_defined(struct tctl_writer *writer, struct defined *defined, uint32_t index)
{
	if (index >= defined->size) {
		size_t size = 2 * (size_t)index + 64;
		bool *has = realloc(defined->has, size);

		if (!has)
			return fail_writer(writer, -ENOMEM);
		memset(has + defined->size, 0, size - defined->size);
		*defined = (struct defined){ has, size };
	}
	defined->has[index] = true;
	return 0;
}

static void put_labels(struct tctl_writer *writer, struct item *item, const struct labels *labels)
{
	uint64_t size = labels->size;

	item->flags |= PROBE_LABELS;
	pad_item(writer, item);
	writer->position = mempcpy(writer->position, &size, sizeof(size));
	writer->position = mempcpy(writer->position, labels->data, size);
}

static int define_probe(struct tctl_writer *writer, const struct probe *probe)
{
	struct item_probe *item = begin_item(writer, ITEM_PROBE, probe->pub.id, sizeof(*item));

	item->address = probe->pub.address;
	item->slower_than = probe->pub.slower_than;
	item->kind = probe->pub.kind;
	item->flags = probe->pub.flags;
	item->sample = probe->pub.sample;
	item->max_rate = probe->pub.max_rate;
	item->ret_type = probe->ret_type;
	item->nr_fields = probe->nr_fields;
	if (probe->nr_fields)
		writer->position = mempcpy(writer->position, probe->fields,
					   probe->nr_fields * sizeof(*probe->fields));
	put_string(writer, probe->pub.name);
	put_string(writer, probe->pub.file);
	put_string(writer, probe->pub.text);
	if (probe->labels.size)
		put_labels(writer, &item->item, &probe->labels);
	end_item(writer, &item->item);
	return set_defined(writer, &writer->probes, probe->pub.index);
}

static int define_frame(struct tctl_writer *writer, const struct frame *frame)
{
	struct item_frame *item = begin_item(writer, ITEM_FRAME, frame->index, sizeof(*item));

	item->item.flags = frame->pub.flags;
	item->address = frame->pub.address;
	item->offset = frame->pub.offset;
	put_string(writer, frame->pub.function);
	put_string(writer, frame->pub.file);
	end_item(writer, &item->item);
	return set_defined(writer, &writer->frames, frame->index) ?: make_room_within(writer);
}

/* No chunk may end between this and the event. */
static int put_stack(struct tctl_writer *writer, const struct tctl_event *event)
{
	const struct tctl_frame *frame;
	uint32_t ids[MAX_FRAMES], count;
	struct item_stack *item;

	for (count = 0; count < MAX_FRAMES && (frame = tctl_event_frame(event, count)); count++) {
		ids[count] = frame_of(frame)->index;
		if (!is_defined(&writer->frames, ids[count]) &&
		    define_frame(writer, frame_of(frame)))
			return writer->error;
	}
	item = begin_item(writer, ITEM_STACK, count, sizeof(*item) + count * sizeof(*ids));
	item->item.flags = tctl_event_stack_is_cut(event) ? STACK_CUT : 0;
	memcpy(item->frames, ids, count * sizeof(*ids));
	end_item(writer, &item->item);
	return 0;
}

/* This may end a chunk, so it comes before put_stack(). */
static int define_symbols(struct tctl_writer *writer, const struct event *event)
{
	for (unsigned int i = 0; i < event->nr_symbols; i++) {
		const struct frame *frame = frame_of(event->symbols[i]);

		if (frame && !is_defined(&writer->frames, frame->index) &&
		    define_frame(writer, frame))
			return writer->error;
	}
	return 0;
}

/* No chunk may end between this and the event. */
static void put_symbols(struct tctl_writer *writer, const struct event *event)
{
	struct item_stack *item = begin_item(writer, ITEM_SYMBOLS, event->nr_symbols,
					     sizeof(*item) + event->nr_symbols * sizeof(uint32_t));

	for (unsigned int i = 0; i < event->nr_symbols; i++)
		item->frames[i] = event->symbols[i] ? frame_of(event->symbols[i])->index : NO_SYMBOL;
	end_item(writer, &item->item);
}

/* Writes the items that name the code which @event refers to. */
static int put_frames(struct tctl_writer *writer, const struct tctl_event *event)
{
	const struct event *decoded = event_with_fields(event);

	if (define_symbols(writer, decoded) ||
	    (event->flags & TCTL_EVENT_HAS_STACK && put_stack(writer, event)))
		return writer->error;
	if (decoded->nr_symbols)
		put_symbols(writer, decoded);
	return 0;
}

static inline const struct file_task *task_of(const struct tracectl_record *record)
{
	return (const void *)record + offsetof(struct tracectl_record, pid);
}

static inline uint64_t word_at(const void *data, size_t index)
{
	uint64_t word;

	memcpy(&word, data + index * sizeof(word), sizeof(word));
	return word;
}

static inline bool same_task(const struct file_task *a, const struct file_task *b)
{
	return word_at(a, 0) == word_at(b, 0) && word_at(a, 1) == word_at(b, 1) &&
	       word_at(a, 2) == word_at(b, 2);
}

static inline uint64_t *known_word_slot(struct tctl_writer *writer,
					const struct tracectl_record *record)
{
	return &writer->known_words[(2 * record->probe + record->type) % KNOWN_WORDS];
}

/* Puts the header of an item for the first @size bytes of @record at @to, and returns its end. */
static inline char *put_header(char *to, const struct tracectl_record *record, size_t size,
			       uint32_t delay, uint32_t cpu)
{
	struct item_event *item = (struct item_event *)to;

	size -= sizeof(*record) - sizeof(*item);
	memcpy(&item->item, record, sizeof(item->item));
	item->item.size = size;
	item->delay = delay;
	item->cpu = cpu;
	return to + size;
}

/* Puts the payload of that item, from byte @at on. It is too short for a call of memcpy() to pay. */
static inline void put_payload(char *to, const struct tracectl_record *record, size_t size,
			       size_t at)
{
	for (; at + sizeof(*record) < size; at += 8)
		memcpy(to + sizeof(struct item_event) + at, (const char *)(record + 1) + at, 8);
}

/* Puts a whole event, and may read and write up to SHORT_PAYLOAD bytes too many. */
static inline char *put_event_quickly(char *to, const struct tracectl_record *record, size_t size,
				      uint32_t delay, uint32_t cpu)
{
	memcpy(to + sizeof(struct item_event), record + 1, SHORT_PAYLOAD);
	if (__builtin_expect(size > sizeof(*record) + SHORT_PAYLOAD, 0))
		put_payload(to, record, size, SHORT_PAYLOAD);
	return put_header(to, record, size, delay, cpu);
}

/* Notes that the event in @item, which has just been put, has the position @frame. */
static inline void put_position(struct tctl_writer *writer, struct item *item, uint32_t probe,
				uint64_t frame, uint32_t cpu)
{
	uint64_t *slot = position_slot(&writer->positions, probe, cpu);

	if (*slot == frame)
		return;
	*slot = frame;
	item->flags |= EVENT_MOVED;
	writer->moves_end = position_put(&writer->positions, writer->moves_end, frame, cpu);
}

/* Writes the items that set the task of @record and the clock, where they are needed. */
static inline void put_task_and_time(struct tctl_writer *writer,
				     const struct tracectl_record *record, uint32_t cpu,
				     uint64_t time)
{
	const struct file_task *task = task_of(record);
	uint32_t slot = cpu % TASK_SLOTS;

	if (!same_task(&writer->tasks[slot], task)) {
		struct item_task *item = begin_item(writer, ITEM_TASK, slot, sizeof(*item));

		memcpy(&item->task, task, sizeof(*task));
		writer->tasks[slot] = item->task;
		end_item(writer, &item->item);
	}
	/* This is also true where the time goes back. */
	if (time - writer->time > UINT32_MAX) {
		struct item_time *item = begin_item(writer, ITEM_TIME, 0, sizeof(*item));

		item->time = time;
		writer->time = time;
		end_item(writer, &item->item);
	}
}

static inline int need_probe(struct tctl_writer *writer, const struct tctl_probe *probe)
{
	if (!probe || is_defined(&writer->probes, probe->index))
		return 0;
	return define_probe(writer, probe_of(probe));
}

/* Writes @gap again, with the time and the CPU of the file's first event. */
static int repeat_gap(struct tctl_writer *writer, const struct lasting_gap *gap,
		      const struct tctl_event *first)
{
	if (need_probe(writer, gap->probe))
		return writer->error;
	put_task_and_time(writer, &gap->record, first->cpu, first->time);
	memcpy(writer->position + sizeof(struct item_event), &gap->payload, sizeof(gap->payload));
	writer->position = put_header(writer->position, &gap->record,
				      sizeof(gap->record) + sizeof(gap->payload),
				      first->time - writer->time, first->cpu);
	writer->time = first->time;
	return make_room_within(writer);
}

static void forget_definitions(struct tctl_writer *writer)
{
	free(writer->probes.has);
	free(writer->frames.has);
	writer->probes = (struct defined){};
	writer->frames = (struct defined){};
	memset(writer->known_words, 0, sizeof(writer->known_words));
	/*
	 * A word of zeroes would match the empty slot 0. This value belongs in another
	 * slot, so it matches nothing.
	 */
	writer->known_words[0] = UINT64_MAX;
}

/* Opens the file that has the writer's name, which is NULL if memory was short. */
static int create_file(struct tctl_writer *writer)
{
	int err = writer->name ? newfile_open(&writer->file, writer->name) : -ENOMEM;

	return err ? lib_error(-err, "cannot create %s: %s", writer->name ?: "a trace file",
			       strerror(-err)) : 0;
}

/* Ends the full file, and begins the next with @first. */
static int rotate(struct tctl_writer *writer, const struct tctl_event *first)
{
	struct rotation *rotation = &writer->rotation;
	const struct newfile old = writer->file;
	char *name;
	int err;

	if (end_file(writer))
		return writer->error;
	name = rotation_next(rotation);
	if (!name)
		return fail_writer(writer, -ENOMEM);
	free(writer->name);
	writer->name = name;
	writer->events_before = writer->nr_events;
	forget_definitions(writer);

	err = create_file(writer) ?: begin_file(writer) ?: rotation_remove_oldest(rotation);
	tctl_writer_on_interrupt(writer, old.interrupted, old.context);
	for (unsigned int i = 0; i < rotation->nr_gaps && !err; i++)
		err = repeat_gap(writer, &rotation->gaps[i], first);
	if (err) {
		writer->error = err;
		writer->limit = NULL;
	}
	return err;
}

static __attribute__((noinline))
int make_room_for(struct tctl_writer *writer, const struct tctl_event *event)
{
	if (make_room(writer))
		return writer->error;
	return writer->limit == writer->items ? rotate(writer, event) : 0;
}

/* Writes the items that must come before @event. */
static int put_context(struct tctl_writer *writer, const struct tctl_event *event)
{
	if ((uintptr_t)writer->position >= (uintptr_t)writer->limit && make_room_for(writer, event))
		return writer->error;
	if ((event->flags & TCTL_EVENT_HAS_STACK || event_has_symbols(event)) &&
	    put_frames(writer, event))
		return writer->error;
	if (need_probe(writer, event->type == TCTL_EVENT_LOST ? event->lost.probe : event->probe))
		return writer->error;
	put_task_and_time(writer, event_record(event), event->cpu, event->time);
	return 0;
}

int tctl_writer_add(struct tctl_writer *writer, const struct tctl_event *event)
{
	const struct tracectl_record *record = event_record(event);
	uint64_t frame = record_frame(record);
	size_t size = record->size - (frame ? sizeof(frame) : 0);
	struct item *item;

	if (put_context(writer, event))
		return writer->error;
	item = (struct item *)writer->position;
	if (event->flags & TCTL_EVENT_HAS_STACK) {
		if (event_stack(event))
			size = (const void *)event_stack(event) - (const void *)record;
	} else if (event->type <= TCTL_EVENT_MARKER && !event_has_symbols(event) &&
		   (frame || !(record->flags & TRACECTL_RECORD_F_FRAME))) {
		*known_word_slot(writer, record) = word_at(record, 0);
	}
	put_payload(writer->position, record, size, 0);
	writer->position = put_header(writer->position, record, size, event->time - writer->time,
				      event->cpu);
	if (frame)
		put_position(writer, item, record->probe, frame, event->cpu);
	else
		item->flags &= ~TRACECTL_RECORD_F_FRAME;
	writer->time = event->time;
	writer->nr_events++;
	if (event->type > TCTL_EVENT_MARKER && writer->rotation.max_size)
		rotation_note(&writer->rotation, event);
	return 0;
}

/* Copies the records after @last that need no item before them, straight from their ring. */
static int copy_run(struct tctl_writer *writer, struct merge *merge,
		    const struct tracectl_record *last, uint32_t cpu, int64_t time_offset)
{
	const struct tracectl_record *record = (const void *)last + last->size;
	const struct file_task task = writer->tasks[cpu % TASK_SLOTS];
	uint64_t time = writer->time - time_offset, limit;
	const void *end = merge_run(merge, &limit);
	char *position = writer->position;
	int count = 0;

	/* Items are shorter than their records. */
	if (end - (const void *)record > writer->limit - position)
		end = (const void *)record + (writer->limit - position);
	limit = MIN(limit, time + UINT32_MAX);
	/* This margin lets the loop read a little beyond a record that it has accepted. */
	end -= SHORT_PAYLOAD;
	if ((const void *)record > end)
		return 0;

	while (*known_word_slot(writer, record) == word_at(record, 0)) {
		size_t size = record->size;
		uint64_t now;

		if ((const void *)record + size > end)
			break;
		now = record->time;
		if (now >= limit || !same_task(&task, task_of(record)))
			break;
		if (record->flags & TRACECTL_RECORD_F_FRAME) {
			struct item *item = (struct item *)position;

			position = put_event_quickly(position, record, size - 8, now - time, cpu);
			put_position(writer, item, record->probe,
				     word_at((const void *)record + size - 8, 0), cpu);
		} else {
			position = put_event_quickly(position, record, size, now - time, cpu);
		}
		time = now;
		last = record;
		record = (const void *)record + size;
		count++;
	}
	writer->position = position;
	writer->time = time + time_offset;
	writer->nr_events += count;
	merge_skip(merge, last);
	return count;
}

int tctl_writer_add_run(struct tctl_writer *writer, const struct tctl_event *event)
{
	const struct tctl_reader *reader = event_reader(event);
	int err = tctl_writer_add(writer, event);

	if (err || !reader->merge || event->type > TCTL_EVENT_MARKER ||
	    event_record(event)->time < reader->earliest)
		return err;
	return copy_run(writer, reader->merge, event_record(event), event->cpu,
			reader->time_offset);
}

void tctl_writer_on_interrupt(struct tctl_writer *writer, void (*fn)(void *context), void *context)
{
	writer->file.interrupted = fn;
	writer->file.context = context;
}

int tctl_writer_flush(struct tctl_writer *writer)
{
	return make_room(writer) ?: write_chunk(writer);
}

void tctl_writer_abort(struct tctl_writer *writer)
{
	if (!writer)
		return;
	newfile_close(&writer->file);
	ZSTD_freeCCtx(writer->zstd);
	free(writer->packed);
	free(writer->frames.has);
	free(writer->probes.has);
	free(writer->rotation.path);
	free(writer->name);
	free(writer);
}

int tctl_writer_close(struct tctl_writer *writer)
{
	int err = make_room(writer) ?: end_file(writer);

	tctl_writer_abort(writer);
	return err;
}

static int set_up_writer(struct tctl_writer *writer, const char *path,
			 const struct tctl_writer_opts *opts)
{
	int err;

	forget_definitions(writer);
	writer->position = writer->items;
	writer->moves_end = writer->moves;
	writer->file.fd = STDOUT_FILENO;
	if (opts->flags & TCTL_WRITER_ZSTD) {
		writer->zstd = ZSTD_createCCtx();
		writer->packed = malloc(sizeof(*writer->packed) + CHUNK_ROOM);
		if (!writer->zstd || !writer->packed)
			return lib_no_memory();
	}
	if (opts->max_size || opts->max_files) {
		err = rotation_init(&writer->rotation, path, opts->max_size, opts->max_files);
		if (err)
			return err;
		writer->name = rotation_next(&writer->rotation);
	} else if (strcmp(path, "-")) {
		writer->name = strdup(path);
	} else {
		writer->name = strdup("standard output");
		return writer->name ? 0 : lib_no_memory();
	}
	return create_file(writer);
}

struct tctl_writer *tctl_writer_open(const char *path, struct tctl_reader *reader,
				     const struct tctl_writer_opts *user_opts)
{
	struct tctl_writer_opts opts;
	struct tctl_writer *writer;

	if (lib_copy_opts(&opts, sizeof(opts), user_opts))
		return NULL;
	if (opts.flags & ~(uint64_t)TCTL_WRITER_ZSTD) {
		lib_error(EINVAL, "unknown flags for a trace file");
		return NULL;
	}
	writer = calloc(1, sizeof(*writer));
	if (!writer) {
		lib_no_memory();
		return NULL;
	}
	if (set_up_writer(writer, path, &opts)) {
		tctl_writer_abort(writer);
		return NULL;
	}

	writer->info = reader->info;
	snprintf(writer->session, sizeof(writer->session), "%s", reader->info.session ?: "");
	snprintf(writer->arch, sizeof(writer->arch), "%s", reader->info.arch ?: "");
	return writer;
}
