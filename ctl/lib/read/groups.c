// SPDX-License-Identifier: GPL-2.0-only
/* Keeps the groups of a session's reader. */
#include <stdlib.h>

#include "lib/base/error.h"
#include "lib/read/groups.h"

struct groups {
	struct tctl *tctl;
	uint32_t session;
};

struct groups *groups_new(struct tctl *tctl, uint32_t session)
{
	struct groups *groups = calloc(1, sizeof(*groups));

	if (groups)
		*groups = (struct groups){ .tctl = tctl, .session = session };
	else
		lib_no_memory();
	return groups;
}

void groups_free(struct groups *groups)
{
	free(groups);
}

void groups_poll(struct tctl_reader *reader)
{
	(void)reader;
}

int groups_add_span(struct tctl_reader *reader)
{
	(void)reader;
	return 0;
}

int tctl_reader_groups(struct tctl_reader *reader, tctl_group_fn *fn, void *context)
{
	(void)reader, (void)fn, (void)context;
	return 0;
}
