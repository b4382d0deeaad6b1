// SPDX-License-Identifier: GPL-2.0-only
/*
 * Splits the text of an apply file into words, with a shell's quotes, comments and
 * continued lines. It remembers where each byte of each word came from, so that an
 * error within a rule can be given its line and column in the file.
 */
#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "cli/lexer.h"

#define BYTE_ORDER_MARK	"\xef\xbb\xbf"
#define NO_BREAK_SPACE	"\xc2\xa0"

int lexer_init(struct lexer *lexer, const char *source, size_t size)
{
	*lexer = (struct lexer){ .source = source, .size = size };
	if (size > LEXER_MAX_SIZE)
		return -EFBIG;
	/* A word's NUL takes the place of the blank behind it, so nothing grows. */
	lexer->text = malloc(size + 1);
	lexer->origin = malloc((size + 1) * sizeof(*lexer->origin));
	return lexer->text && lexer->origin ? 0 : -ENOMEM;
}

void lexer_free(struct lexer *lexer)
{
	free(lexer->text);
	free(lexer->origin);
	free(lexer->argv);
}

/* Returns the length of @what if the source has it at @at, or else 0. */
static size_t match_at(const struct lexer *lexer, size_t at, const char *what)
{
	size_t length = strlen(what);

	if (at + length > lexer->size || memcmp(lexer->source + at, what, length))
		return 0;
	return length;
}

static size_t line_break(const struct lexer *lexer, size_t at)
{
	return match_at(lexer, at, "\r\n") ?: match_at(lexer, at, "\n") ?: match_at(lexer, at, "\r");
}

static bool line_ends(const struct lexer *lexer, size_t at)
{
	return at >= lexer->size || line_break(lexer, at);
}

/* Files joined by cat have byte-order marks in their middle. */
static size_t blank(const struct lexer *lexer, size_t at)
{
	return match_at(lexer, at, " ") ?: match_at(lexer, at, "\t") ?:
	       match_at(lexer, at, NO_BREAK_SPACE) ?: match_at(lexer, at, BYTE_ORDER_MARK);
}

/* A backslash at the end of a line continues it, even if unseen blanks follow the backslash. */
static size_t continuation(const struct lexer *lexer, size_t start)
{
	size_t at = start + 1;

	if (!match_at(lexer, start, "\\"))
		return 0;
	while (blank(lexer, at))
		at += blank(lexer, at);
	return line_ends(lexer, at) ? at + line_break(lexer, at) - start : 0;
}

static bool skip_if(struct lexer *lexer, size_t (*what)(const struct lexer *, size_t))
{
	size_t length = what(lexer, lexer->position);

	lexer->position += length;
	return length;
}

static int fail_lexer(struct lexer *lexer, const char *error)
{
	lexer->error = error;
	return -1;
}

static void emit_byte(struct lexer *lexer, char byte)
{
	lexer->origin[lexer->used] = lexer->position;
	lexer->text[lexer->used++] = byte;
}

static int copy_byte(struct lexer *lexer)
{
	unsigned char byte = lexer->source[lexer->position];

	if (byte < ' ' && byte != '\t')
		return fail_lexer(lexer, "a control character; this must be a text file in UTF-8");
	emit_byte(lexer, byte);
	lexer->position++;
	return 0;
}

/* Most bytes need none of the tests below, and a file may have thousands of lines. */
static void copy_ordinary_bytes(struct lexer *lexer)
{
	const unsigned char *source = (const unsigned char *)lexer->source;
	size_t at = lexer->position, size = lexer->size, used = lexer->used;
	uint32_t *origin = lexer->origin;
	char *text = lexer->text;

	for (; at < size && source[at] > '\'' && source[at] <= '~' && source[at] != '\\'; at++) {
		origin[used] = at;
		text[used++] = source[at];
	}
	lexer->position = at;
	lexer->used = used;
}

static int read_quoted(struct lexer *lexer)
{
	size_t start = lexer->position++;
	char quote = lexer->source[start];

	copy_ordinary_bytes(lexer);
	while (!line_ends(lexer, lexer->position)) {
		const char *next = lexer->source + lexer->position;

		if (*next == quote) {
			lexer->position++;
			return 0;
		}
		if (quote == '"' && skip_if(lexer, continuation))
			continue;
		/* As it is no continuation, the backslash is not the last byte. */
		if (quote == '"' && *next == '\\' && strchr("\"\\$`", next[1]))
			lexer->position++;
		if (copy_byte(lexer))
			return -1;
	}
	lexer->position = start;
	return fail_lexer(lexer, "this quote is not closed on its line");
}

static int read_word(struct lexer *lexer)
{
	copy_ordinary_bytes(lexer);
	while (!line_ends(lexer, lexer->position) && !blank(lexer, lexer->position)) {
		char byte = lexer->source[lexer->position];

		if (skip_if(lexer, continuation))
			continue;
		if (match_at(lexer, lexer->position, "\u2018") ||
		    match_at(lexer, lexer->position, "\u201c"))
			return fail_lexer(lexer, "a typographic quote; use ' or \"");
		if (byte == '\\')
			lexer->position++;
		if (byte == '\'' || byte == '"' ? read_quoted(lexer) : copy_byte(lexer))
			return -1;
		copy_ordinary_bytes(lexer);
	}
	emit_byte(lexer, '\0');
	return 0;
}

static int add_word(struct lexer *lexer)
{
	if (lexer->argc + 2 > lexer->capacity) {
		int capacity = lexer->capacity * 2 + 16;
		char **argv = reallocarray(lexer->argv, capacity, sizeof(*argv));

		if (!argv)
			return fail_lexer(lexer, "out of memory");
		lexer->argv = argv;
		lexer->capacity = capacity;
	}
	lexer->argv[lexer->argc++] = lexer->text + lexer->used;
	lexer->argv[lexer->argc] = NULL;
	return read_word(lexer);
}

int lexer_next(struct lexer *lexer)
{
	lexer->argc = 0;
	while (lexer->position < lexer->size) {
		if (skip_if(lexer, blank) || skip_if(lexer, continuation))
			continue;
		if (skip_if(lexer, line_break)) {
			if (lexer->argc)
				break;
		} else if (lexer->source[lexer->position] == '#') {
			while (!line_ends(lexer, lexer->position))
				lexer->position++;
		} else if (add_word(lexer)) {
			return -1;
		}
	}
	return lexer->argc;
}

long lexer_offset(const struct lexer *lexer, const char *at)
{
	uintptr_t index = (uintptr_t)at - (uintptr_t)lexer->text;

	return index < lexer->used ? (long)lexer->origin[index] : -1;
}

void lexer_locate(struct lexer *lexer, size_t offset)
{
	if (!lexer->line || offset < lexer->located) {
		lexer->located = match_at(lexer, 0, BYTE_ORDER_MARK);
		lexer->line = 1;
		lexer->column = 1;
	}
	while (lexer->located < offset) {
		size_t length = line_break(lexer, lexer->located);

		if (length) {
			lexer->line++;
			lexer->column = 1;
		} else if ((lexer->source[lexer->located] & 0xc0) != 0x80) {
			lexer->column++;
		}
		lexer->located += length ?: 1;
	}
}
