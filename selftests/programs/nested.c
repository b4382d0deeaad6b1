// SPDX-License-Identifier: GPL-2.0-only
/* Calls branch(i) for i < 10, which calls leaf(2 * i) and leaf(2 * i + 1). Prints nothing. */
#include "traced.h"

static TRACED long leaf(long n)
{
	return n + 1;
}

static TRACED long branch(long n)
{
	long first = leaf(2 * n);

	return first + leaf(2 * n + 1);
}

int main(void)
{
	long sum = 0;

	for (long i = 0; i < 10; i++)
		sum += branch(i);
	return sum != 210;
}
