// SPDX-License-Identifier: GPL-2.0-only
/*
 * tracectl enable adds rules to a session. This file only adds the operations to a
 * batch. change.c commits it, for this command or for a whole apply file.
 */
#include <string.h>

#include "cli/change.h"
#include "cli/help.h"
#include "util/kinds.h"

const char help_enable[] =
"Usage: tracectl enable NAME [OPTION...] RULE...\n"
"\n"
"Adds rules to a session, all at one instant. A function or marker has one rule\n"
"in a session: a later one replaces it. u:GLOB is looked up in the processes that\n"
"are attached now, so attach first, or name the file.\n"
"\n"
HELP_RULES
"\n"
"Options:\n"
HELP_FILTERS
HELP_STACK
"\n"
"Examples:\n"
"  tracectl enable web 'u:*Command' --exclude 'process*'\n"
"  tracectl enable web 'k:vfs_read(arg3) if arg3 > 4096'\n"
"  tracectl enable web --entry-only --max-rate 10000 u:libc:malloc\n";

static int stage_enable_rules(struct change *change, const struct request *request)
{
	for (size_t i = 0; i < request->nr_rules; i++) {
		const char *rule = request->rules[i];
		int op = tctl_batch_enable(change->batch, request->names[0], rule, &request->rule);
		int kind = kind_by_prefix(rule + strspn(rule, " \t\r\n"));

		if (change_add(change, op, request, rule))
			return EXIT_FAILURE;
		change->ops[op].kernel_exits = kind == TCTL_PROBE_KERNEL &&
					       !(request->rule.flags & TCTL_RULE_ENTRY_ONLY);
	}
	return 0;
}

const struct verb verb_enable = {
	.name = "enable",
	.syntax = {
		.takes = TAKES_EXCLUDE | TAKES_FILTERS | TAKES_STACK,
		.names = { "a session" },
		.rules = NEEDS_RULE,
	},
	.stage = stage_enable_rules,
};

int cmd_enable(int argc, char **argv)
{
	return change_run(&verb_enable, argc, argv);
}
