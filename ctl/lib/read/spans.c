// SPDX-License-Identifier: GPL-2.0-only
/*
 * The open spans. Each process has a table for each pair of rules. Its key is the thread, or
 * the value of an integer field, or the hash of a string. A slot holds a list, with the latest
 * span first: the nested spans of a thread, or those whose strings have the same hash.
 *
 * A span is nothing but its first hit, held in one allocation. A string key is compared by
 * reading it from that record again, so that no key is stored twice.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "lib/read/spans.h"

struct pairing {
	struct pairing *next;	/* of the same process, or among the detached */
	uint64_t pair;
	bool keyed;
	uint64_t detached;	/* when, or 0 */
	struct table spans;
};

struct span_key {
	uint64_t number;
	const char *data;	/* NULL unless it is a string */
	uint32_t size;
};

/* A span with a string key has the offset of that in its flags, and the size as its number. */
static bool has_key(const struct span *span, const struct span_key *key)
{
	return !key->data ||
	       (span->first.number == key->size &&
		!memcmp((const char *)held_record(&span->first) + span->first.flags, key->data,
			key->size));
}

static const struct tctl_value *key_value(const struct tctl_event *event)
{
	const struct probe *probe = probe_of(event->probe);
	const char *name = probe->fields[probe->span.key].name;
	const struct tctl_value *value;

	for (unsigned int i = 0; (value = tctl_event_arg(event, i)); i++)
		if (value->name == name)
			return value;
	value = tctl_event_ret(event);
	return value && value->name == name ? value : NULL;
}

/* Returns false if the key of the reader's event cannot be read. */
static bool read_key(const struct spans *spans, struct span_key *key)
{
	const struct tctl_event *event = &spans->reader->event.pub;
	const struct tctl_value *value;

	*key = (struct span_key){ .number = record_thread_key(event_record(event), event->cpu) };
	if (!(probe_of(event->probe)->span.flags & TRACECTL_SPAN_KEYED))
		return true;
	value = key_value(event);
	if (!value || value->flags & TCTL_VALUE_NULL)
		return false;
	if (type_is_data(value->type))
		*key = (struct span_key){ table_string_key(value->data, value->size), value->data,
					  value->size };
	else
		key->number = value->u;
	return true;
}

static struct pairing *find_pairing(const struct spans *spans)
{
	const struct tctl_event *event = &spans->reader->event.pub;
	struct pairing *pairing = table_find(&spans->by_pid, event->pid);

	while (pairing && pairing->pair != probe_of(event->probe)->span.pair)
		pairing = pairing->next;
	return pairing;
}

static struct pairing *add_pairing(struct spans *spans)
{
	const struct tctl_event *event = &spans->reader->event.pub;
	const struct tracectl_span *rule = &probe_of(event->probe)->span;
	struct pairing *pairing = malloc(sizeof(*pairing));

	if (!pairing)
		return NULL;
	*pairing = (struct pairing){
		.next = table_find(&spans->by_pid, event->pid),
		.pair = rule->pair,
		.keyed = rule->flags & TRACECTL_SPAN_KEYED,
	};
	if (table_put(&spans->by_pid, event->pid, pairing))
		return pairing;
	free(pairing);
	return NULL;
}

/* Takes out the latest span with @key, or the one that began at *@time unless that is NULL. */
static struct span *take_span(struct pairing *pairing, const struct span_key *key,
			      const uint64_t *time)
{
	struct span *span = table_find(&pairing->spans, key->number), *later = NULL;

	for (; span; later = span, span = span->next) {
		uint64_t began = held_record(&span->first)->time;

		if (time && began < *time)
			return NULL;
		if (has_key(span, key) && (!time || began == *time))
			break;
	}
	if (!span)
		return NULL;
	if (later)
		later->next = span->next;
	else if (span->next)
		table_slot(&pairing->spans, key->number)->value = span->next;
	else
		table_remove(&pairing->spans, key->number);
	return span;
}

static size_t size_of_span(const struct span *span)
{
	return sizeof(*span) + held_record(&span->first)->size;
}

void spans_put(struct spans *spans, struct span *span)
{
	if (!span)
		return;
	spans->count--;
	spans->bytes -= size_of_span(span);
	names_put(spans->pool, span->first.names);
	free(span);
}

struct span *spans_end(struct spans *spans)
{
	struct pairing *pairing = find_pairing(spans);
	struct span_key key;
	struct span *latest;

	if (!read_key(spans, &key)) {
		spans->loss_time = MAX(spans->loss_time, spans->reader->event.record->time);
		/* A hit that also begins a span is counted there. */
		spans->lost += !(probe_of(spans->reader->event.pub.probe)->span.flags &
				 TRACECTL_SPAN_BEGINS);
		return NULL;
	}
	if (!pairing)
		return NULL;
	latest = pairing->keyed ? NULL : table_find(&pairing->spans, key.number);
	if (latest && latest->first.number) {
		latest->first.number--;
		return NULL;
	}
	return take_span(pairing, &key, NULL);
}

