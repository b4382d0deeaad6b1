// SPDX-License-Identifier: GPL-2.0-only
/*
 * The context: an arena that hands memory out from large chunks and frees them all at
 * once, the list of what else to release then, the error message, and the growing,
 * sorting and searching of vectors. context.h has the rules for using it.
 */
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "symbols/base/context.h"

#define CHUNK_SIZE	(256 * 1024)
#define FEW		16	/* elements, for which a radix sort is not worth its tables */
#define RADIX_BITS	11
#define RADIX		(1 << RADIX_BITS)

struct sym_chunk {
	struct sym_chunk *next;
	char data[];
};

struct sym_cleanup {
	struct sym_cleanup *next;
	void (*release)(void *object);
	void *object;
};

struct sym_context *sym_context_new(void)
{
	return calloc(1, sizeof(struct sym_context));
}

void sym_context_free(struct sym_context *ctx)
{
	struct sym_cleanup *cleanup;
	struct sym_chunk *chunk;

	if (!ctx)
		return;
	for (cleanup = ctx->cleanups; cleanup; cleanup = cleanup->next)
		cleanup->release(cleanup->object);
	while ((chunk = ctx->chunks)) {
		ctx->chunks = chunk->next;
		free(chunk);
	}
	table_free(&ctx->processes, NULL);
	table_free(&ctx->roots, NULL);
	free(ctx);
}

const char *sym_error(const struct sym_context *ctx)
{
	return ctx->error;
}

int sym_fail(struct sym_context *ctx, int error, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(ctx->error, sizeof(ctx->error), format, args);
	va_end(args);
	return -error;
}

int sym_finish(struct sym_context *ctx, int result)
{
	return ctx->out_of_memory ? sym_fail(ctx, ENOMEM, "out of memory") : result;
}

static void *new_chunk(struct sym_context *ctx, size_t size)
{
	struct sym_chunk *chunk = NULL;

	if (size < SIZE_MAX / 2)
		chunk = calloc(1, sizeof(*chunk) + size);
	if (!chunk) {
		ctx->out_of_memory = true;
		return NULL;
	}
	chunk->next = ctx->chunks;
	ctx->chunks = chunk;
	return chunk->data;
}

void *sym_alloc(struct sym_context *ctx, size_t size)
{
	if (size > CHUNK_SIZE / 4)
		return new_chunk(ctx, size);

	size = (size + 7) & ~7UL;
	if (size >= ctx->nr_free) {
		char *fresh = new_chunk(ctx, CHUNK_SIZE);

		if (!fresh)
			return NULL;
		ctx->free = fresh;
		ctx->nr_free = CHUNK_SIZE;
	}
	ctx->free += size;
	ctx->nr_free -= size;
	return ctx->free - size;
}

void *sym_copy(struct sym_context *ctx, const void *data, size_t size)
{
	void *copy = sym_alloc(ctx, size);

	return copy && size ? memcpy(copy, data, size) : copy;
}

const char *sym_strndup(struct sym_context *ctx, const char *text, size_t length)
{
	char *copy = sym_alloc(ctx, length + 1);

	return copy ? memcpy(copy, text, length) : "";
}

const char *sym_format(struct sym_context *ctx, const char *format, ...)
{
	const char *copy;
	va_list args;
	char *text;
	int length;

	va_start(args, format);
	length = vasprintf(&text, format, args);
	va_end(args);
	if (length < 0) {
		ctx->out_of_memory = true;
		return "";
	}
	copy = sym_strndup(ctx, text, length);
	free(text);
	return copy;
}

bool sym_defer(struct sym_context *ctx, void (*release)(void *), void *object)
{
	struct sym_cleanup *cleanup = sym_alloc(ctx, sizeof(*cleanup));

	if (!cleanup) {
		release(object);
		return false;
	}
	*cleanup = (struct sym_cleanup){ ctx->cleanups, release, object };
	ctx->cleanups = cleanup;
	return true;
}

