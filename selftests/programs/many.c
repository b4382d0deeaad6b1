// SPDX-License-Identifier: GPL-2.0-only
/*
 * Functions f_000000, f_000001, ...: 10,000 for each of the two-digit BLOCKS.
 * Prints its PID; then for each number N that it reads, calls the first N with
 * their own numbers, and answers N.
 */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "family.h"

#ifndef BLOCKS
#define BLOCKS "00"
#endif

asm(FAMILY_START("mov %rdi, %rax")
	".irp block, " BLOCKS "\n"
	".irpc a, 0123456789\n"
	".irpc b, 0123456789\n"
	".irpc c, 0123456789\n"
	".irpc d, 0123456789\n"
	"member f_\\block\\a\\b\\c\\d\n"
	".endr; .endr; .endr; .endr; .endr\n"
	FAMILY_END);

int main(void)
{
	char line[32];

	dprintf(1, "%d\n", getpid());
	while (fgets(line, sizeof(line), stdin)) {
		long count = atol(line);

		for (long i = 0; i < count; i++)
			call_member(i, i, 0);
		dprintf(1, "%ld\n", count);
	}
	return 0;
}
