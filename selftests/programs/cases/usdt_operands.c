// SPDX-License-Identifier: GPL-2.0-only
/* target fires six guarded markers, one for each form of operand: 1 call, 1 return. */
#define _SDT_HAS_SEMAPHORES 1
#include <stdio.h>
#include <sys/sdt.h>

#include "../traced.h"
#include "semaphore.h"

SEMAPHORE(reg);
SEMAPHORE(constant);
SEMAPHORE(negative);
SEMAPHORE(sib);
SEMAPHORE(global);
SEMAPHORE(xmm);

long global = 4444;

TRACED long target(long n, signed char small, long *table, long index, double real)
{
	FIRE(reg, n);			/* 1111 */
	FIRE(constant, 2222);
	FIRE(negative, small);		/* -5 */
#undef STAP_SDT_ARG_CONSTRAINT
#define STAP_SDT_ARG_CONSTRAINT m
	FIRE(sib, table[index]);	/* 3333 */
	FIRE(global, global);
#undef STAP_SDT_ARG_CONSTRAINT
#define STAP_SDT_ARG_CONSTRAINT x
	FIRE(xmm, real);		/* 2.5 */
	return n + small + global + (long)(2 * real);
}

int main(void)
{
	long table[] = { 1, 2, 3333 };

	if (target(1111, -5, table, 2, 2.5) != 5555)
		return 1;
	puts("ok");
}
