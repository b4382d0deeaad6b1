// SPDX-License-Identifier: GPL-2.0-only
/*
 * Calls each of f0() to f23() once for each row below. They differ only in name,
 * so that one run can try as many predicates.
 */
#include <errno.h>
#include <stddef.h>

#include "traced.h"

struct node {
	long number;
	const char *text;
	const struct node *next;
};

static const struct node last = { 7, "last", NULL }, first = { -1, "first", &last };

static const struct {
	int number;
	const char *text;
	const struct node *node;
	double real;
} rows[] = {
	{ -ENOENT, "/etc/hosts", &first, -1.5 },
	{ 0, "", &last, 0 },
	{ 6, "/etc", NULL, 2.25 },
	{ 0x7fffffff, NULL, &first, __builtin_nan("") },
};

#define FUNCTION(n) \
	TRACED int f##n(long row, int number, const char *text, const struct node *node, \
			double real, float single, long fifth, long sixth, long seventh) \
	{ \
		asm volatile("" :: "g"(row), "g"(text), "g"(node), "x"(real), "x"(single), \
			     "g"(fifth), "g"(sixth), "g"(seventh)); \
		return number; \
	}

#define CALL(n) \
	f##n(i, rows[i].number, rows[i].text, rows[i].node, rows[i].real, rows[i].real, \
	     0, 0, 10 * i)

#define CALLS(a, b, c, d) (CALL(a), CALL(b), CALL(c), CALL(d))

FUNCTION(0) FUNCTION(1) FUNCTION(2) FUNCTION(3) FUNCTION(4) FUNCTION(5)
FUNCTION(6) FUNCTION(7) FUNCTION(8) FUNCTION(9) FUNCTION(10) FUNCTION(11)
FUNCTION(12) FUNCTION(13) FUNCTION(14) FUNCTION(15) FUNCTION(16) FUNCTION(17)
FUNCTION(18) FUNCTION(19) FUNCTION(20) FUNCTION(21) FUNCTION(22) FUNCTION(23)

int main(void)
{
	for (size_t i = 0; i < sizeof(rows) / sizeof(*rows); i++) {
		CALLS(0, 1, 2, 3);
		CALLS(4, 5, 6, 7);
		CALLS(8, 9, 10, 11);
		CALLS(12, 13, 14, 15);
		CALLS(16, 17, 18, 19);
		CALLS(20, 21, 22, 23);
	}
	return 0;
}
