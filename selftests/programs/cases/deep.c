// SPDX-License-Identifier: GPL-2.0-only
/* target recurses 1,500 deep, far past the 64 pending uretprobes: 1,500 calls and returns. */
#include <stdio.h>

#include "../traced.h"

TRACED long target(long n)
{
	long below = n > 1 ? target(n - 1) : 0;

	/* Keeps the recursion from becoming a loop. */
	asm volatile("" : "+r"(below));
	return below + n;
}

int main(void)
{
	if (target(1500) != 1125750)
		return 1;
	puts("ok");
}
