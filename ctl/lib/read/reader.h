/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What the reader of a session (live.c) and the reader of a file (file/reader.c)
 * share. Each has a zeroed tctl_reader as its first member, sets @next, @release, @fd
 * and @info, and passes its records through event_decode().
 *
 * A reader holds one event at a time, as its own first member. That is how the
 * functions that take only an event find their reader.
 */
#ifndef LIB_READ_READER_H
#define LIB_READ_READER_H

#include <stdbool.h>

#include "lib/base/probe.h"
#include "lib/read/derived.h"
#include "uapi/record.h"
#include "util/kinds.h"

#define MAX_ERRNO	4095
#define MAX_VALUES	(TRACECTL_MAX_FIELDS + 1)	/* of an event, with its result */
#define VALUE_TEXT_SIZE	512

struct event {
	struct tctl_event pub;
	const struct tracectl_record *record;
	/* If the record is @named_record, it was held, and has these frames and symbols. */
	const struct tracectl_record *named_record;
	const struct names *names;

	/* The rest is filled in only when the caller asks for a value or a frame. */
	bool decoded;
	unsigned int nr_args;
	struct tctl_value args[TRACECTL_MAX_FIELDS];
	struct tctl_value ret;
	const struct tracectl_record_stack *stack;
	bool unwound;		/* the unwinder holds its frames */
	struct tctl_position position;
	/* The code that each readable SYM points to, or NULL, in the order of decoding. */
	unsigned int nr_symbols;
	const struct tctl_frame *symbols[MAX_VALUES];
	char texts[MAX_VALUES][VALUE_TEXT_SIZE];
};

/* A reader gets an unwinder when it is opened for stacks, or when it first needs one. */
struct unwinder;
struct groups;
struct stage;

typedef int reader_next_fn(struct tctl_reader *reader, const struct tctl_event **event);

struct tctl_reader {
	struct event event;
	struct probe_table probes;
	struct tctl_reader_info info;
	enum tctl_reader_state state;
	int fd;
	/* An event's time is that of its record, or @earliest if that is later, plus this. */
	int64_t time_offset;
	uint64_t earliest;
	bool stack_is_cut;	/* valid once the event's first frame has been asked for */

	reader_next_fn *next;
	/* If set, serves tctl_reader_finish(). */
	int (*finish)(struct tctl_reader *reader);
	/* Frees the embedding structure; the probes and the unwinder are gone. */
	void (*release)(struct tctl_reader *reader);
	/* If set, serves tctl_event_frame(): a file holds frames already named. */
	const struct tctl_frame *(*frame)(struct tctl_reader *reader, unsigned int index);
	/* If set, serves reader_symbol() likewise, for the event's SYM number @index. */
	const struct tctl_frame *(*symbol)(struct tctl_reader *reader, unsigned int index);
	/* If set, tries to add the probe @id, which a loss or a gap names. */
	void (*fetch_probe)(struct tctl_reader *reader, uint32_t id);
	/* If set, it is told of each new probe of a known kind. */
	void (*note_probe)(struct tctl_reader *reader, const struct probe *probe);

	/*
	 * If set, the event's record is this merge's first, unless it is a LOST, and a writer
	 * may take the hits that follow it.
	 */
	struct merge *merge;
	struct unwinder *unwinder;
	struct groups *groups;		/* NULL for a file */
	struct stage *stage;		/* a file has one only for TCTL_READER_OPEN */
	bool has_tree_records;		/* a TREE record is no unknown one */

	/* Bit n is set once the reader has given a gap of cause n. */
	uint32_t gaps;
	/* It has given a loss that may have taken the record of a gap. */
	bool lost_notices;

	/* Where warnings go, if anywhere. */
	tctl_message_fn *message;
	void *context;
	/* Bit n is set once a warning has named unknown number n; see first_warning(). */
	uint64_t warned_kinds, warned_field_types, warned_record_types;
	bool warned_arch;
	bool hinted_ret;
};

static inline struct tctl_reader *event_reader(const struct tctl_event *event)
{
	return (struct tctl_reader *)event;
}

/* Every event has a record. For overwritten records the merge makes up a LOST record. */
static inline const struct tracectl_record *event_record(const struct tctl_event *event)
{
	return event_reader(event)->event.record;
}

#define DECODED_TREE	2

/*
 * Makes @record the reader's event. It is untrusted, but the caller vouches
 * that it is aligned to 8 and that record->size bytes, at least 8, are there
 * and stay there. Returns 1; 0 for a record to skip; -EBADMSG for a malformed
 * one; or -ENOKEY, with no error set, if its probe is not in reader->probes. A TREE
 * record is no event: only the record and the CPU are set, and the result is DECODED_TREE.
 */
int event_decode(struct tctl_reader *reader, const struct tracectl_record *record,
		 unsigned int cpu);

