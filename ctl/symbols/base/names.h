/* SPDX-License-Identifier: GPL-2.0-only */
/* The spellings of a symbol, and matching a pattern against them. */
#ifndef TRACECTL_SYMBOLS_NAMES_H
#define TRACECTL_SYMBOLS_NAMES_H

#include "symbols/base/context.h"

enum sym_role {
	SYM_WHOLE,
	SYM_CLONE,	/* a copy whose arguments may have moved */
	SYM_PART,	/* split off, and called or jumped to by the rest */
	SYM_COLD,	/* split off, and running in the frame of the rest */
};

/* Also gives the length of the name without the compiler's suffixes. */
enum sym_role sym_role(const char *symbol, size_t *length);

static inline bool sym_is_piece(const char *symbol)
{
	return sym_role(symbol, NULL) >= SYM_PART;
}

/* Fewer leading underscores, then shorter. */
bool sym_plainer(const char *a, const char *b);
const char *sym_display_name(struct sym_context *ctx, const char *symbol);

struct sym_pattern {
	const char *text;
	size_t fixed;		/* length before the first wildcard */
	bool glob;
	bool prefix;		/* its only wildcard is a final '*' */
	bool mangled, parameters, versioned;
	char word[32];		/* occurs in every mangled name that can match */
};

void sym_pattern_init(struct sym_pattern *pattern, const char *text, bool literal);
bool sym_pattern_test(const struct sym_pattern *pattern, const char *text);

/* A quick test that is never wrongly false, unless @pattern names a version. */
bool sym_may_match(const struct sym_pattern *pattern, const char *symbol);

/* The spelling of @symbol that matches, or NULL. @version may be NULL. */
const char *sym_match(struct sym_context *ctx, const struct sym_pattern *pattern,
		      const char *symbol, const char *version);

/* suggest.c: the names nearest to a pattern that matched nothing. */
#define SYM_SUGGESTIONS 3

struct sym_suggestions {
	struct sym_context *ctx;
	char wanted[64];
	size_t length;
	struct {
		const char *name;
		size_t distance;
	} best[SYM_SUGGESTIONS];
};

void sym_suggest_init(struct sym_suggestions *s, struct sym_context *ctx, const char *pattern);
void sym_suggest(struct sym_suggestions *s, const char *symbol);

/* "; did you mean ...?", or @otherwise. */
const char *sym_suggestion(const struct sym_suggestions *s, const char *otherwise);

#endif /* TRACECTL_SYMBOLS_NAMES_H */
