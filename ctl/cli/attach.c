// SPDX-License-Identifier: GPL-2.0-only
/*
 * tracectl attach adds processes, threads, names or cgroups to the scope of a session.
 * This file only adds the operations to a batch. change.c commits it, for this command or
 * for a whole apply file.
 */
#include "cli/change.h"
#include "cli/family.h"
#include "cli/help.h"

const char help_attach[] =
"Usage: tracectl attach NAME SCOPE...\n"
"\n"
"Adds processes to those that a session traces, without stopping them.\n"
"\n"
"Scope:\n"
HELP_PLACES
HELP_CHILDREN
HELP_FOLLOW
"\n"
"Examples:\n"
"  tracectl attach web -p $(pidof redis-server) --follow\n"
"  tracectl attach web --unit nginx --comm 'php-fpm*'\n";

static int stage_attach(struct change *change, const struct request *request)
{
	for (size_t i = 0; i < request->nr_scopes; i++) {
		struct tctl_scope_opts scope = request->scopes[i].opts;
		int op;

		if (request->follow)
			scope.flags |= TCTL_SCOPE_FOLLOW;
		op = tctl_batch_attach(change->batch, request->names[0], &scope);
		if (change_add_scope(change, op, request, &request->scopes[i]))
			return EXIT_FAILURE;
	}
	if (request->follow && !request->children)
		family_note_children(request);
	return 0;
}

const struct verb verb_attach = {
	.name = "attach",
	.syntax = {
		.takes = TAKES_SCOPE,
		.names = { "a session" },
		.scope = NEEDS_SCOPE,
	},
	.stage = stage_attach,
};

int cmd_attach(int argc, char **argv)
{
	return change_run(&verb_attach, argc, argv);
}
