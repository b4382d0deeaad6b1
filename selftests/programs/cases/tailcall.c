// SPDX-License-Identifier: GPL-2.0-only
/* target ends in a tail jump, and returns 2 * (n + 100): 10 calls, 10 returns. */
#include <stdio.h>

#include "../traced.h"

TRACED long twice(long n)
{
	return 2 * n;
}

TRACED long target(long n)
{
	return twice(n + 100);
}

int main(void)
{
	/* The direct call of twice is no return of target. */
	for (long i = 0; i < 10; i++)
		if (target(i) != 2 * (i + 100) || twice(i) != 2 * i)
			return 1;
	puts("ok");
}
