// SPDX-License-Identifier: GPL-2.0-only
/*
 * For attaching to. It answers each line of input with one:
 *
 *	call	calls target(1) and strlen(); prints the semaphore of cases:request
 *	patch	rewrites target in memory to return 7, and prints what it returns
 */
#define _SDT_HAS_SEMAPHORES 1
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sdt.h>

#include "../traced.h"
#include "semaphore.h"

SEMAPHORE(request);

TRACED long target(long n)
{
	asm volatile("add $100, %0; add $0, %0" : "+r"(n));
	return n;
}

static long patch(void)
{
	static const uint8_t return_7[] = { 0xb8, 7, 0, 0, 0, 0xc3 };
	void *page = (void *)((uintptr_t)target & -4096);

	if (mprotect(page, 8192, PROT_READ | PROT_WRITE | PROT_EXEC))
		return -1;
	memcpy(target, return_7, sizeof(return_7));
	mprotect(page, 8192, PROT_READ | PROT_EXEC);
	return target(1);
}

int main(void)
{
	char line[64];

	setlinebuf(stdout);
	while (fgets(line, sizeof(line), stdin)) {
		if (line[0] == 'p') {
			printf("%ld\n", patch());
			continue;
		}
		FIRE(request, 1);
		if (target(1) != 101 || strlen(line) != 5)
			return 1;
		FIRE(request, 2);
		printf("%d\n", RAISED(request));
	}
}
