// SPDX-License-Identifier: GPL-2.0-only
/*
 * The options of a rule. They are checked when the rule is added to a batch, as far as
 * that needs no symbols, and become the settings of the module's rule at the commit.
 *
 * Options hold for all the rules of a command, so each rule takes those that suit its kind.
 */
#include <errno.h>

#include "lib/base/error.h"
#include "lib/control/options.h"
#include "util/kinds.h"

#define DEFAULT_STACK	8192
#define TREE_FLAGS	(TCTL_RULE_ROOT | TCTL_RULE_UNDER | TCTL_RULE_TRIGGER)
#define RULE_FLAGS	(TCTL_RULE_ENTRY_ONLY | TCTL_RULE_URETPROBE | TCTL_RULE_STACK | \
			 TCTL_RULE_STAT | TCTL_RULE_NO_JUMPS | TCTL_RULE_SCHED | TREE_FLAGS)

static int check_role(const struct tctl_rule_opts *opts, const struct rule *rule)
{
	bool root = opts->flags & TCTL_RULE_ROOT, stat = opts->flags & TCTL_RULE_STAT;

	if (__builtin_popcount(opts->flags & TREE_FLAGS) > 1)
		return lib_error(EINVAL,
				 "a rule can be only one of a root, a rule under a root, and a trigger");
	if (opts->flags & TCTL_RULE_TRIGGER && stat)
		return lib_error(EINVAL, "a trigger needs events, and stat records none");
	if (root && kind_has(rule->probe.kind, KIND_NO_EXIT))
		return lib_error(EINVAL,
				 "--under needs a function or a system call: a %s has no exit, so nothing happens within it",
				 probe_kinds[rule->probe.kind].name);
	if (root && stat && opts->slower_than)
		return lib_error(EINVAL,
				 "stat counts calls as they happen, so --under cannot wait for --slower-than to judge the root");
	return 0;
}

int options_check(struct tctl_rule_opts *opts, const struct rule *rule)
{
	if (opts->flags & ~RULE_FLAGS)
		return lib_unknown_option();
	if (opts->flags & TCTL_RULE_ROOT) {
		opts->flags &= ~TCTL_RULE_ENTRY_ONLY;
		opts->exclude = NULL;
	}
	if (opts->slower_than && (opts->flags & TCTL_RULE_ENTRY_ONLY))
		return lib_error(EINVAL,
				 "--slower-than needs the exit, which --entry-only leaves out");
	if ((opts->flags & TCTL_RULE_SCHED) && (opts->flags & TCTL_RULE_ENTRY_ONLY))
		return lib_error(EINVAL, "--sched needs the exit, which --entry-only leaves out");
	if ((opts->flags & TCTL_RULE_STAT) && (opts->flags & TCTL_RULE_STACK))
		return lib_error(EINVAL, "--stack needs events, and stat records none");
	if (opts->stack_size > TRACECTL_MAX_STACK)
		return lib_error(EINVAL, "at most %d bytes of stack can be copied",
				 TRACECTL_MAX_STACK);
	return check_role(opts, rule);
}

/* @given are TCTL_RULE_*. */
static unsigned int module_flags(uint32_t given, enum tracectl_kind kind, bool has_jumps)
{
	unsigned int flags = (given & TCTL_RULE_STAT ? TRACECTL_RULE_STAT : 0) |
			     (given & TCTL_RULE_UNDER ? TRACECTL_RULE_UNDER : 0);

	if (has_jumps && (given & TCTL_RULE_NO_JUMPS))
		flags |= TRACECTL_RULE_NO_JUMPS;
	if (!kind_has(kind, KIND_NO_EXIT) && (given & TCTL_RULE_ENTRY_ONLY))
		return flags | TRACECTL_RULE_ENTRY_ONLY;
	if (!kind_has(kind, KIND_NO_EXIT) && (given & TCTL_RULE_SCHED))
		flags |= TRACECTL_RULE_SCHED;
	if (kind == TRACECTL_KIND_USER && (given & TCTL_RULE_URETPROBE))
		return flags | TRACECTL_RULE_URETPROBE;
	return flags;
}

void options_apply(const struct tctl_batch *batch, int index, const struct rule *rule,
		   struct settings *settings)
{
	const struct tctl_rule_opts *opts = &batch->ops[index].rule;
	enum tracectl_kind kind = rule->probe.kind;
	bool has_jumps = batch->tctl->module.flags & TCTL_MODULE_JUMPS &&
			 !kind_has(kind, KIND_IN_KERNEL);

	*settings = (struct settings){
		.flags = module_flags(opts->flags, kind, has_jumps),
		.role = opts->flags & TCTL_RULE_ROOT ? TRACECTL_ROLE_ROOT :
			opts->flags & TCTL_RULE_TRIGGER ? TRACECTL_ROLE_TRIGGER : TRACECTL_ROLE_NONE,
		.slower_than = kind_has(kind, KIND_NO_EXIT) ? 0 : opts->slower_than,
		.sample = opts->sample,
		.max_rate = opts->max_rate,
	};
	if (opts->flags & TCTL_RULE_STACK)
		settings->stack_size = ((opts->stack_size ?: DEFAULT_STACK) + 7) & ~7U;
	settings->may_jump = has_jumps && !settings->stack_size &&
			     settings->role != TRACECTL_ROLE_TRIGGER &&
			     !(settings->flags & (TRACECTL_RULE_NO_JUMPS | TRACECTL_RULE_URETPROBE));
}

int module_lacks(const struct tctl *tctl, const char *what)
{
	return lib_error(EOPNOTSUPP, "the module (%s) is too old for %s: upgrade the module",
			 tctl->version, what);
}

int options_check_module(const struct tctl *tctl, enum tracectl_kind kind,
			 const struct settings *settings)
{
	if (kind == TRACECTL_KIND_LINE && !(tctl->features & TRACECTL_FEATURE_VALUES))
		return module_lacks(tctl, "line: probes");
	if (kind == TRACECTL_KIND_SYSCALL && !(tctl->features & TRACECTL_FEATURE_SYSCALLS))
		return module_lacks(tctl, "sys: probes");
	if (kind == TRACECTL_KIND_TRACEPOINT && !(tctl->features & TRACECTL_FEATURE_TRACEPOINTS))
		return module_lacks(tctl, "t: probes");
	if (settings->flags & TRACECTL_RULE_SCHED && !(tctl->features & TRACECTL_FEATURE_SCHED))
		return module_lacks(tctl, "--sched");
	if (tctl->features & TRACECTL_FEATURE_QUESTIONS)
		return 0;
	if (settings->role == TRACECTL_ROLE_ROOT || settings->flags & TRACECTL_RULE_UNDER)
		return module_lacks(tctl, "--under");
	if (settings->role == TRACECTL_ROLE_TRIGGER)
		return module_lacks(tctl, "--snapshot-on");
	return 0;
}
