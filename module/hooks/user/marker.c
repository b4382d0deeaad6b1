// SPDX-License-Identifier: GPL-2.0-only
/*
 * SDT markers and source lines as sources of events. Each is one instruction in a file,
 * with no exit. It may also be the entry or an exit of a function, and one instruction
 * has one uprobe, so they use the sites and hooks of user functions.
 */
#include "event/user_hit.h"
#include "hooks/sources.h"
#include "hooks/user/source.h"

static unsigned long marker_binding_key(const struct tl_site *site)
{
	return tl_user_key(site, TL_AS_MARKER);
}

static unsigned long line_binding_key(const struct tl_site *site)
{
	return tl_user_key(site, TL_AS_LINE);
}

static int bind_as(u8 role, struct tl_binding *binding, const struct tl_rule *rule,
		   const struct tl_target *target)
{
	tl_site_add_roles(binding->site, role | (rule->in_memory ? TL_ROLE_READS : 0), NULL);
	return tl_user_add_windows(binding, rule, target);
}

static int marker_bind(struct tl_binding *binding, const struct tl_rule *rule,
		       const struct tl_target *target)
{
	return bind_as(TL_ROLE_MARKER, binding, rule, target);
}

static int line_bind(struct tl_binding *binding, const struct tl_rule *rule,
		     const struct tl_target *target)
{
	return bind_as(TL_ROLE_LINE, binding, rule, target);
}

static const char *line_check_target(const struct tl_rule *rule, struct file *file,
				     const struct tl_target *target)
{
	return target->semaphore ? "a source line has no semaphore" :
				   tl_user_check_target(rule, file, target);
}

const struct tl_source tl_marker_source = {
	.kind = TRACECTL_KIND_MARKER,
	.record_type = TRACECTL_RECORD_MARKER,
	.needs_file = true,
	.entry_regs = TL_ARCH_USER_REGS,
	.refusal = TL_UPROBE_REFUSAL,

	.check_target = tl_user_check_target,
	.make_key = tl_user_make_key,
	.binding_key = marker_binding_key,
	.conflicts = tl_user_conflicts,
	.bind = marker_bind,
};

const struct tl_source tl_line_source = {
	.kind = TRACECTL_KIND_LINE,
	.features = TRACECTL_FEATURE_VALUES,
	.record_type = TRACECTL_RECORD_MARKER,
	.needs_file = true,
	.entry_regs = TL_ARCH_USER_REGS,
	.refusal = TL_UPROBE_REFUSAL,

	.check_target = line_check_target,
	.make_key = tl_user_make_key,
	.binding_key = line_binding_key,
	.conflicts = tl_user_conflicts,
	.bind = line_bind,
};