/* Returns whether records and events of @type have a probe with fields, and may have a stack. */
static inline bool type_has_fields(unsigned int type)
{
	return type <= TRACECTL_RECORD_MARKER || type == TRACECTL_RECORD_SPAN ||
	       type == TRACECTL_RECORD_OPEN;
}

/* Returns the size of what lies between the header of a record with fields and those fields. */
static inline size_t record_payload_size(unsigned int type)
{
	if (type == TRACECTL_RECORD_OPEN)
		return sizeof(struct open_payload);
	if (type == TRACECTL_RECORD_SPAN)
		return sizeof(struct span_payload);
	return type == TRACECTL_RECORD_EXIT ? sizeof(struct tracectl_record_exit) : 0;
}

/* Returns whether @record, which has fields, is an exit or was derived from one. */
static inline bool record_is_of_exit(const struct tracectl_record *record)
{
	return record->type == TRACECTL_RECORD_EXIT ||
	       (record->type > TRACECTL_RECORD_MARKER && record->flags & TRACECTL_RECORD_F_ARGS);
}

/* Returns when the call of an EXIT, or a SPAN, began. */
static inline uint64_t record_began(const struct tracectl_record *record)
{
	return record->time - ((const struct tracectl_record_exit *)(record + 1))->duration;
}

/* Tells threads apart. The idle tasks of all CPUs have the TID 0. */
static inline uint64_t record_thread_key(const struct tracectl_record *record, unsigned int cpu)
{
	return record->tid ?: (uint64_t)(cpu + 1) << 32;
}

/* Returns the thread of a notice that is about it alone, or 0 if it is about the process. */
static inline uint32_t record_only_thread(const struct tracectl_record *record)
{
	return record->flags & TRACECTL_RECORD_F_THREAD ? record->tid : 0;
}

static inline bool probe_has_exits(const struct tctl_probe *probe)
{
	return !(probe->flags & TCTL_RULE_ENTRY_ONLY) && !kind_has(probe->kind, KIND_NO_EXIT);
}

/* Returns whether some value of @event may be a SYM. */
static inline bool event_has_symbols(const struct tctl_event *event)
{
	return type_has_fields(event->type) && probe_of(event->probe)->has_symbols;
}

/* Returns the frame at the end of the record of a hit or an open call, or 0 if it has none. */
static inline uint64_t record_frame(const struct tracectl_record *record)
{
	if (!(record->flags & TRACECTL_RECORD_F_FRAME) || !type_has_fields(record->type) ||
	    record->size < sizeof(*record) + sizeof(uint64_t))
		return 0;
	return ((const uint64_t *)record)[record->size / sizeof(uint64_t) - 1];
}

/* Returns the raw stack at the end of the record, with its lengths checked, or NULL. */
const struct tracectl_record_stack *event_stack(const struct tctl_event *event);

/* Returns the event with its values decoded. */
const struct event *event_with_fields(const struct tctl_event *event);

/* code.c */

/* Gives an unwinder to a reader that has none, and returns whether it could. */
bool reader_start_unwinder(struct tctl_reader *reader);
/* Warns if the unwinder has something to say about its last look-up. */
void reader_pass_on_warning(struct tctl_reader *reader);
/* Names the code at @address, which is the next SYM of the reader's event, or returns NULL. */
const struct tctl_frame *reader_symbol(struct tctl_reader *reader, uint64_t address);

/* stage.c */

/*
 * Makes the reader of a file give only losses and gaps, and at its end what is open, as
 * TCTL_READER_OPEN asks. Call it once @next is set. tctl_reader_close() undoes it.
 */
int reader_list_open_only(struct tctl_reader *reader);

/* text.c */

/* Sets the text of @value, if it has one. @field is as for labels_name(). */
void event_add_text(struct event *event, struct tctl_value *value, uint32_t field);

/* unknown.c */

void reader_message(struct tctl_reader *reader, enum tctl_level level, const char *format, ...)
	__attribute__((format(printf, 3, 4), cold));
#define reader_warn(reader, ...) reader_message(reader, TCTL_WARNING, __VA_ARGS__)
/* Adds a probe as probe_table_add() does, and tells of fields that will be left out. */
int reader_add_probe(struct tctl_reader *reader, const struct probe *from);
/* Counts and tells of a record of an unknown type, and returns 0. */
int reader_skip_record(struct tctl_reader *reader, const struct tracectl_record *record)
	__attribute__((cold));
/*
 * Does the same for a record whose probe is of an unknown kind. Returns -ENOKEY
 * instead if the reader does not have the probe at all.
 */
int reader_skip_probe(struct tctl_reader *reader, const struct tracectl_record *record)
	__attribute__((cold));

#endif /* LIB_READ_READER_H */
