// SPDX-License-Identifier: GPL-2.0-only
/*
 * The tokens of the rule language. Words and strings are copied into the room that the
 * scanner was given, so nothing here needs freeing.
 */
#include <ctype.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>

#include "lib/rule/scan.h"
#include "util/kinds.h"

#define SPACE	" \t\r\n"
#define DIGITS	"0123456789"
#define WORD	"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_" DIGITS

int scan_expected(struct scanner *s, const char *what)
{
	int length;

	if (!scan_peek(s))
		return scan_error(s, "expected %s, but the rule ends", what);
	length = strspn(s->at, WORD) ?: strcspn(s->at, SPACE WORD);
	return scan_error(s, "expected %s, not '%.*s'", what, length, s->at);
}

static const char *take_token(struct scanner *s, size_t length)
{
	char *copy = s->strings;

	memcpy(copy, s->at, length);
	copy[length] = '\0';
	s->strings += length + 1;
	s->at += length;
	return copy;
}

bool scan_is_word_next(struct scanner *s, const char *word)
{
	size_t length = strlen(word);

	return scan_peek(s) == *word && !strncmp(s->at, word, length) && !is_word_byte(s->at[length]);
}

bool scan_is_span_next(struct scanner *s)
{
	bool until = scan_is_word_next(s, "until");
	const char *rest;

	if (!until && !scan_is_word_next(s, "on"))
		return false;
	rest = s->at + strspn(s->at, WORD);
	rest += strspn(rest, SPACE);
	if (until)
		return kind_by_prefix(rest) >= 0;
	if (!starts_word(*rest) && *rest != '$')
		return false;
	rest += strcspn(rest, SPACE);
	return !rest[strspn(rest, SPACE)];
}

const char *scan_word(struct scanner *s)
{
	size_t length = 0;

	if (isdigit((unsigned char)scan_peek(s)))
		return NULL;
	while (is_word_byte(s->at[length]))
		length++;
	return length ? take_token(s, length) : NULL;
}

const char *scan_name(struct scanner *s)
{
	size_t length = 0;

	if (!starts_word(scan_peek(s)))
		return NULL;
	for (;; length += 2) {
		while (is_word_byte(s->at[length]))
			length++;
		if (strncmp(s->at + length, "::", 2) || !starts_word(s->at[length + 2]))
			return take_token(s, length);
	}
}

/* An unknown escape keeps its backslash, because it may mean something in a glob. */
static char unescape(struct scanner *s)
{
	static const char from[] = "\\\"'nrt", to[] = "\\\"'\n\r\t";
	const char *at = s->at;
	const char *known = *at ? strchr(from, *at) : NULL;

	if (known) {
		s->at++;
		return to[known - from];
	}
	if (*at == 'x' && isxdigit((unsigned char)at[1]) && isxdigit((unsigned char)at[2])) {
		s->at += 3;
		return strtoul((char[]){ at[1], at[2], '\0' }, NULL, 16);
	}
	return '\\';
}

int scan_string(struct scanner *s, const char **string)
{
	unsigned int column = scan_column(s);
	char quote = *s->at++;

	*string = s->strings;
	while (*s->at != quote) {
		char c = *s->at;

		if (!c)
			return lib_error_at(column, EINVAL, "this quote is never closed");
		s->at++;
		if (c == '\\')
			c = unescape(s);
		if (!c)
			return lib_error_at(column, EINVAL, "a string cannot hold a NUL");
		*s->strings++ = c;
	}
	s->at++;
	*s->strings++ = '\0';
	return 0;
}

/* The program's locale may have a decimal comma. */
static int scan_real(const char *at, char **end, double *real)
{
	locale_t c = newlocale(LC_ALL_MASK, "C", NULL);

	if (!c)
		return lib_no_memory();
	*real = strtod_l(at, end, c);
	freelocale(c);
	return 0;
}

