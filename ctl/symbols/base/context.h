/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A context's memory, and the containers that live in it.
 *
 * Nothing is freed before the context is. A failed allocation marks the context, and
 * every public function then fails with ENOMEM. So a caller that gets NULL need not
 * report it, only avoid using it: whatever it goes on to compute is thrown away.
 */
#ifndef TRACECTL_SYMBOLS_CONTEXT_H
#define TRACECTL_SYMBOLS_CONTEXT_H

#include <string.h>

#include "symbols/symbols.h"
#include "util/table.h"

#ifndef ARRAY_SIZE
#define ARRAY_SIZE(array) (sizeof(array) / sizeof(*(array)))
#endif
#define __printf(string, first) __attribute__((__format__(printf, string, first)))

/*
 * A vector is an array @v of @n elements that grows in the context's memory. It is
 * empty when zeroed. Growing moves the elements, but leaves the old copy readable.
 */
#define DECLARE_VECTOR(type, name) struct { __typeof__(type) (*v); size_t n, room; } name

/* Appends an element and returns a pointer to it, or NULL if memory is short. */
#define sym_push(ctx, vec)							\
	((vec)->n < (vec)->room ||						\
	 sym_grow(ctx, &(vec)->v, &(vec)->room, (vec)->n + 1, sizeof(*(vec)->v)) ? \
	 &(vec)->v[(vec)->n++] : NULL)

#define sym_append(ctx, vec, ...) do {						\
	__typeof__((vec)->v) slot_ = sym_push(ctx, vec);			\
										\
	if (slot_)								\
		*slot_ = __VA_ARGS__;						\
} while (0)

#define sym_reserve(ctx, vec, more)						\
	sym_grow(ctx, &(vec)->v, &(vec)->room, (vec)->n + (more), sizeof(*(vec)->v))

#define sym_for_each(item, vec)							\
	for (item = (vec)->v; item && item < (vec)->v + (vec)->n; item++)

/*
 * These two are for elements that begin with a uint64_t, which is their key. In a
 * sorted vector, sym_last_up_to() finds the last one whose key is at most @key, or
 * gives NULL.
 */
#define sym_sort(ctx, vec) sym_sort_array(ctx, (vec)->v, (vec)->n, sizeof(*(vec)->v))
#define sym_last_up_to(vec, key)						\
	((__typeof__((vec)->v))sym_search_array((vec)->v, (vec)->n, sizeof(*(vec)->v), key))

struct sym_context {
	struct sym_chunk *chunks;
	char *free;
	size_t nr_free;
	struct sym_cleanup *cleanups;
	bool out_of_memory;

	/* These are the caches of the layers above, which alone know their types. */
	DECLARE_VECTOR(struct sym_file *, files);
	struct table processes, roots;
	DECLARE_VECTOR(struct sym_kept_survey *, surveys);
	struct sym_kernel_list *hookable, *kallsyms;
	struct sym_kernel_data *kernel_data;
	struct sym_syscalls *syscalls;
	struct sym_btf *btfs;
	const char *btf_folder;		/* unless NULL, it stands for /sys/kernel/btf */
	/* In these two, arch/ remembers instructions and windows by their leading bytes. */
	DECLARE_VECTOR(struct sym_form_node, forms);
	struct sym_known_window *known_windows;
	char error[1024];
};

/* The memory is zeroed, and aligned to eight bytes. */
void *sym_alloc(struct sym_context *ctx, size_t size);
void *sym_copy(struct sym_context *ctx, const void *data, size_t size);

/* These give "" if memory is short. */
const char *sym_strndup(struct sym_context *ctx, const char *text, size_t length);
__printf(2, 3) const char *sym_format(struct sym_context *ctx, const char *format, ...);

/*
 * Arranges for @release to be called when the context is freed, latest first. If
 * memory is short, it calls @release at once and returns false.
 */
bool sym_defer(struct sym_context *ctx, void (*release)(void *), void *object);

/* Sets the message of sym_error(), and returns -@error. */
__printf(3, 4) int sym_fail(struct sym_context *ctx, int error, const char *format, ...);

/* Every public function ends with this. It returns @result, unless memory ran short. */
int sym_finish(struct sym_context *ctx, int result);

/*
 * Reads @fd to its end, adds a NUL, and closes it. Returns NULL and sets errno on
 * failure. @fd may be the -1 of a failed open(), and @size may be NULL.
 */
char *sym_read_all(struct sym_context *ctx, int fd, size_t *size);

/* These do the work of the vector macros. */
bool sym_grow(struct sym_context *ctx, void *array, size_t *room, size_t need, size_t size);
void sym_sort_array(struct sym_context *ctx, void *array, size_t count, size_t size);
void *sym_search_array(void *array, size_t count, size_t size, uint64_t key);

/*
 * This is table_put(), with the context's way of reporting that memory is short.
 * A table's slots are not the context's memory, so its owner must call table_free().
 */
static inline void sym_table_put(struct sym_context *ctx, struct table *table, uint64_t key,
				 void *value)
{
	if (!value || !table_put(table, key, value))
		ctx->out_of_memory = true;
}

static inline bool sym_starts_with(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

/* Nothing in a file can be trusted to be aligned. */
static inline uint32_t sym_load32(const void *bytes)
{
	uint32_t value;

	memcpy(&value, bytes, sizeof(value));
	return value;
}

static inline uint64_t sym_load64(const void *bytes)
{
	uint64_t value;

	memcpy(&value, bytes, sizeof(value));
	return value;
}

#endif /* TRACECTL_SYMBOLS_CONTEXT_H */
