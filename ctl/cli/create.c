// SPDX-License-Identifier: GPL-2.0-only
/*
 * tracectl create makes a named session. This file only adds the operations to a
 * batch. change.c commits it, for this command or for a whole apply file.
 */
#include "cli/change.h"
#include "cli/help.h"

const char help_create[] =
"Usage: tracectl create NAME [OPTION...]\n"
"\n"
"Makes a session that lasts until it is destroyed. Its scope starts empty, and\n"
"its rings hold 1M each unless --buffer or --like says otherwise.\n"
"\n"
"Options:\n"
HELP_BUFFER
"      --like OTHER           start with the rules and settings of session OTHER\n"
"\n"
"Examples:\n"
"  tracectl create web\n"
"  tracectl create blackbox --buffer 16M --on-full overwrite\n"
"  tracectl create worker --like web\n";

static int stage_create(struct change *change, const struct request *request)
{
	const char *name = request->names[0];

	return change_add(change, tctl_batch_create(change->batch, name, &request->create),
			  request, name);
}

const struct verb verb_create = {
	.name = "create",
	.syntax = { .takes = TAKES_BUFFER | TAKES_LIKE, .names = { "a name for the session" } },
	.stage = stage_create,
};

int cmd_create(int argc, char **argv)
{
	return change_run(&verb_create, argc, argv);
}
