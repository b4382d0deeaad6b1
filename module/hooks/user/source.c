// SPDX-License-Identifier: GPL-2.0-only
/*
 * User functions as a source of events.
 *
 * A site is an offset in a file, and is hooked by a uprobe (uprobe.c) whose handler
 * is in trap.c. A function has one site for its entry, and one for each instruction
 * at which it ends, unless its rule asks for a uretprobe. One instruction can be
 * several things at once, such as the entry and the only ret of an empty function.
 * So each site collects roles, which tell the handler what to look for.
 */
#include <linux/fs.h>

#include "base/compat.h"
#include "event/listing.h"
#include "event/user_hit.h"
#include "hooks/sources.h"
#include "hooks/user/source.h"
#include "hooks/user/uprobe.h"
#include "model/file.h"
#include "model/plan.h"

static bool is_good_exit(const struct tracectl_exit *exit, u64 file_size)
{
	bool has_arg = exit->kind >= TRACECTL_EXIT_TAIL_IF;

	return exit->offset < file_size && exit->kind <= TRACECTL_EXIT_TAIL_OUTSIDE &&
	       exit->arg < (has_arg ? TL_ARCH_EXIT_ARGS : 1) &&
	       !exit->reserved[0] && !exit->reserved[1] &&
	       (exit->kind != TRACECTL_EXIT_RET || !exit->sp_offset);
}

const char *tl_user_check_target(const struct tl_rule *rule, struct file *file,
				 const struct tl_target *target)
{
	u64 size = i_size_read(d_real_inode(file->f_path.dentry));
	u32 i;

	if (target->flags & TRACECTL_SITE_GO && rule->flags & TRACECTL_RULE_URETPROBE)
		return "a uretprobe would kill a Go program";
	if (target->address >= size || target->semaphore >= size || target->semaphore % 2)
		return "a site or its semaphore is not within the file";
	for (i = 0; i < target->nr_exits; i++) {
		if (!is_good_exit(&target->exits[i], size))
			return "a function has a malformed exit";
	}
	if (target->windows &&
	    !tl_windows_are_valid(target->windows, target->windows_size, target->nr_exits + 1))
		return "a site has a malformed window, or not one for itself and each exit";
	return NULL;
}

bool tl_user_make_key(struct tl_site_key *key, struct file *file, u64 address)
{
	*key = (struct tl_site_key) {
		.source = &tl_user_source,
		/* On overlayfs, it is the real inode's pages that get mapped. */
		.inode = d_real_inode(file->f_path.dentry),
		.address = address,
	};
	return true;
}

static bool user_hooks_return(const struct tl_rule *rule)
{
	return rule->flags & TRACECTL_RULE_URETPROBE;
}

static unsigned long user_binding_key(const struct tl_site *site)
{
	return tl_user_key(site, TL_AS_FUNCTION);
}

/*
 * A kernel whose handlers cannot decline a uretprobe puts it in every process that
 * has the breakpoint, whichever session that is for. There, two sessions cannot
 * hook one address if only one of them asks for a uretprobe.
 */
bool tl_user_conflicts(const struct tl_site_key *key, struct tl_session *session)
{
	struct tl_site_key other_key = *key;
	struct tl_site *other;

	if (TL_UPROBE_NO_RETURN)
		return false;

	other_key.returns = !key->returns;
	other = tl_site_find(&other_key);
	return other && tl_site_used_by_others(other, &session->uses);
}

static unsigned long regs_at_exit(const struct tl_rule *rule, const struct tracectl_exit *exit)
{
	return rule->exit_regs | TL_ARCH_RETURN_REGS |
	       (exit->kind == TRACECTL_EXIT_TAIL_OUTSIDE ? BIT(exit->arg) : 0);
}

/* Gives the sites of a new binding their windows, or has the binding keep them on traps. */
int tl_user_add_windows(struct tl_binding *binding, const struct tl_rule *rule,
			const struct tl_target *target)
{
	const struct tracectl_window *window = target->windows;
	unsigned int i;
	int err;

	if (rule->trap_reason)
		binding->trap_reason = rule->trap_reason;
	else if (target->flags & TRACECTL_SITE_GO)
		binding->trap_reason = TRACECTL_TRAP_GO;
	else if (!window)
		binding->trap_reason = TRACECTL_TRAP_NO_WINDOW;
	if (binding->trap_reason)
		return 0;

	err = tl_site_add_window(binding->site, window, rule->entry_regs & TL_ARCH_LOGGED_REGS);
	for (i = 0; i < binding->nr_exits && !err; i++) {
		struct tl_site *site = binding->exits[i];

		window = tl_window_next(window);
		err = tl_site_add_window(site, window,
					 regs_at_exit(rule, &site->exit) & TL_ARCH_LOGGED_REGS);
	}
	return err;
}

static int user_bind(struct tl_binding *binding, const struct tl_rule *rule,
		     const struct tl_target *target)
{
	bool go = target->flags & TRACECTL_SITE_GO;
	struct tl_site_key key = binding->site->key;
	u8 reads = rule->in_memory ? TL_ROLE_READS : 0;

	tl_site_add_roles(binding->site, (go ? TL_ROLE_GO_ENTRY : TL_ROLE_ENTRY) | reads |
			  (target->nr_exits ? TL_ROLE_CALLS : 0), NULL);

	if (!(rule->in_memory & rule->at_exit))
		reads = 0;
	while (binding->nr_exits < target->nr_exits) {
		const struct tracectl_exit *exit = &target->exits[binding->nr_exits];
		struct tl_site *site;

		key.address = exit->offset;
		site = tl_site_get(&key, &binding->site->file->path, 0);
		if (IS_ERR(site))
			return PTR_ERR(site);
		binding->exits[binding->nr_exits++] = site;
		tl_site_add_roles(site, (go ? TL_ROLE_GO_EXIT : TL_ROLE_EXIT) | reads, exit);
	}
	return tl_user_add_windows(binding, rule, target);
}

const struct tl_source tl_user_source = {
	.kind = TRACECTL_KIND_USER,
	.features = TRACECTL_FEATURE_JUMPS,
	.record_type = TRACECTL_RECORD_ENTRY,
	.needs_file = true,
	.has_exits = true,
	.takes_exit_sites = true,
	.takes_uretprobe = true,
	.per_process = true,
	.entry_regs = TL_ARCH_USER_REGS,
	.exit_regs = TL_ARCH_USER_REGS,
	.refusal = TL_UPROBE_REFUSAL,

	.check_target = tl_user_check_target,
	.make_key = tl_user_make_key,
	.hooks_return = user_hooks_return,
	.binding_key = user_binding_key,
	.conflicts = tl_user_conflicts,
	.bind = user_bind,

	.arm = tl_uprobes_arm,
	.disarm = tl_uprobes_disarm,
	.sync = tl_uprobe_sync,
	.list_running = tl_listing_add_user_calls,
};
