/* SPDX-License-Identifier: GPL-2.0-only */
/* What the readers of BTF share. This header is private to types/. */
#ifndef TRACECTL_SYMBOLS_BTF_H
#define TRACECTL_SYMBOLS_BTF_H

#include <bpf/btf.h>

#include "symbols/types/types.h"

/* This is the BTF of the kernel proper, or that of a module, which builds on it. */
struct sym_btf {
	struct sym_btf *next;
	struct sym_btf *base;	/* NULL for the kernel proper */
	const char *module;
	struct btf *btf;	/* NULL if there is none */
	uint32_t first, count;	/* of its own types */
	/*
	 * To hash the names of all functions takes longer than to load them, and the names
	 * of one rule mostly begin alike. So they are indexed by initial, as needed.
	 */
	uint8_t *initials;	/* for each of its own types; 0 unless it is a function */
	bool indexed[UINT8_MAX + 1];
	struct table functions;	/* by the hash of the name */
	struct table nodes;	/* struct sym_type, by id */
	struct table named;	/* the same, by the hash of a name that was looked for */
};

const char *sym_btf_folder(const struct sym_context *ctx);

/* Returns NULL if there is none. */
struct sym_btf *sym_load_btf(struct sym_context *ctx, const char *module);

/* Returns the FUNC_PROTO of @name, or NULL. A clone has that of its original. */
const struct btf_type *sym_find_btf_prototype(struct sym_context *ctx, const char *module,
					      const char *name, const struct btf **btf);

bool sym_is_signed_btf_enum(const struct btf_type *type);
void sym_write_btf_type(const struct btf *btf, uint32_t id, struct sym_text *text);

#endif /* TRACECTL_SYMBOLS_BTF_H */
