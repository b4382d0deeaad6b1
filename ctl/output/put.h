/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Text without printf(). Each put_*() writes at @p, with no final NUL, and
 * returns the new end. The caller provides the room, and 16 bytes more that may be overwritten.
 */
#ifndef OUTPUT_PUT_H
#define OUTPUT_PUT_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* Escaping turns one byte into at most so many. */
#define ESCAPE_GROWTH 6

#define put_literal(p, text) ((char *)memcpy(p, "" text, sizeof(text) - 1) + sizeof(text) - 1)

static inline char *put_string(char *p, const char *text)
{
	return stpcpy(p, text);
}

char *put_unsigned(char *p, uint64_t n);
char *put_signed(char *p, int64_t n);
/* Writes the last @width digits, with leading zeroes. */
char *put_digits(char *p, uint64_t n, int width);
char *put_hex(char *p, uint64_t n);
char *put_hex_bytes(char *p, const char *data, size_t size);
/* Writes the shortest form that reads back as the same number of @size bytes. */
char *put_float(char *p, double value, size_t size);
char *put_duration(char *p, uint64_t ns);

/* These pad the text between @start and @p to @width columns. */
char *align_left(const char *start, char *p, size_t width);
char *align_right(char *start, char *p, size_t width);
size_t text_width(const char *start, const char *end);

/* escape.c */

/* Writes @text so that it is one line, safe on a terminal, and valid in XML but for markup. */
char *put_name(char *p, const char *text);
/* Does the same, in double quotes as in C. */
char *put_quoted(char *p, const char *data, size_t size);
/* Does the same for @size bytes, and neither adds nor escapes quotes. */
char *put_printable(char *p, const char *data, size_t size);
char *put_json_data(char *p, const char *data, size_t size);
char *put_json(char *p, const char *text);
/* Escapes the markup in what put_name() has made. */
char *put_xml(char *p, const char *text, size_t size);

#endif /* OUTPUT_PUT_H */
