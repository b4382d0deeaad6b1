/* SPDX-License-Identifier: GPL-2.0-only */
/* A hash table that owns its entries. An entry begins with its uint64_t key. */
#ifndef LIB_MAP_H
#define LIB_MAP_H

#include <stddef.h>
#include <stdint.h>

/* All zeroes is an empty map. */
struct map {
	struct htab *table;
};

void *map_find(const struct map *map, uint64_t key);
/* Finds the entry, or adds a zeroed one of @size bytes. NULL if memory is short. */
void *map_get(struct map *map, uint64_t key, size_t size);
void map_remove(struct map *map, void *entry);
/* @fn may remove the entry that it is given, but must add none. */
void map_each(struct map *map, void (*fn)(void *entry, void *context), void *context);
/* @release, which may be NULL, frees what an entry points to. */
void map_free(struct map *map, void (*release)(void *entry));

#endif /* LIB_MAP_H */
