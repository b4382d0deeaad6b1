// SPDX-License-Identifier: GPL-2.0-only
/* The table of the kinds of probe. It uses the public header for its constants alone. */
#include <stdio.h>
#include <string.h>
#include <tracectl.h>

#include "util/kinds.h"

const struct probe_kind probe_kinds[] = {
	[TCTL_PROBE_KERNEL] = {
		"k:", "kernel", "[MODULE:]FUNCTION", KIND_IN_KERNEL | KIND_SHOWS_PREFIX
	},
	[TCTL_PROBE_USER] = {
		"u:", "user", "[FILE:]FUNCTION", 0
	},
	[TCTL_PROBE_MARKER] = {
		"usdt:", "marker", "[FILE:]PROVIDER:NAME",
		KIND_NO_EXIT | KIND_HAS_PROVIDER | KIND_ALL_FIELDS
	},
	[TCTL_PROBE_LINE] = {
		"line:", "line", "[FILE:]SOURCE:LINE", KIND_NO_EXIT | KIND_HAS_PROVIDER
	},
	[TCTL_PROBE_SYSCALL] = {
		"sys:", "syscall", "NAME", KIND_IN_KERNEL | KIND_SHOWS_PREFIX | KIND_ALL_FIELDS
	},
	[TCTL_PROBE_TRACEPOINT] = {
		"t:", "tracepoint", "SYSTEM:NAME",
		KIND_IN_KERNEL | KIND_NO_EXIT | KIND_HAS_PROVIDER | KIND_ALL_FIELDS
	},
};

const unsigned int nr_probe_kinds = sizeof(probe_kinds) / sizeof(*probe_kinds);

int kind_by_prefix(const char *text)
{
	for (unsigned int kind = 0; kind < nr_probe_kinds; kind++)
		if (!strncmp(text, probe_kinds[kind].prefix, strlen(probe_kinds[kind].prefix)))
			return kind;
	return -1;
}

void kinds_describe(char *text, size_t size)
{
	size_t used = 0;

	for (unsigned int kind = 0; kind < nr_probe_kinds && used < size; kind++) {
		const char *separator = kind + 1 < nr_probe_kinds ? ", " : " or ";

		used += snprintf(text + used, size - used, "%s%s (%s)", kind ? separator : "",
				 probe_kinds[kind].prefix, probe_kinds[kind].name);
	}
}
