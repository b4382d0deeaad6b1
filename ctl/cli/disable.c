// SPDX-License-Identifier: GPL-2.0-only
/*
 * tracectl disable removes probes from a session. This file only adds the operations
 * to a batch. change.c commits it, for this command or for a whole apply file.
 */
#include "cli/change.h"
#include "cli/help.h"

const char help_disable[] =
"Usage: tracectl disable NAME [--exclude GLOB] PROBE...\n"
"\n"
"Removes probes from a session, all at one instant: any of those that are\n"
"enabled, however they were spelled then. Their events stay in the rings.\n"
"\n"
"Options:\n"
HELP_EXCLUDE
"\n"
"Examples:\n"
"  tracectl disable web u:getCommand\n"
"  tracectl disable web 'k:*' --exclude vfs_read\n";

static int stage_disable_rules(struct change *change, const struct request *request)
{
	for (size_t i = 0; i < request->nr_rules; i++) {
		const char *probe = request->rules[i];
		int op = tctl_batch_disable(change->batch, request->names[0], probe,
					    &request->rule);

		if (change_add(change, op, request, probe))
			return EXIT_FAILURE;
	}
	return 0;
}

const struct verb verb_disable = {
	.name = "disable",
	.syntax = {
		.takes = TAKES_EXCLUDE,
		.names = { "a session" },
		.rules = "a probe, such as k:vfs_read or 'u:*'",
	},
	.stage = stage_disable_rules,
};

int cmd_disable(int argc, char **argv)
{
	return change_run(&verb_disable, argc, argv);
}
