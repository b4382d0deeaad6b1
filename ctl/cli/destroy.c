// SPDX-License-Identifier: GPL-2.0-only
/*
 * tracectl destroy ends a named session. This file only adds the operations to a
 * batch. change.c commits it, for this command or for a whole apply file.
 */
#include "cli/change.h"

const char help_destroy[] =
"Usage: tracectl destroy NAME\n"
"\n"
"Ends a session and removes its probes. A reader that is running gets the rest\n"
"of the events; without one, they are thrown away.\n"
"\n"
"Example:\n"
"  tracectl destroy web\n";

static int stage_destroy(struct change *change, const struct request *request)
{
	const char *name = request->names[0];

	return change_add(change, tctl_batch_destroy(change->batch, name), request, name);
}

const struct verb verb_destroy = {
	.name = "destroy",
	.syntax = { .names = { "a session" } },
	.stage = stage_destroy,
};

int cmd_destroy(int argc, char **argv)
{
	return change_run(&verb_destroy, argc, argv);
}
