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
"      --stat                 count the calls instead of recording them, for\n"
"                             'tracectl stat --session'; the next two imply it\n"
HELP_GROUPS
"      --snapshot-on RULE     trace RULE too, and freeze the session at its event,\n"
"                             for 'tracectl snapshot'; needs --on-full overwrite\n"
"\n"
"Examples:\n"
"  tracectl enable web 'u:*Command' --exclude 'process*'\n"
"  tracectl enable web 'k:vfs_read(arg3) if arg3 > 4096'\n"
"  tracectl enable web --entry-only --max-rate 10000 u:libc:malloc\n"
"  tracectl enable web --by ret sys:openat\n"
"  tracectl enable blackbox --snapshot-on 'u:handle if $duration > 250ms'\n";

static int stage_rules(struct change *change, const struct request *request, const char **rules,
		       size_t count, struct tctl_rule_opts opts)
{
	for (size_t i = 0; i < count; i++) {
		const char *rule = rules[i];
		int op = tctl_batch_enable(change->batch, request->names[0], rule, &opts);
		int kind = kind_by_prefix(rule + strspn(rule, " \t\r\n"));

		if (change_add(change, op, request, rule))
			return EXIT_FAILURE;
		change->ops[op].rule_flags = opts.flags;
		change->ops[op].kernel_exits = kind == TCTL_PROBE_KERNEL &&
					       !(opts.flags & TCTL_RULE_ENTRY_ONLY);
	}
	return 0;
}

/* Under a root, whole trees are sampled, and what needs exits may be for the root alone. */
static struct tctl_rule_opts plain_options(const struct request *request)
{
	struct tctl_rule_opts opts = request->rule;

	if (!request->nr_roots)
		return opts;
	opts.flags |= TCTL_RULE_UNDER;
	opts.sample = 0;
	if (opts.flags & TCTL_RULE_ENTRY_ONLY) {
		opts.flags &= ~TCTL_RULE_SCHED;
		opts.slower_than = 0;
	}
	return opts;
}

static struct tctl_rule_opts role_options(const struct request *request, uint32_t role)
{
	const struct tctl_rule_opts *given = &request->rule;
	struct tctl_rule_opts opts = {
		.size = sizeof(opts),
		.max_rate = given->max_rate,
		.stack_size = given->flags & TCTL_RULE_STACK ? given->stack_size : 0,
		.flags = (given->flags & ~TCTL_RULE_ENTRY_ONLY) | role,
	};

	if (role == TCTL_RULE_ROOT) {
		opts.slower_than = given->slower_than;
		opts.sample = given->sample;
	}
	return opts;
}

/* A later rule replaces an earlier one, and a glob may match a root or a trigger too. */
static int stage_enable_rules(struct change *change, const struct request *request)
{
	return stage_rules(change, request, request->rules, request->nr_rules,
			   plain_options(request)) ?:
	       stage_rules(change, request, request->roots, request->nr_roots,
			   role_options(request, TCTL_RULE_ROOT)) ?:
	       stage_rules(change, request, request->triggers, request->nr_triggers,
			   role_options(request, TCTL_RULE_TRIGGER));
}

const struct verb verb_enable = {
	.name = "enable",
	.syntax = {
		.takes = TAKES_EXCLUDE | TAKES_FILTERS | TAKES_STACK | TAKES_COUNTING |
			 TAKES_TRIGGER,
		.names = { "a session" },
		.rules = NEEDS_RULE,
	},
	.stage = stage_enable_rules,
};

int cmd_enable(int argc, char **argv)
{
	return change_run(&verb_enable, argc, argv);
}