/* If a unit of time is at *@end, this steps over it and turns @number into nanoseconds. */
static void scan_time_unit(char **end, struct rule_operand *number)
{
	static const struct {
		const char *name;
		uint64_t factor;
	} units[] = {
		{ "ns", 1 }, { "us", 1000 }, { "\u00b5s", 1000 }, { "\u03bcs", 1000 },
		{ "ms", 1000000 }, { "s", 1000000000 }, { "sec", 1000000000 },
		{ "m", 60000000000 }, { "min", 60000000000 }, { "h", 3600000000000 },
	};

	for (size_t i = 0; i < sizeof(units) / sizeof(*units); i++) {
		size_t length = strlen(units[i].name);
		double time;

		if (strncmp(*end, units[i].name, length) || is_word_byte((*end)[length]))
			continue;
		time = number->kind == RULE_FLOAT ? number->real : (double)number->integer;
		time = time * units[i].factor + 0.5;
		if (time < 0x1p64)
			number->integer = time;
		else
			errno = ERANGE;
		number->kind = RULE_TIME;
		*end += length;
		return;
	}
}

int scan_number(struct scanner *s, struct rule_operand *number)
{
	const char *at;
	int base = 10;
	char *end;
	char next;

	if (!isdigit((unsigned char)scan_peek(s)))
		return scan_expected(s, "a number");
	at = s->at;
	next = at[strspn(at, DIGITS)];
	errno = 0;
	if (next == '.' || next == 'e' || next == 'E') {
		number->kind = RULE_FLOAT;
		if (scan_real(at, &end, &number->real))
			return -ENOMEM;
	} else {
		if (at[0] == '0' && isdigit((unsigned char)at[1]))
			return scan_error(s, "drop the leading 0, or write 0o for octal");
		if (at[0] == '0' && at[1] && strchr("xXob", at[1]) &&
		    isxdigit((unsigned char)at[2])) {
			base = at[1] == 'o' ? 8 : at[1] == 'b' ? 2 : 16;
			at += base == 16 ? 0 : 2;
		}
		number->kind = RULE_INTEGER;
		number->integer = strtoull(at, &end, base);
	}
	if (base == 10 && (starts_word(*end) || *end & 0x80))
		scan_time_unit(&end, number);
	if (is_word_byte(*end) || *end == '.')
		return scan_error(s, "'%.*s' is not a number%s", (int)strspn(s->at, WORD "."), s->at,
				  *end == '.' ? "; an address goes in quotes" : "");
	if (errno == ERANGE)
		return scan_error(s, "this number does not fit in 64 bits");
	s->at = end;
	return 0;
}

/*
 * Returns how many bytes from @at belong to the name as one unit, such as "::".
 * Returns 0 where the name ends.
 */
static size_t name_piece(const char *start, const char *at)
{
	size_t length;

	switch (*at) {
	case ':':
		return at[1] == ':' ? 2 : 0;
	case '[':	/* [[:digit:]] and [abi:cxx11] */
		length = strcspn(at, "]" SPACE);
		return at[length] == ']' ? length + 1 : 1;
	case '(':	/* Go's main.(*Server).Run */
		length = strcspn(at, ")" SPACE);
		if (at > start && at[-1] == '.' && !strncmp(at + length, ").", 2))
			return length + 1;
		return 0;
	default:
		return strcspn(at, SPACE "\":[(");
	}
}

int scan_part(struct scanner *s, const char **part, bool *quoted)
{
	unsigned int column = s->at - s->text + 1;
	size_t length = 0;

	*quoted = *s->at == '"';
	if (*quoted) {
		int err = scan_string(s, part);

		if (err)
			return err;
	} else {
		for (size_t piece; (piece = name_piece(s->at, s->at + length));)
			length += piece;
		*part = take_token(s, length);
	}
	if (!**part)
		return lib_error_at(column, EINVAL, "a name is missing here; * matches every name");
	if (!strchr(SPACE ":(", *s->at))
		return scan_error(s, "quotes go round a whole part of a probe");
	return 0;
}
