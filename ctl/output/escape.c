// SPDX-License-Identifier: GPL-2.0-only
/*
 * Escapes text for terminals, JSON and XML. A name or a string from a traced program
 * can be any bytes, and must not be able to control a terminal or to break out of a
 * string in the output.
 */
#include "output/output.h"
#include "output/put.h"

#define PIECE 256

/* Returns the length of the UTF-8 sequence at @data if it is valid and not ASCII, or else 0. */
static size_t decode_utf8(const uint8_t *data, size_t size, uint32_t *code)
{
	static const uint32_t least[] = { 0, 0, 0x80, 0x800, 0x10000 };
	size_t length = __builtin_clz(~((uint32_t)data[0] << 24));

	if (length < 2 || length > 4 || length > size)
		return 0;
	*code = data[0] & 0x7f >> length;
	for (size_t i = 1; i < length; i++) {
		if ((data[i] & 0xc0) != 0x80)
			return 0;
		*code = *code << 6 | (data[i] & 0x3f);
	}
	if (*code < least[length] || *code > 0x10ffff || (*code >= 0xd800 && *code <= 0xdfff))
		return 0;
	return length;
}

/* These are C1 controls, line separators, marks that reorder a line, and what XML forbids. */
static bool is_harmful(uint32_t code)
{
	return code <= 0x9f || (code >= 0x2028 && code <= 0x202e) ||
	       (code >= 0x2066 && code <= 0x2069) || code == 0xfffe || code == 0xffff;
}

static bool is_plain(uint8_t byte)
{
	return byte >= ' ' && byte <= '~';
}

/* Returns the letter that both C and JSON put after a backslash for @byte, or 0. */
static char escape_letter(uint8_t byte)
{
	switch (byte) {
	case '\n':
		return 'n';
	case '\r':
		return 'r';
	case '\t':
		return 't';
	case '"':
	case '\\':
		return byte;
	default:
		return 0;
	}
}

static char *put_unicode_escape(char *p, uint32_t code)
{
	char bytes[] = { code >> 8, code };

	return put_hex_bytes(put_literal(p, "\\u"), bytes, 2);
}

enum style {
	BARE,
	QUOTED,
	JSON,
};

static __always_inline
char *put_escaped(char *p, const char *data, size_t size, enum style style)
{
	const char *end = data + size;

	while (data < end) {
		uint8_t byte = *data;
		uint32_t code = 0;
		size_t length;

		if (is_plain(byte) && (style == BARE || (byte != '"' && byte != '\\'))) {
			*p++ = *data++;
			continue;
		}
		length = decode_utf8((const uint8_t *)data, end - data, &code);
		if (length && is_harmful(code)) {
			p = put_unicode_escape(p, code);
		} else if (length) {
			p = mempcpy(p, data, length);
		} else if (escape_letter(byte)) {
			*p++ = '\\';
			*p++ = escape_letter(byte);
		} else if (style == JSON) {
			p = put_unicode_escape(p, byte < 0x80 ? byte : 0xfffd);
		} else {
			p = put_hex_bytes(put_literal(p, "\\x"), data, 1);
		}
		data += length ?: 1;
	}
	return p;
}

char *put_printable(char *p, const char *data, size_t size)
{
	return put_escaped(p, data, size, BARE);
}

/*
 * Names hardly ever need escaping, so this copies first, and then checks eight bytes at a
 * time. One that is below a space or above a tilde gets its top bit set.
 */
char *put_name(char *p, const char *text)
{
	const uint64_t ones = UINT64_MAX / 0xff;
	size_t size = strlen(text);
	uint64_t word, odd = 0;

	memset(mempcpy(p, text, size), ' ', sizeof(word));
	for (size_t at = 0; at < size; at += sizeof(word)) {
		memcpy(&word, p + at, sizeof(word));
		odd |= (word - ' ' * ones) | (word + ones);
	}
	return odd & 0x80 * ones ? put_printable(p, text, size) : p + size;
}

char *put_quoted(char *p, const char *data, size_t size)
{
	return put_literal(put_escaped(put_literal(p, "\""), data, size, QUOTED), "\"");
}

char *put_json_data(char *p, const char *data, size_t size)
{
	return put_literal(put_escaped(put_literal(p, "\""), data, size, JSON), "\"");
}

char *put_json(char *p, const char *text)
{
	return put_json_data(p, text, strlen(text));
}

char *put_xml(char *p, const char *text, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		if (text[i] == '<')
			p = put_literal(p, "&lt;");
		else if (text[i] == '>')
			p = put_literal(p, "&gt;");
		else if (text[i] == '&')
			p = put_literal(p, "&amp;");
		else
			*p++ = text[i];
	}
	return p;
}

/* Escapes and writes a piece at a time, and cuts only between characters. */
static __always_inline
void fputs_escaped(const char *text, FILE *file, enum style style)
{
	char escaped[(PIECE + 3) * ESCAPE_GROWTH];

	while (*text) {
		size_t size = strnlen(text, PIECE);

		while (size < PIECE + 3 && (text[size] & 0xc0) == 0x80)
			size++;
		fwrite_unlocked(escaped, 1, put_escaped(escaped, text, size, style) - escaped, file);
		text += size;
	}
}

/*
 * Returns whether all of @size bytes, at least 8, are plain. It tests 8 at once: a byte's
 * top bit is set after adding 1 or taking a space away only if some byte is not plain.
 */
static bool is_all_plain(const char *text, size_t size)
{
	const uint64_t ones = 0x0101010101010101;
	uint64_t word, tops;

	memcpy(&word, text + size - 8, 8);
	tops = (word + ones) | (word - ' ' * ones);
	for (size_t i = 0; i + 8 < size; i += 8) {
		memcpy(&word, text + i, 8);
		tops |= (word + ones) | (word - ' ' * ones);
	}
	return !(tops & 0x80 * ones);
}

void fputs_terminal(const char *text, FILE *file)
{
	size_t size = strlen(text);

	/* A listing has thousands of long names, and hardly one needs escaping. */
	if (size >= 8 && is_all_plain(text, size))
		fwrite_unlocked(text, 1, size, file);
	else
		fputs_escaped(text, file, BARE);
}

void fputs_json(const char *text, FILE *file)
{
	putc_unlocked('"', file);
	fputs_escaped(text, file, JSON);
	putc_unlocked('"', file);
}
