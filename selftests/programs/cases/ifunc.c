// SPDX-License-Identifier: GPL-2.0-only
/* target is an IFUNC, so its symbol is its resolver; it returns n + 100: 10 calls, 10 returns. */
#include <stdio.h>

static long chosen(long n)
{
	return n + 100;
}

static __typeof__(&chosen) resolve(void)
{
	return chosen;
}

long target(long n) __attribute__((ifunc("resolve")));

int main(void)
{
	for (long i = 0; i < 10; i++)
		if (target(i) != i + 100)
			return 1;
	puts("ok");
}
