// SPDX-License-Identifier: GPL-2.0-only
/* Odd calls leave target by longjmp; even ones return n + 100: 10 calls, 5 returns. */
#include <setjmp.h>
#include <stdio.h>

#include "../traced.h"

static jmp_buf env;
static long i, returned, jumped;

TRACED long target(long n)
{
	if (n & 1)
		longjmp(env, 1);
	return n + 100;
}

int main(void)
{
	for (i = 0; i < 10; i++) {
		if (setjmp(env))
			jumped += i;
		else
			returned += target(i);
	}
	if (returned != 520 || jumped != 25)
		return 1;
	puts("ok");
}
