// SPDX-License-Identifier: GPL-2.0-only
/*
 * The OPEN events at a reader's end. Those that have a stack are merged by probe and stack, so
 * that a leak is one event however often it happened. They come first, the largest at the top.
 * The others follow, oldest first.
 */
#include <stdlib.h>
#include <string.h>

#include "lib/base/error.h"
#include "lib/read/open.h"

struct open_item {
	const struct held *first;	/* of the oldest that it stands for */
	uint64_t age, count, total;
	uint32_t flags;
};

static bool has_stack(const struct held *held)
{
	return held->names && held_record(held)->flags & TRACECTL_RECORD_F_STACK;
}

static void take_size(struct tctl_reader *reader, struct open_item *item)
{
	const struct tctl_value *value;

	if (held_give(reader, item->first, held_record(item->first)) <= 0)
		return;
	for (unsigned int i = 0; (value = tctl_event_arg(&reader->event.pub, i)); i++) {
		if (strcmp(value->name, "size") || value->flags & TCTL_VALUE_NULL ||
		    value->type > TCTL_VALUE_HEX || (value->type == TCTL_VALUE_SIGNED && value->s < 0))
			continue;
		item->total = value->u;
		item->flags |= TCTL_EVENT_HAS_TOTAL;
	}
}

static uint64_t add_or_most(uint64_t a, uint64_t b)
{
	return a + b < a ? UINT64_MAX : a + b;
}

/* A total that lacks the size of some member would be wrong, so then there is none. */
static void merge_item(struct open_item *group, const struct open_item *item)
{
	uint32_t flags = ((group->flags | item->flags) & TCTL_EVENT_INEXACT) |
			 (group->flags & item->flags & TCTL_EVENT_HAS_TOTAL);

	if (item->age > group->age) {
		group->first = item->first;
		group->age = item->age;
		group->flags = item->flags;
	}
	group->flags = (group->flags & ~(TCTL_EVENT_INEXACT | TCTL_EVENT_HAS_TOTAL)) | flags;
	group->count = add_or_most(group->count, item->count);
	group->total = flags & TCTL_EVENT_HAS_TOTAL ? add_or_most(group->total, item->total) : 0;
}

/* Returns the item with the probe and stack of @held, or NULL and a free *@key for it. */
static struct open_item *find_group(const struct open_list *list, const struct held *held,
				    uint64_t *key)
{
	uint32_t probe = held_record(held)->probe;
	uintptr_t number;

	for (*key = held->names->stack_hash + ((uint64_t)probe << 20);
	     (number = (uintptr_t)table_find(&list->by_stack, *key)); ++*key) {
		struct open_item *group = &list->items[number - 1];

		if (held_record(group->first)->probe == probe &&
		    names_have_same_stack(group->first->names, held->names))
			return group;
	}
	return NULL;
}

int open_list_add(struct open_list *list, const struct held *first, uint64_t age, uint32_t flags)
{
	struct open_item item = { .first = first, .age = age, .count = 1, .flags = flags }, *group;
	const struct open_payload *earlier = (const void *)(held_record(first) + 1);
	uint64_t key = 0;

	if (held_record(first)->type == TRACECTL_RECORD_OPEN) {
		item.count = earlier->count;
		item.total = earlier->total;
		item.flags |= earlier->flags & OPEN_FLAGS;
	} else if (has_stack(first)) {
		take_size(list->reader, &item);
	}

	group = has_stack(first) ? find_group(list, first, &key) : NULL;
	if (group) {
		merge_item(group, &item);
		return 0;
	}
	if (lib_reserve(&list->items, &list->capacity, list->count, sizeof(item)))
		return lib_last_error();
	if (has_stack(first) && !table_put(&list->by_stack, key, (void *)(list->count + 1)))
		return lib_no_memory();
	list->items[list->count++] = item;
	return 0;
}

static int greater_first(uint64_t a, uint64_t b)
{
	return (a < b) - (a > b);
}

static int compare_items(const void *first, const void *second)
{
	const struct open_item *a = first, *b = second;
	const struct tracectl_record *hit_a = held_record(a->first), *hit_b = held_record(b->first);

	return greater_first(has_stack(a->first), has_stack(b->first)) ?:
	       greater_first(a->total, b->total) ?:
	       greater_first(a->count, b->count) ?:
	       greater_first(a->age, b->age) ?:
	       greater_first(hit_b->tid, hit_a->tid) ?:
	       greater_first(record_frame(hit_a), record_frame(hit_b));
}

void open_list_sort(struct open_list *list)
{
	table_free(&list->by_stack, NULL);
	if (list->count)
		qsort(list->items, list->count, sizeof(*list->items), compare_items);
}

int open_list_next(struct open_list *list)
{
	int ret = 0;

	while (!ret && list->given < list->count) {
		const struct open_item *item = &list->items[list->given++];
		struct open_payload *open = held_derive(list->room, item->first, TRACECTL_RECORD_OPEN,
							list->time);

		open->age = item->age;
		open->count = item->count;
		open->total = item->total;
		open->flags = item->flags;
		ret = held_give(list->reader, item->first, &list->room->header);
	}
	return ret;
}

void open_list_free(struct open_list *list)
{
	table_free(&list->by_stack, NULL);
	free(list->items);
}
