/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The hash table of all of ctl/. It maps 64-bit keys to pointers that are never
 * NULL. Readers look a probe up for every event, so the lookup is inline.
 *
 * The table owns only its slots. A caller that also wants it to allocate the
 * values uses table_get(), and releases them with table_free(table, free).
 * Nothing here reports an error: a function that runs out of memory says so by
 * its result, and leaves the table as it was.
 */
#ifndef UTIL_TABLE_H
#define UTIL_TABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct table_slot {
	uint64_t key;
	void *value;		/* NULL if the slot is free */
};

/* A zeroed structure is an empty table. */
struct table {
	struct table_slot *slots;
	size_t mask;		/* the number of slots, less one */
	size_t count;
};

/* Keys such as ids come in runs, which would collide if they were their own hash. */
static inline size_t table_hash(uint64_t key)
{
	return key * 0x9e3779b97f4a7c15ULL >> 32;
}

/* Returns the slot that holds @key, or else the free one where it belongs. */
static inline struct table_slot *table_slot(const struct table *table, uint64_t key)
{
	for (size_t i = table_hash(key);; i++) {
		struct table_slot *slot = &table->slots[i & table->mask];

		if (__builtin_expect(slot->key == key, 1) || !slot->value)
			return slot;
	}
}

/* Returns the value of @key, or NULL. */
static inline void *table_find(const struct table *table, uint64_t key)
{
	return table->slots ? table_slot(table, key)->value : NULL;
}

/* Sets or replaces the value of @key. Returns false if memory is short. */
bool table_put(struct table *table, uint64_t key, void *value);

/*
 * Returns the value of @key. If there is none, it adds @size zeroed bytes from
 * calloc() as the value. Returns NULL if memory is short.
 */
void *table_get(struct table *table, uint64_t key, size_t size);

/* Takes @key out of the table, and returns the value that it had, or NULL. */
void *table_remove(struct table *table, uint64_t key);

/*
 * Returns each value in turn, in no particular order, and then NULL. *@position
 * starts at 0. The table must not change meanwhile.
 */
void *table_next(const struct table *table, size_t *position);

/* Calls @release, unless it is NULL, for each value, and leaves the table empty. */
void table_free(struct table *table, void (*release)(void *value));

/* Makes a key of a string. Two strings can, very rarely, have the same key. */
uint64_t table_string_key(const char *text, size_t length);

#endif /* UTIL_TABLE_H */