static bool add_span(struct spans *spans, struct pairing *pairing, const struct span_key *key)
{
	size_t size = offsetof(struct span, first) + held_size(spans->reader);
	struct span *span;

	if (spans->count >= MAX_SPANS || spans->bytes + size > MAX_SPAN_BYTES)
		return false;
	span = malloc(size);
	if (!span || !held_fill(spans->pool, spans->reader, &span->first)) {
		free(span);
		return false;
	}
	spans->count++;
	spans->bytes += size;
	if (key->data) {
		span->first.flags = key->data - (const char *)spans->reader->event.record;
		span->first.number = key->size;
	}
	span->next = table_find(&pairing->spans, key->number);
	if (table_put(&pairing->spans, key->number, span))
		return true;
	spans_put(spans, span);
	return false;
}

void spans_begin(struct spans *spans, bool hold)
{
	struct pairing *pairing = find_pairing(spans) ?: add_pairing(spans);
	struct span_key key;
	struct span *other;

	if (!pairing || !read_key(spans, &key)) {
		spans->lost += hold;
		return;
	}
	if (pairing->keyed) {
		other = take_span(pairing, &key, NULL);
		spans->reader->info.superseded_spans += !!other;
		spans_put(spans, other);
	}
	if (hold && add_span(spans, pairing, &key))
		return;

	spans->lost += hold;
	other = pairing->keyed ? NULL : table_find(&pairing->spans, key.number);
	if (other && other->first.number < UINT32_MAX)
		other->first.number++;
}

void spans_cancel(struct spans *spans)
{
	uint64_t time = spans->reader->event.record->time;
	struct pairing *pairing = find_pairing(spans);
	struct span_key key;

	if (pairing && read_key(spans, &key))
		spans_put(spans, take_span(pairing, &key, &time));
}

static void put_list(struct spans *spans, struct span *span)
{
	for (struct span *next; span; span = next) {
		next = span->next;
		spans_put(spans, span);
	}
}

static void free_pairings(struct spans *spans, struct pairing *pairing)
{
	for (struct pairing *next; pairing; pairing = next) {
		struct span *span;

		next = pairing->next;
		for (size_t at = 0; (span = table_next(&pairing->spans, &at));)
			put_list(spans, span);
		table_free(&pairing->spans, NULL);
		free(pairing);
	}
}

static void detach_pairing(struct spans *spans, struct pairing *pairing, uint64_t time)
{
	pairing->detached = time;
	pairing->next = NULL;
	if (!spans->keep_detached || !pairing->spans.count) {
		free_pairings(spans, pairing);
		return;
	}
	pairing->next = spans->detached;
	spans->detached = pairing;
}

static void detach_thread(struct spans *spans, struct pairing *from, uint32_t tid, uint64_t time)
{
	struct span *span = from->keyed ? NULL : table_find(&from->spans, tid);
	struct pairing *pairing = span ? calloc(1, sizeof(*pairing)) : NULL;

	if (!pairing)
		return;
	if (table_put(&pairing->spans, tid, span))
		table_remove(&from->spans, tid);
	detach_pairing(spans, pairing, time);
}

void spans_detach(struct spans *spans, uint32_t pid, uint32_t tid, uint64_t time)
{
	struct pairing *pairing = tid ? table_find(&spans->by_pid, pid) :
					table_remove(&spans->by_pid, pid);

	for (struct pairing *next; pairing; pairing = next) {
		next = pairing->next;
		if (tid)
			detach_thread(spans, pairing, tid, time);
		else
			detach_pairing(spans, pairing, time);
	}
}

static int list_span(const struct spans *spans, const struct span *span, uint64_t until,
		     struct open_list *list)
{
	const struct tracectl_record *hit = held_record(&span->first);
	const struct probe *probe = probe_table_find(&spans->reader->probes, hit->probe);
	uint64_t age = MAX(until, hit->time) - hit->time;

	if (span_is_too_fast(probe, age))
		return 0;
	return open_list_add(list, &span->first, age,
			     TCTL_EVENT_NO_ENTRY | (hit->time < spans->loss_time ? TCTL_EVENT_INEXACT : 0));
}

static int list_pairings(const struct spans *spans, const struct pairing *pairing,
			 struct open_list *list)
{
	const struct span *span;
	int err = 0;

	for (; !err && pairing; pairing = pairing->next)
		for (size_t at = 0; !err && (span = table_next(&pairing->spans, &at));)
			for (; !err && span; span = span->next)
				err = list_span(spans, span, pairing->detached ?: list->time, list);
	return err;
}

int spans_list(struct spans *spans, struct open_list *list)
{
	int err = list_pairings(spans, spans->detached, list);
	const struct pairing *pairing;

	for (size_t at = 0; !err && (pairing = table_next(&spans->by_pid, &at));)
		err = list_pairings(spans, pairing, list);
	return err;
}

void spans_free(struct spans *spans)
{
	struct pairing *pairing;

	for (size_t at = 0; (pairing = table_next(&spans->by_pid, &at));)
		free_pairings(spans, pairing);
	table_free(&spans->by_pid, NULL);
	free_pairings(spans, spans->detached);
}
