/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A source of events: one kind of probe, such as kernel functions or markers.
 *
 * All that differs between the kinds is in this table. A rule points to the source
 * that it was written for, and a site to the source that hooks it. These are not
 * always the same: a source may make keys for another one's sites, as markers do
 * for those of user functions, and then needs no operations on sites of its own.
 *
 * The tables are defined under hooks/, and listed in hooks/sources.c. The event
 * path never calls through one. A hook's handler knows its own source, and the
 * properties that generic code needs for a hit are copied into the rule.
 */
#ifndef TRACECTL_MODEL_SOURCE_H
#define TRACECTL_MODEL_SOURCE_H

#include <linux/types.h>

struct file;
struct module;
struct tl_binding;
struct tl_listing;
struct tl_rule;
struct tl_session;
struct tl_site;
struct tl_site_key;
struct tracectl_exit;
struct tracectl_window;

/* One function or marker that an OP_ENABLE names, as the client sent it. */
struct tl_target {
	u64 address;
	u64 semaphore;
	const char *name;
	const struct tracectl_exit *exits;
	const struct tracectl_window *windows;	/* of the site and each exit, or NULL */
	u32 windows_size;
	u32 nr_exits;
	u32 flags;			/* TRACECTL_SITE_* */
};

/**
 * struct tl_source - the properties and operations of one kind of probe
 * @kind: The enum tracectl_kind by which a client asks for this source.
 * @features: The TRACECTL_FEATURE_* bits that it adds to the module's info.
 * @record_type: The type of the record that a hit writes, unless it is an exit.
 * @needs_file: Addresses are offsets in a file, which the client must pass.
 * @has_exits: A hit begins a call, whose end a rule can ask for.
 * @takes_exit_sites: A target may list the instructions at which its calls end.
 * @takes_uretprobe: A rule may have TRACECTL_RULE_URETPROBE.
 * @reads_kernel: A rule's fields may be loaded from kernel memory.
 * @reads_page_cache: Its handlers hold no lock, so a user page that is absent may be
 *	read from the page cache.
 * @keeps_entry_regs: The hook keeps a call's argument registers until its exit, and
 *	has no struct tl_call. What else the exit needs goes into a stash.
 * @per_process: A site is hooked in each process separately, so its hook must be
 *	refreshed when the scope of a session that uses it changes.
 * @entry_regs: The set of registers that a field may read at a hit.
 * @exit_regs: The set of registers that a field may read at an exit.
 * @cannot_block: The reason why a session that blocks for its reader cannot have
 *	such rules, or NULL if it can.
 * @refusal: The reason to give when the kernel has refused to hook a site.
 * @init: Optional. It is called once, when the module is loaded.
 * @check_target: Returns what is wrong with a target, or NULL. It is called while
 *	a batch is staged, without the batch mutex.
 * @make_key: Fills in the source, inode and address of a site's key. Returns false
 *	if nothing can be hooked at the address.
 * @hooks_return: Optional. Tells whether a rule needs the kernel to hook the
 *	function's return, which makes the site a different one.
 * @binding_key: Returns the number by which the handler looks up a binding at a
 *	site. No other site or source may have the same number.
 * @conflicts: Optional. Tells whether a session cannot use the site of a key,
 *	because of what other sessions have hooked.
 * @bind: Optional. Completes a new binding, which has its first site: it sets the
 *	roles of the sites, and adds those of the exits to the binding.
 * @arm: Hooks this source's touched sites that have users, before the commit. It
 *	sets ->refused in a site that the kernel will not take; an error that it
 *	returns fails the batch.
 * @disarm: Unhooks this source's touched sites that have no users, after the commit
 *	or the failure. It runs in the batch's worker, and cannot fail.
 * @sync: Optional. Waits for handlers that an RCU grace period does not wait for.
 *	It is called without the batch mutex.
 * @count_missed: Optional. Adds the hits that the kernel says its hooks have missed
 *	to the losses of the sessions concerned. It may be called without the batch mutex.
 * @report_gaps: Optional. Tells the sessions whose hooks have been switched off from
 *	outside. It is called after the source has raised TL_DEFER_REPORT_GAPS.
 * @list_running: Optional. Adds the calls that are running to a listing (event/listing.h).
 *	It is called without the batch mutex.
 * @in_module: Optional. Tells whether a site is in a kernel module, or with
 *	@init_only in its init section.
 * @forget_module: Optional. Drops whatever else the source knows of the addresses
 *	that a kernel module occupies.
 *
 * The operations are called under the batch mutex, except where noted. Those from
 * @arm on are needed only in a source that hooks sites of its own.
 */
struct tl_source {
	u32 kind;
	u32 features;
	u8 record_type;
	bool needs_file;
	bool has_exits;
	bool takes_exit_sites;
	bool takes_uretprobe;
	bool reads_kernel;
	bool reads_page_cache;
	bool keeps_entry_regs;
	bool per_process;
	unsigned long entry_regs;
	unsigned long exit_regs;
	const char *cannot_block;
	const char *refusal;

	void (*init)(void);
	const char *(*check_target)(const struct tl_rule *rule, struct file *file,
				    const struct tl_target *target);
	bool (*make_key)(struct tl_site_key *key, struct file *file, u64 address);
	bool (*hooks_return)(const struct tl_rule *rule);
	unsigned long (*binding_key)(const struct tl_site *site);
	bool (*conflicts)(const struct tl_site_key *key, struct tl_session *session);
	int (*bind)(struct tl_binding *binding, const struct tl_rule *rule,
		    const struct tl_target *target);

	int (*arm)(const struct tl_source *source);
	void (*disarm)(const struct tl_source *source);
	void (*sync)(void);
	void (*count_missed)(void);
	void (*report_gaps)(void);
	void (*list_running)(struct tl_listing *listing);
	bool (*in_module)(const struct tl_site *site, const struct module *module, bool init_only);
	void (*forget_module)(const struct module *module);
};

#endif /* TRACECTL_MODEL_SOURCE_H */
