// SPDX-License-Identifier: GPL-2.0-only
/*
 * tracectl detach takes processes, threads, names or cgroups out of the scope of a
 * session. This file only adds the operations to a batch. change.c commits it, for this
 * command or for a whole apply file.
 */
#include "cli/change.h"
#include "cli/help.h"

const char help_detach[] =
"Usage: tracectl detach NAME SCOPE...\n"
"\n"
"Stops tracing what was attached or followed, and removes its breakpoints. A\n"
"process that is held by -a, a name or a cgroup cannot be detached on its own.\n"
"\n"
"Scope:\n"
HELP_PLACES
"      --children             with -p: its traced descendants too\n"
"\n"
"Examples:\n"
"  tracectl detach web -p 4242\n"
"  tracectl detach web -a\n";

static int stage_detach(struct change *change, const struct request *request)
{
	for (size_t i = 0; i < request->nr_scopes; i++) {
		const struct request_scope *scope = &request->scopes[i];
		int op = tctl_batch_detach(change->batch, request->names[0], &scope->opts);

		if (change_add_scope(change, op, request, scope))
			return EXIT_FAILURE;
	}
	return 0;
}

const struct verb verb_detach = {
	.name = "detach",
	.syntax = {
		.takes = TAKES_PID | TAKES_PLACES,
		.names = { "a session" },
		.scope = NEEDS_SCOPE,
	},
	.stage = stage_detach,
};

int cmd_detach(int argc, char **argv)
{
	return change_run(&verb_detach, argc, argv);
}
