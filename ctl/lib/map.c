// SPDX-License-Identifier: GPL-2.0-only
#include <stdlib.h>

#include <libiberty/hashtab.h>

#include "lib/map.h"

struct visit {
	void (*fn)(void *entry, void *context);
	void *context;
};

static hashval_t hash_entry(const void *entry)
{
	return *(const uint64_t *)entry * 0x9e3779b97f4a7c15ULL >> 32;
}

static int same_key(const void *a, const void *b)
{
	return *(const uint64_t *)a == *(const uint64_t *)b;
}

void *map_find(const struct map *map, uint64_t key)
{
	return map->table ? htab_find_with_hash(map->table, &key, hash_entry(&key)) : NULL;
}

void *map_get(struct map *map, uint64_t key, size_t size)
{
	uint64_t *entry = map_find(map, key);
	void **slot;

	if (entry)
		return entry;
	if (!map->table)
		map->table = htab_create_alloc(16, hash_entry, same_key, free, calloc, free);
	if (!map->table)
		return NULL;

	entry = calloc(1, size);
	if (!entry)
		return NULL;
	*entry = key;
	slot = htab_find_slot(map->table, entry, INSERT);
	if (!slot) {
		free(entry);
		return NULL;
	}
	*slot = entry;
	return entry;
}

void map_remove(struct map *map, void *entry)
{
	htab_remove_elt(map->table, entry);
}

static int visit_slot(void **slot, void *data)
{
	struct visit *visit = data;

	visit->fn(*slot, visit->context);
	return 1;
}

void map_each(struct map *map, void (*fn)(void *entry, void *context), void *context)
{
	struct visit visit = { fn, context };

	if (map->table)
		htab_traverse_noresize(map->table, visit_slot, &visit);
}

static void release_entry(void *entry, void *context)
{
	void (**release)(void *entry) = context;

	(*release)(entry);
}

void map_free(struct map *map, void (*release)(void *entry))
{
	if (release)
		map_each(map, release_entry, &release);
	if (map->table)
		htab_delete(map->table);
	map->table = NULL;
}
