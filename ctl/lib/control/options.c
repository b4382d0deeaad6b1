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
	if (rule->begins_span && opts->flags & (TCTL_RULE_ROOT | TCTL_RULE_TRIGGER))
		return lib_error(EINVAL,
				 "%s cannot take a span: the kernel must act on its rule at once, and only the reader pairs the sides of a span",
				 root ? "--under" : "--snapshot-on");
	if (root && kind_has(rule->probe.kind, KIND_NO_EXIT))
		return lib_error(EINVAL,
				 "--under needs a function or a system call: a %s has no exit, so nothing happens within it",
				 probe_kinds[rule->probe.kind].name);
	if (root && stat && opts->slower_than)
		return lib_error(EINVAL,
				 "stat counts calls as they happen, so --under cannot wait for --slower-than to judge the root");
	return 0;
}

static int check_span(const struct tctl_rule_opts *opts, const struct rule *rule)
{
	if (opts->max_rate)
		return lib_error(EINVAL,
				 "--max-rate cannot apply to a span: it could switch one side off, and leave the other's hits unpaired");
	if (opts->flags & TCTL_RULE_SCHED)
		return lib_error(EINVAL,
				 "--sched cannot apply to a span: it splits only the duration of a call");
	if (rule->ends_span && (opts->sample > 1 || opts->flags & TCTL_RULE_UNDER))
		return lib_error(EINVAL,
				 "%s cannot apply to a span from a probe to itself: it would leave out hits that end spans",
				 opts->sample > 1 ? "--sample" : "--under");
	return 0;
}

static int check_exit_key(const struct tctl_rule_opts *opts, const struct rule *rule)
{
	if (kind_has(rule->probe.kind, KIND_NO_EXIT))
		return lib_error(EINVAL, "it needs an exit, and a %s has none",
				 probe_kinds[rule->probe.kind].name);
	if (opts->flags & TCTL_RULE_ENTRY_ONLY)
		return lib_error(EINVAL, "it needs the exit, which --entry-only leaves out");
	if (rule->begins_span && !rule->uses_exit)
		return lib_error(EINVAL,
				 "it needs the exit, but the span begins at the entry; to begin it at the exit, give the first rule a field such as (ret)");
	return 0;
}

static int check_grouping(const struct tctl_rule_opts *opts, const struct rule *rule)
{
	const struct rule_field *key = rule_first_exit_key(rule);

	if (!(opts->flags & TCTL_RULE_STAT))
		return lib_error(EINVAL, "--by and --value are for stat");
	if (rule->value && opts->flags & TCTL_RULE_SCHED)
		return lib_error(EINVAL, "--sched splits durations, and --value counts something else");
	return key && check_exit_key(opts, rule) ? rule_blame_key(rule, key) : 0;
}

int options_check_known(const struct tctl_rule_opts *opts)
{
	return opts->flags & ~RULE_FLAGS ? lib_unknown_option() : 0;
}

