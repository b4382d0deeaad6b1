// SPDX-License-Identifier: GPL-2.0-only
/*
 * The parts of the hash table that change it. It uses open addressing with
 * linear probing and is at most half full, so a search always ends at a free
 * slot. A free slot is all zeroes.
 */
#include <stdlib.h>

#include "util/table.h"

#define FIRST_SLOTS 16

static bool grow_table(struct table *table)
{
	size_t nr_slots = table->slots ? 4 * (table->mask + 1) : FIRST_SLOTS;
	struct table larger = {
		.slots = calloc(nr_slots, sizeof(*larger.slots)),
		.mask = nr_slots - 1,
		.count = table->count,
	};

	if (!larger.slots)
		return false;
	for (size_t i = 0; table->slots && i <= table->mask; i++)
		if (table->slots[i].value)
			*table_slot(&larger, table->slots[i].key) = table->slots[i];
	free(table->slots);
	*table = larger;
	return true;
}

bool table_put(struct table *table, uint64_t key, void *value)
{
	struct table_slot *slot;

	if (2 * table->count >= table->mask && !grow_table(table))
		return false;
	slot = table_slot(table, key);
	table->count += !slot->value;
	*slot = (struct table_slot){ key, value };
	return true;
}

void *table_get(struct table *table, uint64_t key, size_t size)
{
	void *value = table_find(table, key);

	if (value)
		return value;
	value = calloc(1, size);
	if (value && table_put(table, key, value))
		return value;
	free(value);
	return NULL;
}

/*
 * A search stops at the first free slot, so a hole must not hide the entries
 * behind it. Each of them whose search would pass the hole moves into it.
 */
void *table_remove(struct table *table, uint64_t key)
{
	struct table_slot *slots = table->slots;
	void *value = table_find(table, key);
	size_t mask = table->mask, hole;

	if (!value)
		return NULL;
	hole = table_slot(table, key) - slots;
	for (size_t i = (hole + 1) & mask; slots[i].value; i = (i + 1) & mask) {
		size_t from_home = (i - table_hash(slots[i].key)) & mask;

		if (from_home >= ((i - hole) & mask)) {
			slots[hole] = slots[i];
			hole = i;
		}
	}
	slots[hole] = (struct table_slot){};
	table->count--;
	return value;
}

void *table_next(const struct table *table, size_t *position)
{
	while (table->slots && *position <= table->mask) {
		void *value = table->slots[(*position)++].value;

		if (value)
			return value;
	}
	return NULL;
}

void table_free(struct table *table, void (*release)(void *value))
{
	size_t position = 0;
	void *value;

	while (release && (value = table_next(table, &position)))
		release(value);
	free(table->slots);
	*table = (struct table){};
}

/* This is the FNV-1a hash. */
uint64_t table_string_key(const char *text, size_t length)
{
	uint64_t hash = 0xcbf29ce484222325ULL;

	while (length--)
		hash = (hash ^ (unsigned char)*text++) * 0x100000001b3ULL;
	return hash;
}
