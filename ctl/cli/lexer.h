/* SPDX-License-Identifier: GPL-2.0-only */
/* Splits an apply file into lines of words, as a shell would. Nothing is expanded. */
#ifndef TRACECTL_LEXER_H
#define TRACECTL_LEXER_H

#include <stddef.h>
#include <stdint.h>

#define LEXER_MAX_SIZE (256 << 20)

struct lexer {
	const char *source;
	size_t size;
	size_t position;	/* after an error, where it is */
	const char *error;
	char *text;		/* every word so far, unquoted; valid until lexer_free() */
	uint32_t *origin;	/* for each byte of @text, its offset in @source */
	size_t used;
	char **argv;		/* the current line, ending with NULL */
	int argc;
	int capacity;
	size_t located;		/* the last answer of lexer_locate() */
	unsigned int line, column;
};

/* @source stays the caller's. Returns 0, -EFBIG or -ENOMEM; free it either way. */
int lexer_init(struct lexer *lexer, const char *source, size_t size);
void lexer_free(struct lexer *lexer);

/* Reads the next line that has words. Returns their number, 0 at the end, or -1. */
int lexer_next(struct lexer *lexer);

/* The offset in the source of @at, which points into a word; -1 if it does not. */
long lexer_offset(const struct lexer *lexer, const char *at);
/* Sets the line and the column, in characters, both from 1. Quick if @offset only grows. */
void lexer_locate(struct lexer *lexer, size_t offset);

#endif /* TRACECTL_LEXER_H */
