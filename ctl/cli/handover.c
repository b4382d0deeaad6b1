// SPDX-License-Identifier: GPL-2.0-only
/*
 * tracectl handover moves processes from one session to another, so that each event
 * goes to exactly one of them. This file only adds the operations to a batch. change.c
 * commits it, for this command or for a whole apply file.
 */
#include "cli/change.h"

const char help_handover[] =
"Usage: tracectl handover FROM TO -p PID...\n"
"\n"
"Moves a process and its traced descendants from one session to another at one\n"
"instant, without stopping it. Each event lands in exactly one of the two, both\n"
"streams mark the cut, and a call in progress has its exit in TO.\n"
"\n"
"Options:\n"
"  -p, --pid PID              a process that FROM attached by PID, or followed\n"
"\n"
"Example:\n"
"  tracectl create worker --like web\n"
"  tracectl handover web worker -p 4243\n";

static int stage_handover(struct change *change, const struct request *request)
{
	for (size_t i = 0; i < request->nr_scopes; i++) {
		const struct request_scope *scope = &request->scopes[i];
		int op = tctl_batch_handover(change->batch, request->names[0], request->names[1],
					     scope->opts.pid);

		if (change_add_scope(change, op, request, scope))
			return EXIT_FAILURE;
	}
	return 0;
}

const struct verb verb_handover = {
	.name = "handover",
	.syntax = {
		.takes = TAKES_PID,
		.names = { "the session that gives", "the session that receives" },
		.scope = "-p PID",
	},
	.stage = stage_handover,
};

int cmd_handover(int argc, char **argv)
{
	return change_run(&verb_handover, argc, argv);
}