char *sym_read_all(struct sym_context *ctx, int fd, size_t *size)
{
	size_t used = 0, room = 0;
	char *text = NULL;
	ssize_t got;
	int error;

	if (fd < 0)
		return NULL;
	do {
		if (room - used < 4096) {
			char *larger;

			room = room ? 2 * room : 16384;
			larger = realloc(text, room);
			if (!larger) {
				ctx->out_of_memory = true;
				got = -1;
				break;
			}
			text = larger;
		}
		got = read(fd, text + used, room - used - 1);
		if (got > 0)
			used += got;
	} while (got > 0 || (got < 0 && errno == EINTR));

	error = errno;
	close(fd);
	if (got < 0) {
		free(text);
		errno = error;
		return NULL;
	}
	text[used] = '\0';
	if (size)
		*size = used;
	return sym_defer(ctx, free, text) ? text : NULL;
}

bool sym_grow(struct sym_context *ctx, void *array, size_t *room, size_t need, size_t size)
{
	size_t count = need > 2 * *room + 4 ? need : 2 * *room + 4;
	void *old, *larger;

	if (need <= *room)
		return true;
	larger = sym_alloc(ctx, count < SIZE_MAX / size ? count * size : SIZE_MAX);
	if (!larger)
		return false;
	memcpy(&old, array, sizeof(old));
	if (old)
		memcpy(larger, old, *room * size);
	memcpy(array, &larger, sizeof(larger));
	*room = count;
	return true;
}

static void sort_by_insertion(char *array, size_t count, size_t size)
{
	for (size_t i = 1; i < count; i++) {
		for (char *at = array + i * size;
		     at > array && sym_load64(at - size) > sym_load64(at); at -= size) {
			for (char *word = at; word < at + size; word += 8) {
				uint64_t moved = sym_load64(word);

				memcpy(word, word - size, 8);
				memcpy(word - size, &moved, 8);
			}
		}
	}
}

/*
 * This is a stable radix sort. With qsort(), ordering the symbols of a large program
 * would be most of what a command does.
 */
void sym_sort_array(struct sym_context *ctx, void *array, size_t count, size_t size)
{
	char *from = array, *to, *spare;
	uint64_t differing = 0;
	bool sorted = true;
	unsigned int shift;
	size_t i;

	for (i = 1; i < count; i++) {
		uint64_t key = sym_load64(from + i * size);
		uint64_t before = sym_load64(from + (i - 1) * size);

		differing |= key ^ before;
		sorted &= before <= key;
	}
	if (sorted)
		return;
	if (count <= FEW) {
		sort_by_insertion(array, count, size);
		return;
	}

	spare = malloc(count * size);
	if (!spare) {
		ctx->out_of_memory = true;
		return;
	}
	to = spare;
	for (shift = 0; shift < 64 && differing >> shift; shift += RADIX_BITS) {
		size_t next[RADIX + 1] = { 0 };

		for (i = 0; i < count; i++)
			next[(sym_load64(from + i * size) >> shift) % RADIX + 1] += size;
		for (i = 1; i < RADIX; i++)
			next[i] += next[i - 1];
		for (i = 0; i < count; i++) {
			size_t *place = &next[(sym_load64(from + i * size) >> shift) % RADIX];

			/* An element begins with a uint64_t, so it is made of whole words. */
			for (size_t at = 0; at < size; at += 8)
				memcpy(to + *place + at, from + i * size + at, 8);
			*place += size;
		}
		from = to;
		to = to == spare ? array : spare;
	}
	if (from != array)
		memcpy(array, from, count * size);
	free(spare);
}

void *sym_search_array(void *array, size_t count, size_t size, uint64_t key)
{
	size_t low = 0, high = count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (sym_load64((char *)array + middle * size) <= key)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? (char *)array + (low - 1) * size : NULL;
}
