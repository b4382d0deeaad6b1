/* SPDX-License-Identifier: GPL-2.0-only */
/* The names of symbols: what the compiler's suffixes mean, and matching a pattern against them. */
#ifndef TRACECTL_SYMBOLS_NAMES_H
#define TRACECTL_SYMBOLS_NAMES_H

#include <ctype.h>

#include "symbols/base/context.h"

/* A suffix such as .cold or .isra.0 tells what a symbol is to the function in the source. */
enum sym_role {
	SYM_WHOLE,	/* the function itself */
	SYM_CLONE,	/* a copy whose arguments may have moved */
	SYM_PART,	/* split off, and called or jumped to by the rest */
	SYM_COLD,	/* split off, and running in the frame of the rest */
};

/* Also sets *@length, unless it is NULL, to that of the name without those suffixes. */
enum sym_role sym_role(const char *symbol, size_t *length);

/* Returns the length of the name without those suffixes, and without a coroutine part's. */
size_t sym_stem_length(const char *symbol);

/* A piece is code that was split off a function. To enter it is no call of the function. */
static inline bool sym_is_piece(const char *symbol)
{
	return sym_role(symbol, NULL) >= SYM_PART;
}

static inline bool sym_is_mangled(const char *symbol)
{
	return symbol[0] == '_' &&
	       (symbol[1] == 'Z' || (symbol[1] == 'R' && isupper((unsigned char)symbol[2])));
}

/* Whether the name of a C++ operator starts at @text. Its brackets need not be balanced. */
static inline bool sym_is_operator(const char *text)
{
	return *text == 'o' && sym_starts_with(text, "operator") &&
	       !isalnum((unsigned char)text[8]) && text[8] != '_';
}

/* Returns what follows the < or [ at @open and its partner, or else the end of the text. */
const char *sym_skip_brackets(const char *open);

/* Whether @a has fewer leading underscores than @b, or as many and is shorter. */
bool sym_plainer(const char *a, const char *b);

/* Returns @symbol demangled and without parameters, or as it is if it is not mangled. */
const char *sym_display_name(struct sym_context *ctx, const char *symbol);

#define SYM_WORD_SIZE 32

/*
 * Finds the longest word of @text, or with @first the first, that a mangled name must contain
 * if it is to match. It is empty if there is none.
 */
void sym_required_word(const char *text, bool first, char word[SYM_WORD_SIZE]);

struct sym_pattern {
	const char *text;
	size_t fixed;		/* length before the first wildcard */
	bool glob;
	bool prefix;		/* its only wildcard is a final '*' */
	bool mangled;		/* it is itself a mangled name */
	bool parameters;	/* it has a C++ parameter list */
	bool versioned;		/* it names a symbol version, with an @ */
	bool dotted;		/* it has a dot, as every Go name does */
	char word[SYM_WORD_SIZE];	/* occurs in every mangled name that can match */
};

void sym_pattern_init(struct sym_pattern *pattern, const char *text, bool literal);

/* Matches plain text, with no regard to mangling, suffixes or versions. */
bool sym_pattern_test(const struct sym_pattern *pattern, const char *text);

/* This quick test never rejects a symbol that matches, unless @pattern names a version. */
bool sym_may_match(const struct sym_pattern *pattern, const char *symbol);

/* Returns the spelling of @symbol that matches, or NULL. @version may be NULL. */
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

/* After sym_suggest_init(), each name that exists is offered with sym_suggest(). */
void sym_suggest_init(struct sym_suggestions *s, struct sym_context *ctx, const char *pattern);
void sym_suggest(struct sym_suggestions *s, const char *symbol);

/* Returns "; did you mean ...?" to end a message with, or @otherwise if no name was near. */
const char *sym_suggestion(const struct sym_suggestions *s, const char *otherwise);

#endif /* TRACECTL_SYMBOLS_NAMES_H */
