// SPDX-License-Identifier: GPL-2.0-only
/*
 * The program moves its text to anonymous memory, as servers do to get huge pages.
 * The copy takes the breakpoints along, and no uprobe owns them there.
 *
 * Run:   tracectl trace u:work -- ./text_remap
 * Right: it prints "done" and exits with 0, whether or not the calls are seen.
 */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "layout.h"

long sink;

__attribute__((noipa)) void work(long i)
{
	sink = i;
}

int main(void)
{
	char *text = (char *)((long)_init & ~4095L);
	size_t size = (etext - text + 4095) & ~4095L;
	char *copy = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	madvise(copy, size, MADV_HUGEPAGE);
	memcpy(copy, text, size);
	mprotect(copy, size, PROT_READ | PROT_EXEC);
	if (mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, text) == MAP_FAILED)
		return 1;
	for (long i = 0; i < 3; i++)
		work(i);
	puts("done");
	return 0;
}
