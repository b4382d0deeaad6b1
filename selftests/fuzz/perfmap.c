// SPDX-License-Identifier: GPL-2.0-only
/*
 * The input is a perf-PID.map. It is read once as a whole, once while it grows, and once with
 * little room. The first two must agree, and the third may only lack names.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "lib/unwind/perfmap.h"

#define MUCH_ROOM	(1 << 30)
#define LITTLE_ROOM	400

static void require(bool condition)
{
	if (!condition)
		abort();
}

static bool is_same(const struct perfmap_symbol *a, const struct perfmap_symbol *b)
{
	return a && b ? a->start == b->start && a->end == b->end && !strcmp(a->name, b->name) : a == b;
}

static void compare_at(const struct perfmap maps[3], uint64_t address)
{
	const struct perfmap_symbol *symbol = perfmap_find(&maps[0], address);

	if (symbol)
		require(symbol->start <= address && address < symbol->end && *symbol->name &&
			strlen(symbol->name) <= PERFMAP_MAX_NAME && !strchr(symbol->name, '\n'));
	require(is_same(symbol, perfmap_find(&maps[1], address)));
	require(!perfmap_find(&maps[2], address) || is_same(symbol, perfmap_find(&maps[2], address)));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	size_t rooms[] = { MUCH_ROOM, LITTLE_ROOM }, step = size / 7 + 1;
	struct perfmap maps[] = { { .room = &rooms[0] }, { .room = &rooms[0] }, { .room = &rooms[1] } };
	char *text = strndup((const char *)data, size);
	int fd = memfd_create("map", 0);

	for (size_t at = 0; at < size; at += step) {
		require(write(fd, data + at, step < size - at ? step : size - at) > 0);
		perfmap_update(&maps[1], fd);
	}
	perfmap_update(&maps[0], fd);
	perfmap_update(&maps[2], fd);
	for (const char *line = text; line; line = strchr(line, '\n')) {
		uint64_t address = strtoull(line += *line == '\n', NULL, 16);

		for (int i = -1; i <= 1; i++)
			compare_at(maps, address + i);
	}

	for (int i = 0; i < 3; i++)
		perfmap_clear(&maps[i]);
	require(rooms[0] == MUCH_ROOM && rooms[1] == LITTLE_ROOM);
	close(fd);
	free(text);
	return 0;
}
