/* SPDX-License-Identifier: GPL-2.0-only */
/* Which options of a rule go together, and what the module is told of them. */
#ifndef LIB_CONTROL_OPTIONS_H
#define LIB_CONTROL_OPTIONS_H

#include "lib/control/batch.h"

/* These are the options as they apply to one rule of the module. */
struct settings {
	unsigned int flags;		/* TRACECTL_RULE_* */
	unsigned int compile_flags;	/* likewise, for rule_compile() */
	/* It has ENTRY_ONLY because it was not seen to need the exit, not because it was asked to. */
	bool exit_unneeded;
	enum tracectl_role role;
	struct tracectl_span span;	/* less the fields, which are in the program */
	uint64_t slower_than;
	uint32_t sample;
	uint32_t max_rate;
	uint32_t stack_size;		/* 0 if it takes no stack */
	bool may_jump;			/* the module and the options allow jumps */
};

int options_check_known(const struct tctl_rule_opts *opts);
/* Refuses what makes no sense for @rule, and takes out of @opts what a root ignores. */
int options_check(struct tctl_rule_opts *opts, const struct rule *rule);

/* @rule is the rule of operation @index, or its second side. */
void options_apply(const struct tctl_batch *batch, int index, const struct rule *rule,
		   struct settings *settings);

/* Fails if the module is too old for the rule. */
int options_check_module(const struct tctl *tctl, enum tracectl_kind kind,
			 const struct settings *settings);
int module_lacks(const struct tctl *tctl, const char *what);

#endif /* LIB_CONTROL_OPTIONS_H */
