// SPDX-License-Identifier: GPL-2.0-only
/*
 * Reads a perf-PID.map, which the traced program writes and nobody has checked.
 *
 * Some compilers add a line for each new piece of code, and others write the whole file
 * anew on request. So an update reads on from where the last one stopped if the bytes just
 * before there are still the same, and otherwise starts again. A line counts only once its
 * newline is there. Lines that make no sense are skipped.
 *
 * The file never says that code is gone, but its memory is used again. So a line removes
 * every earlier symbol that it overlaps. It follows that the last lines of a file are right
 * without the earlier ones, and that is how the bounds are kept: of too long a file only
 * the end is read, and a map that has no more room forgets what it has. Both cost names,
 * but neither gives a wrong one.
 */
#include <ctype.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "lib/unwind/perfmap.h"
#include "util/table.h"

#define BUFFER_SIZE	16384
#define TAIL_SIZE	256
/* This is about what tsearch() and malloc() add to a symbol. */
#define OVERHEAD	48

/* Ranges that overlap compare as equal. */
static int compare_ranges(const void *left, const void *right)
{
	const struct perfmap_symbol *a = left, *b = right;

	return a->end <= b->start ? -1 : a->start >= b->end;
}

static struct perfmap_symbol *find_overlap(const struct perfmap *map, uint64_t start, uint64_t end)
{
	struct perfmap_symbol key = { .start = start, .end = end };
	struct perfmap_symbol **found = tfind(&key, &map->symbols, compare_ranges);

	return found ? *found : NULL;
}

const struct perfmap_symbol *perfmap_find(const struct perfmap *map, uint64_t address)
{
	return address == UINT64_MAX ? NULL : find_overlap(map, address, address + 1);
}

static size_t cost_of(size_t name_length)
{
	return sizeof(struct perfmap_symbol) + name_length + 1 + OVERHEAD;
}

static void forget_symbols(struct perfmap *map)
{
	tdestroy(map->symbols, free);
	map->symbols = NULL;
	*map->room += map->bytes;
	map->bytes = 0;
}

static void remove_symbol(struct perfmap *map, struct perfmap_symbol *symbol)
{
	size_t cost = cost_of(strlen(symbol->name));

	tdelete(symbol, &map->symbols, compare_ranges);
	free(symbol);
	map->bytes -= cost;
	*map->room += cost;
}

static void add_symbol(struct perfmap *map, uint64_t start, uint64_t end, const char *name,
		       size_t length)
{
	struct perfmap_symbol *symbol;
	size_t cost = cost_of(length);

	while ((symbol = find_overlap(map, start, end)))
		remove_symbol(map, symbol);
	if (!length)
		return;
	if (cost > *map->room) {
		forget_symbols(map);
		map->partial = true;
	}
	symbol = cost <= *map->room ? malloc(sizeof(*symbol) + length + 1) : NULL;
	if (!symbol)
		return;
	*symbol = (struct perfmap_symbol){
		.start = start, .end = end, .name_key = table_string_key(name, length),
	};
	*(char *)mempcpy(symbol->name, name, length) = '\0';
	if (!tsearch(symbol, &map->symbols, compare_ranges)) {
		free(symbol);
		return;
	}
	map->bytes += cost;
	*map->room -= cost;
}

/* Parses a number and the blanks after it. Returns what follows them, or NULL. */
static const char *parse_hex(const char *p, const char *end, uint64_t *number)
{
	const char *digits;

	if (end - p > 2 && p[0] == '0' && (p[1] == 'x' || p[1] == 'X'))
		p += 2;
	*number = 0;
	for (digits = p; p < end && isxdigit((unsigned char)*p); p++) {
		if (*number >> 60)
			return NULL;
		*number = *number << 4 | (*p <= '9' ? *p - '0' : (*p | 0x20) - 'a' + 10);
	}
	if (p == digits || (p < end && *p != ' ' && *p != '\t'))
		return NULL;
	while (p < end && (*p == ' ' || *p == '\t'))
		p++;
	return p;
}

static void parse_line(struct perfmap *map, const char *p, const char *end)
{
	uint64_t start, size;

	if (end > p && end[-1] == '\r')
		end--;
	p = parse_hex(p, end, &start);
	p = p ? parse_hex(p, end, &size) : NULL;
	if (p && size && start + size > start)
		add_symbol(map, start, start + size, p, strnlen(p, MIN(end - p, PERFMAP_MAX_NAME)));
}

/* Returns how many of the bytes it is done with. The others are the start of a line. */
static size_t parse_lines(struct perfmap *map, const char *buffer, size_t size)
{
	const char *p = buffer, *end = buffer + size, *newline;

	for (; (newline = memchr(p, '\n', end - p)); p = newline + 1) {
		if (!map->in_line)
			parse_line(map, p, newline);
		map->in_line = false;
	}
	/* The start of a line that fills the buffer has all of its name that would be kept. */
	if (!map->in_line && end - p == BUFFER_SIZE) {
		parse_line(map, p, end);
		map->in_line = true;
	}
	return map->in_line ? size : (size_t)(p - buffer);
}

static uint64_t key_of_tail(int fd, off_t end)
{
	char tail[TAIL_SIZE];
	off_t start = MAX(end - TAIL_SIZE, 0);
	ssize_t size = pread(fd, tail, end - start, start);

	return table_string_key(tail, MAX(size, 0));
}

static bool same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* A file that has changed without growing has been written anew. */
static bool has_only_grown(const struct perfmap *map, int fd, const struct stat *now)
{
	const struct stat *seen = &map->seen;

	return same_file(seen, now) && key_of_tail(fd, map->position) == map->tail_key &&
	       (now->st_size > seen->st_size ||
		(now->st_size == seen->st_size && now->st_mtim.tv_sec == seen->st_mtim.tv_sec &&
		 now->st_mtim.tv_nsec == seen->st_mtim.tv_nsec));
}

size_t perfmap_update(struct perfmap *map, int fd)
{
	char buffer[BUFFER_SIZE];
	size_t total = 0;
	struct stat now;

	if (fstat(fd, &now))
		return 0;
	if (!has_only_grown(map, fd, &now))
		perfmap_clear(map);
	if (now.st_size - map->position > PERFMAP_MAX_READ) {
		forget_symbols(map);
		map->position = now.st_size - PERFMAP_MAX_READ;
		map->in_line = true;
		map->partial = true;
	}
	/* What is written from now on is left for the next update, so that this one ends. */
	while (map->position < now.st_size) {
		ssize_t size = pread(fd, buffer, MIN(now.st_size - map->position, BUFFER_SIZE),
				     map->position);
		size_t done = size > 0 ? parse_lines(map, buffer, size) : 0;

		if (!done)
			break;
		map->position += done;
		total += done;
	}
	map->seen = now;
	map->tail_key = key_of_tail(fd, map->position);
	return total;
}

void perfmap_clear(struct perfmap *map)
{
	forget_symbols(map);
	*map = (struct perfmap){ .room = map->room };
}
