// SPDX-License-Identifier: GPL-2.0-only
/*
 * Writes numbers, durations and padding into a buffer. These run several times for
 * each event, where printf() would cost more than all the rest.
 */
#include <endian.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "output/output.h"
#include "output/put.h"

#define TENS(d) d "0" d "1" d "2" d "3" d "4" d "5" d "6" d "7" d "8" d "9"

static const char pairs[] = TENS("0") TENS("1") TENS("2") TENS("3") TENS("4")
			    TENS("5") TENS("6") TENS("7") TENS("8") TENS("9");
static const char hex_digits[] = "0123456789abcdef";

char *put_digits(char *p, uint64_t n, int width)
{
	char *digit = p + width;

	for (; digit - p >= 2; n /= 100) {
		digit -= 2;
		memcpy(digit, pairs + n % 100 * 2, 2);
	}
	if (digit > p)
		*p = '0' + n % 10;
	return p + width;
}

char *put_unsigned(char *p, uint64_t n)
{
	int width = 1;

	for (uint64_t power = 10; n >= power && ++width < 20;)
		power *= 10;
	return put_digits(p, n, width);
}

char *put_signed(char *p, int64_t n)
{
	if (n >= 0)
		return put_unsigned(p, n);
	*p++ = '-';
	return put_unsigned(p, -(uint64_t)n);
}

/* Spreads the eight digits of @n over the bytes of a word, and turns them into text at once. */
static void put_eight_hex_digits(char *p, uint32_t n)
{
	const uint64_t ones = UINT64_MAX / 0xff;
	uint64_t word = n;

	word = (word | word << 16) & 0x0000ffff0000ffff;
	word = (word | word << 8) & 0x00ff00ff00ff00ff;
	word = (word | word << 4) & 0x0f * ones;
	word += '0' * ones + ((word + 6 * ones) >> 4 & ones) * ('a' - '0' - 10);
	word = htobe64(word);
	memcpy(p, &word, sizeof(word));
}

char *put_hex(char *p, uint64_t n)
{
	int zeroes = __builtin_clzll(n | 1) / 4;

	p = put_literal(p, "0x");
	n <<= 4 * zeroes;
	put_eight_hex_digits(p, n >> 32);
	put_eight_hex_digits(p + 8, n);
	return p + 16 - zeroes;
}

char *put_hex_bytes(char *p, const char *data, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		*p++ = hex_digits[(uint8_t)data[i] >> 4];
		*p++ = hex_digits[data[i] & 15];
	}
	return p;
}

char *put_float(char *p, double value, size_t size)
{
	bool single = size == sizeof(float);

	for (int digits = single ? 6 : 15;; digits++) {
		int length = sprintf(p, "%.*g", digits, value);

		if (!isfinite(value) || digits == 17 ||
		    (single ? strtof(p, NULL) : strtod(p, NULL)) == value)
			return p + length;
	}
}

/* There are always three decimals and two columns of unit, so that durations line up. */
char *put_duration(char *p, uint64_t ns)
{
	const char *unit = " us";

	if (ns >= 1000000000) {
		ns /= 1000000;
		unit = "  s";
	} else if (ns >= 1000000) {
		ns /= 1000;
		unit = " ms";
	}
	p = put_unsigned(p, ns / 1000);
	*p++ = '.';
	return mempcpy(put_digits(p, ns % 1000, 3), unit, 3);
}

const char *format_duration(char text[DURATION_SIZE], uint64_t ns)
{
	char *end = put_duration(text, ns);

	if (end[-2] == ' ')
		end = put_literal(end - 2, "s");
	*end = '\0';
	return text;
}

size_t text_width(const char *start, const char *end)
{
	size_t width = 0;

	for (; start < end; start++)
		width += (*start & 0xc0) != 0x80;
	return width;
}

char *align_left(const char *start, char *p, size_t width)
{
	size_t used = text_width(start, p);

	if (used >= width)
		return p;
	memset(p, ' ', width - used);
	return p + width - used;
}

/* Only numbers are aligned to the right, so bytes are columns. */
char *align_right(char *start, char *p, size_t width)
{
	size_t used = p - start;

	if (used >= width)
		return p;
	memmove(start + width - used, start, used);
	memset(start, ' ', width - used);
	return start + width;
}
