/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Splits the text of a rule into words, numbers and strings, for the parser. Unless it
 * says otherwise, each function first skips white space. Errors carry the column.
 */
#ifndef LIB_RULE_SCAN_H
#define LIB_RULE_SCAN_H

#include <errno.h>

#include "lib/base/error.h"
#include "lib/rule/rule.h"

struct scanner {
	const char *text;
	const char *at;
	char *strings;		/* room for copies: twice the length of @text */
	struct rule_expr *exprs;	/* room for one for each byte that follows the probe */
};

#define scan_error(s, ...) lib_error_at(scan_column(s), EINVAL, __VA_ARGS__)

/* These three are inline, since a file may hold thousands of rules. This one consumes nothing. */
static inline char scan_peek(struct scanner *s)
{
	while (*s->at == ' ' || *s->at == '\t' || *s->at == '\r' || *s->at == '\n')
		s->at++;
	return *s->at;
}

/* Returns the column of the next character. */
static inline unsigned int scan_column(struct scanner *s)
{
	scan_peek(s);
	return s->at - s->text + 1;
}

static inline bool scan_accept(struct scanner *s, const char *token)
{
	const char *at;

	scan_peek(s);
	for (at = s->at; *token; at++, token++) {
		if (*at != *token)
			return false;
	}
	s->at = at;
	return true;
}

/* Fails, saying what is there instead of @what. */
int scan_expected(struct scanner *s, const char *what);

/* Tells whether the next word is @word, and consumes nothing. */
bool scan_is_word_next(struct scanner *s, const char *word);
/* Tells whether "until PROBE", or "on FIELD" and the end, come next, and consumes nothing. */
bool scan_is_span_next(struct scanner *s);
/* Reads a C identifier. Returns NULL, and sets no error, if none is there. */
const char *scan_word(struct scanner *s);
/* Reads identifiers that are joined by "::", or returns NULL likewise. */
const char *scan_name(struct scanner *s);
/* Reads a string in double or single quotes. */
int scan_string(struct scanner *s, const char **string);
/* Reads a decimal, 0x, 0o, 0b or floating-point number, or a TIME, without a sign. */
int scan_number(struct scanner *s, struct rule_operand *number);
/* Reads one part of a probe, up to a colon. It skips no white space, which ends the part. */
int scan_part(struct scanner *s, const char **part, bool *quoted);

static inline bool starts_word(char c)
{
	return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
}

/* strspn() would build a table for so large a set at each call. */
static inline bool is_word_byte(char c)
{
	return starts_word(c) || (c >= '0' && c <= '9');
}

#endif /* LIB_RULE_SCAN_H */