int options_check(struct tctl_rule_opts *opts, const struct rule *rule)
{
	int err = options_check_known(opts);

	if (err)
		return err;
	if (opts->flags & TCTL_RULE_ROOT) {
		opts->flags &= ~TCTL_RULE_ENTRY_ONLY;
		opts->exclude = NULL;
	}
	if (opts->slower_than && (opts->flags & TCTL_RULE_ENTRY_ONLY) && !rule->begins_span)
		return lib_error(EINVAL,
				 "--slower-than needs the exit, which --entry-only leaves out");
	if ((opts->flags & TCTL_RULE_SCHED) && (opts->flags & TCTL_RULE_ENTRY_ONLY))
		return lib_error(EINVAL, "--sched needs the exit, which --entry-only leaves out");
	if ((opts->flags & TCTL_RULE_STAT) && (opts->flags & TCTL_RULE_STACK))
		return lib_error(EINVAL, "--stack needs events, and stat records none");
	if (opts->stack_size > TRACECTL_MAX_STACK)
		return lib_error(EINVAL, "at most %d bytes of stack can be copied",
				 TRACECTL_MAX_STACK);
	err = check_role(opts, rule);
	if (!err && rule->begins_span)
		err = check_span(opts, rule);
	return err ?: rule_is_grouped(rule) ? check_grouping(opts, rule) : 0;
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

/*
 * Spans that end alike must send one rule for that side. It takes only the options that say how
 * to hook, and takes those from all such spans of the batch.
 */
static struct tctl_rule_opts closing_options(const struct tctl_batch *batch, const struct op *op)
{
	struct tctl_rule_opts opts = { .flags = op->rule.flags & TCTL_RULE_ENTRY_ONLY };

	for (const struct op *other = batch->ops; other < batch->ops + batch->nr_ops; other++)
		if (other->type == TRACECTL_OP_ENABLE && ops_share_closer(op, other))
			opts.flags |= other->rule.flags & (TCTL_RULE_NO_JUMPS | TCTL_RULE_URETPROBE);
	return opts;
}

static bool is_exit_unneeded(const struct tctl_rule_opts *opts, const struct rule *rule)
{
	if (rule->uses_exit || opts->flags & (TCTL_RULE_ENTRY_ONLY | TCTL_RULE_ROOT))
		return false;
	return rule_is_side(rule) || (rule->value && !opts->slower_than && !rule_first_exit_key(rule));
}

/* The reader times spans, and counts them, so the module just records their hits. */
static void apply_to_side(const struct rule *side, struct settings *settings, uint64_t slower_than)
{
	bool stat = settings->flags & TRACECTL_RULE_STAT;

	settings->role = TRACECTL_ROLE_SPAN;
	settings->span = (struct tracectl_span){
		.pair = side->pair,
		.slower_than = slower_than,
		.flags = (side->begins_span ? TRACECTL_SPAN_BEGINS : 0) |
			 (side->ends_span ? TRACECTL_SPAN_ENDS : 0) |
			 (*side->on ? TRACECTL_SPAN_KEYED : 0) | (stat ? TRACECTL_SPAN_STAT : 0) |
			 (side->by_stack ? TRACECTL_SPAN_BY_STACK : 0) |
			 (side->value ? TRACECTL_SPAN_VALUE : 0),
	};
	settings->slower_than = 0;
	/* Nobody sees the fields of a second side, so it is compiled as for stat. */
	settings->compile_flags = settings->flags | (side->begins_span ? 0 : TRACECTL_RULE_STAT);
	settings->flags &= ~TRACECTL_RULE_STAT;
}

void options_apply(const struct tctl_batch *batch, int index, const struct rule *rule,
		   struct settings *settings)
{
	const struct op *op = &batch->ops[index];
	struct tctl_rule_opts opts = rule->ends_span && !rule->begins_span ?
				     closing_options(batch, op) : op->rule;
	enum tracectl_kind kind = rule->probe.kind;
	bool has_jumps = batch->tctl->module.flags & TCTL_MODULE_JUMPS &&
			 !kind_has(kind, KIND_IN_KERNEL);
	bool exit_unneeded = is_exit_unneeded(&opts, rule);

	*settings = (struct settings){
		.flags = module_flags(opts.flags | (exit_unneeded ? TCTL_RULE_ENTRY_ONLY : 0), kind,
				      has_jumps),
		.exit_unneeded = exit_unneeded,
		.role = opts.flags & TCTL_RULE_ROOT ? TRACECTL_ROLE_ROOT :
			opts.flags & TCTL_RULE_TRIGGER ? TRACECTL_ROLE_TRIGGER : TRACECTL_ROLE_NONE,
		.slower_than = kind_has(kind, KIND_NO_EXIT) ? 0 : opts.slower_than,
		.sample = opts.sample,
		.max_rate = opts.max_rate,
	};
	if (rule_is_side(rule)) {
		apply_to_side(rule, settings, opts.slower_than);
	} else {
		settings->flags |= rule_is_grouped(rule) ? TRACECTL_RULE_GROUP : 0;
		settings->compile_flags = settings->flags;
	}
	if (opts.flags & TCTL_RULE_STACK || rule->by_stack)
		settings->stack_size = ((opts.stack_size ?: DEFAULT_STACK) + 7) & ~7U;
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
	if (settings->role == TRACECTL_ROLE_SPAN)
		return module_lacks(tctl, "'until'");
	return settings->flags & TRACECTL_RULE_GROUP ? module_lacks(tctl, "--by and --value") : 0;
}
