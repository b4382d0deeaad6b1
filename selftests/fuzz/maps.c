// SPDX-License-Identifier: GPL-2.0-only
/* The input is a line of /proc/PID/maps, whose path the process chooses. */
#include <assert.h>
#include <stdlib.h>

#include "symbols/process/process.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	for (int only_code = 0; only_code <= 1; only_code++) {
		char *line = strndup((const char *)data, size);
		struct sym_mapping mapping;

		if (sym_parse_mapping(line, only_code, &mapping)) {
			assert(*mapping.path == '/' && !strchr(mapping.path, '\n'));
			assert(!memcmp(data + (mapping.path - line), mapping.path, strlen(mapping.path)));
			sym_short_name_matches("libc", mapping.path);
		}
		free(line);
	}
	return 0;
}
