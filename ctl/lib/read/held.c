// SPDX-License-Identifier: GPL-2.0-only
/*
 * Copies events, and gives them again. A million allocations may come from a dozen places, so
 * each distinct list of frames is stored once, and counts its users.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "lib/read/held.h"
#include "lib/unwind/frame.h"

static size_t size_of_names(unsigned int count)
{
	return sizeof(struct names) + count * sizeof(struct tctl_frame *);
}

static uint64_t hash_frames(uint64_t hash, const struct tctl_frame **frames, unsigned int count)
{
	for (unsigned int i = 0; i < count; i++) {
		hash = (hash ^ (uintptr_t)frames[i]) * 0xff51afd7ed558ccdULL;
		hash ^= hash >> 29;
	}
	return hash;
}

bool names_have_same_stack(const struct names *a, const struct names *b)
{
	return a == b || (a->nr_frames == b->nr_frames && a->cut == b->cut &&
			  !memcmp(a->frames, b->frames, a->nr_frames * sizeof(*a->frames)));
}

/* Returns the pool's copy of @wanted, with one more user, or NULL if there is no room. */
static struct names *share_names(struct name_pool *pool, struct names *wanted)
{
	unsigned int count = wanted->nr_frames + wanted->nr_symbols;
	struct names *names;

	for (; (names = table_find(&pool->by_key, wanted->key)); wanted->key++) {
		if (names->nr_frames == wanted->nr_frames && names->cut == wanted->cut &&
		    names->nr_symbols == wanted->nr_symbols &&
		    !memcmp(names->frames, wanted->frames, count * sizeof(*names->frames))) {
			names->users++;
			return names;
		}
	}
	if (pool->bytes + size_of_names(count) > MAX_NAMES_BYTES)
		return NULL;
	names = table_get(&pool->by_key, wanted->key, size_of_names(count));
	if (!names)
		return NULL;
	pool->bytes += size_of_names(count);
	wanted->users = 1;
	return memcpy(names, wanted, size_of_names(count));
}

static struct names *name_event(struct name_pool *pool, const struct tctl_event *pub)
{
	_Alignas(struct names) char room[sizeof(struct names) +
					 (MAX_FRAMES + MAX_VALUES) * sizeof(struct tctl_frame *)];
	const struct event *event = event_with_fields(pub);
	struct names *names = (struct names *)room;
	const struct tctl_frame *frame;
	unsigned int count = 0;

	while (count < MAX_FRAMES && (frame = tctl_event_frame(pub, count)))
		names->frames[count++] = frame;
	memcpy(names->frames + count, event->symbols, event->nr_symbols * sizeof(frame));
	names->nr_frames = count;
	names->nr_symbols = event->nr_symbols;
	names->cut = tctl_event_stack_is_cut(pub);
	names->stack_hash = hash_frames(names->cut, names->frames, count);
	names->key = hash_frames(names->stack_hash, names->frames + count, names->nr_symbols);
	return share_names(pool, names);
}

void names_put(struct name_pool *pool, struct names *names)
{
	if (!names || --names->users)
		return;
	table_remove(&pool->by_key, names->key);
	pool->bytes -= size_of_names(names->nr_frames + names->nr_symbols);
	free(names);
}

void name_pool_free(struct name_pool *pool)
{
	table_free(&pool->by_key, free);
}

/* Returns the size of the event's record without its raw stack. */
static size_t size_to_keep(const struct event *event)
{
	const void *stack = event->pub.flags & TCTL_EVENT_HAS_STACK ? event_stack(&event->pub) : NULL;

	if (!stack)
		return event->record->size;
	return stack - (const void *)event->record + (record_frame(event->record) ? 8 : 0);
}

size_t held_size(const struct tctl_reader *reader)
{
	return sizeof(struct held) + size_to_keep(&reader->event);
}

bool held_fill(struct name_pool *pool, struct tctl_reader *reader, struct held *held)
{
	const struct event *event = &reader->event;
	struct tracectl_record *copy = (void *)(held + 1);
	uint64_t frame = record_frame(event->record);
	size_t size = size_to_keep(event);

	*held = (struct held){ .cpu = event->pub.cpu };
	memcpy(copy, event->record, size);
	if (!event_has_names(&event->pub))
		return true;

	copy->size = size;
	if (frame)
		memcpy((char *)copy + size - sizeof(frame), &frame, sizeof(frame));
	else
		copy->flags &= ~TRACECTL_RECORD_F_FRAME;
	held->names = name_event(pool, &event->pub);
	return held->names;
}

int held_give(struct tctl_reader *reader, const struct held *held,
	      const struct tracectl_record *record)
{
	reader->event.names = held->names;
	reader->event.named_record = held->names ? record : NULL;
	return event_decode(reader, record, held->cpu);
}

void *held_derive(union record_room *room, const struct held *first, unsigned int type,
		  uint64_t time)
{
	const struct tracectl_record *hit = held_record(first);
	size_t from = sizeof(*hit) + record_payload_size(hit->type);
	size_t to = sizeof(*hit) + record_payload_size(type);
	struct tracectl_record *record = &room->header;
	struct span_payload *payload = (void *)(record + 1);
	uint64_t frame = hit->size > from ? record_frame(hit) : 0;
	size_t fields = hit->size - from - (frame ? sizeof(frame) : 0);

	/* What is cut off a record of the greatest size reads as null. */
	fields = MIN(fields, sizeof(*room) - to - sizeof(frame));
	*record = *hit;
	record->type = type;
	record->time = time;
	record->size = to + fields;
	record->flags &= TRACECTL_RECORD_F_MASKS | TRACECTL_RECORD_F_STACK |
			 TRACECTL_RECORD_F_NO_VALUE;
	memset(payload, 0, to - sizeof(*record));
	memcpy(room->bytes + to, (const char *)hit + from, fields);

	if (record_is_of_exit(hit)) {
		record->flags |= TRACECTL_RECORD_F_ARGS;
		if (hit->flags & TRACECTL_RECORD_F_TAIL)
			record->flags |= TRACECTL_RECORD_F_NO_VALUE;
		payload->value = ((const struct span_payload *)(hit + 1))->value;
	}
	if (frame && type == TRACECTL_RECORD_OPEN) {
		memcpy(room->bytes + record->size, &frame, sizeof(frame));
		record->size += sizeof(frame);
		record->flags |= TRACECTL_RECORD_F_FRAME;
	}
	return payload;
}
