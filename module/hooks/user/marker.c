// SPDX-License-Identifier: GPL-2.0-only
/*
 * SDT markers as a source of events. A marker is one instruction in a file, with
 * no exit. It may also be the entry or an exit of a function, and one instruction
 * has one uprobe, so markers use the sites and hooks of user functions.
 */
#include "event/user_hit.h"
#include "hooks/sources.h"
#include "hooks/user/source.h"

static unsigned long marker_binding_key(const struct tl_site *site)
{
	return tl_user_key(site, true);
}

static int marker_bind(struct tl_binding *binding, const struct tl_rule *rule,
		       const struct tl_target *target)
{
	tl_site_add_roles(binding->site, TL_ROLE_MARKER | (rule->reads_memory ? TL_ROLE_READS : 0),
			  NULL);
	return tl_user_add_windows(binding, rule, target);
}

const struct tl_source tl_marker_source = {
	.kind = TRACECTL_KIND_MARKER,
	.record_type = TRACECTL_RECORD_MARKER,
	.needs_file = true,
	.entry_regs = TL_ARCH_USER_REGS,
	/* A field at the exit is then refused because there is no exit, not for its register. */
	.exit_regs = TL_ARCH_USER_REGS,
	.refusal = TL_UPROBE_REFUSAL,

	.check_target = tl_user_check_target,
	.make_key = tl_user_make_key,
	.binding_key = marker_binding_key,
	.conflicts = tl_user_conflicts,
	.bind = marker_bind,
};
