// SPDX-License-Identifier: GPL-2.0-only
/* The input is the beginning of a script, whose "#!" line names the program to be traced. */
#include <assert.h>
#include <stdlib.h>

#include "symbols/process/process.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *start = strndup((const char *)data, size);
	const char *word = sym_parse_interpreter(start);

	if (word) {
		assert(*word && !strpbrk(word, " \t\n"));
		assert(!memcmp(data + (word - start), word, strlen(word)));
	}
	free(start);
	return 0;
}
