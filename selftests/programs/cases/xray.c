// SPDX-License-Identifier: GPL-2.0-only
/*
 * XRay's runtime patches target's sleds after 10 calls, and restores them after
 * 10 more, which it sees too. It returns n + 100: 30 calls, 30 returns.
 */
#include <stdio.h>

#include "xray.h"

long events, offset = 100;

NOT_INSTRUMENTED static void count(int function, int type)
{
	events += function > 0 && type <= 1;
}

NOT_INSTRUMENTED noinline long add_offset(long n)
{
	return n + offset;
}

noinline long target(long n)
{
	long result = add_offset(n);

	/* Keeps the call from becoming a jump. */
	asm volatile("" : "+r"(result));
	return result;
}

NOT_INSTRUMENTED int main(void)
{
	__xray_set_handler(count);
	for (long i = 0; i < 30; i++) {
		if (i == 10)
			__xray_patch();
		if (i == 20)
			__xray_unpatch();
		if (target(i) != i + 100)
			return 1;
	}
	if (events != 20)
		return 1;
	puts("ok");
}
