// SPDX-License-Identifier: GPL-2.0-only
/*
 * The table of sites, their counts, and which sessions use them; see site.h.
 * Nothing here touches a hook. The batch mutex is needed throughout, except by the
 * functions that the uprobe filter, queries and the hooks of jumps call under RCU.
 */
#include <linux/fs.h>
#include <linux/hash.h>
#include <linux/rhashtable.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "base/generation.h"
#include "model/file.h"
#include "model/plan.h"
#include "model/site.h"
#include "uapi/netlink.h"

#define SITE_BITS	16

static const struct rhashtable_params by_site = {
	.key_offset = offsetof(struct tl_use, site),
	.key_len = sizeof_field(struct tl_use, site),
	.head_offset = offsetof(struct tl_use, node),
	.nelem_hint = 1,
	.automatic_shrinking = true,
};

/* The hash table is allocated only while there are sessions. */
static struct hlist_head *sites;
static struct kmem_cache *site_cache;
static unsigned int nr_sites;
static TL_DEFINE_RECLAIM(reclaim);

LIST_HEAD(tl_touched_sites);

/* There can be very many sites, and kmalloc() would round their size up by a fifth. */
int __init tl_sites_init(void)
{
	site_cache = KMEM_CACHE(tl_site, 0);
	return site_cache ? 0 : -ENOMEM;
}

void tl_sites_exit(void)
{
	kmem_cache_destroy(site_cache);
}

int tl_sites_open(void)
{
	tl_assert_batch();
	sites = vzalloc(sizeof(*sites) << SITE_BITS);
	if (sites && !tl_plans_open())
		return 0;
	vfree(sites);
	return -ENOMEM;
}

void tl_sites_close(void)
{
	tl_assert_batch();
	tl_plans_close();
	vfree(sites);
}

int tl_uses_init(struct tl_uses *uses)
{
	INIT_LIST_HEAD(&uses->list);
	return rhashtable_init(&uses->by_site, &by_site);
}

void tl_uses_destroy(struct tl_uses *uses)
{
	rhashtable_destroy(&uses->by_site);
}

static void touch_site(struct tl_site *site, u8 todo)
{
	site->todo |= todo;
	if (list_empty(&site->batch_node))
		list_add_tail(&site->batch_node, &tl_touched_sites);
}

static struct hlist_head *site_bucket(const struct tl_site_key *key)
{
	return &sites[hash_64(key->address + ror64((unsigned long)key->inode, 32), SITE_BITS)];
}

struct tl_site *tl_site_find(const struct tl_site_key *key)
{
	struct tl_site *site;

	tl_assert_batch();
	hlist_for_each_entry(site, site_bucket(key), node) {
		if (site->key.address == key->address && site->key.inode == key->inode &&
		    site->key.returns == key->returns && site->key.source == key->source)
			break;
	}
	return site;
}

/* Tells whether the site's file has been rewritten since the site was made. This may sleep. */
bool tl_site_is_stale(const struct tl_site *site)
{
	if (!site->file)
		return false;
	tl_file_examine(site->file);
	return site->file->rewritten;
}

/*
 * Finds or makes a site, and takes a reference to it. It fails with -EEXIST if
 * the site has another semaphore, with -ESTALE if its file has changed, and
 * with -ENOSPC if there are too many sites.
 */
struct tl_site *tl_site_get(const struct tl_site_key *key, const struct path *path, u64 semaphore)
{
	struct tl_site *site = tl_site_find(key);

	if (site) {
		if (site->semaphore != semaphore)
			return ERR_PTR(-EEXIST);
		if (tl_site_is_stale(site))
			return ERR_PTR(-ESTALE);
		site->refs++;
		return site;
	}

	if (nr_sites >= TRACECTL_MAX_SITES)
		return ERR_PTR(-ENOSPC);
	site = kmem_cache_zalloc(site_cache, GFP_KERNEL);
	if (!site)
		return ERR_PTR(-ENOMEM);
	if (key->source->needs_file) {
		struct tl_file *file = tl_file_add_site(key->inode, path, key->address);

		if (IS_ERR(file)) {
			kmem_cache_free(site_cache, site);
			return ERR_CAST(file);
		}
		site->file = file;
	}
	site->key = *key;
	site->semaphore = semaphore;
	site->refs = 1;
	INIT_LIST_HEAD(&site->batch_node);
	hlist_add_head_rcu(&site->node, site_bucket(key));
	nr_sites++;
	return site;
}

void tl_site_put(struct tl_site *site)
{
	tl_assert_batch();
	if (!--site->refs)
		touch_site(site, 0);
}

/*
 * Adds roles to a site. With an exit role, @exit describes the instruction. If
 * any binding says that a ret must not be emulated, that holds for all.
 */
void tl_site_add_roles(struct tl_site *site, u8 roles, const struct tracectl_exit *exit)
{
	tl_assert_batch();
	if (exit && !(site->roles & TL_ROLES_EXIT))
		site->exit = *exit;
	else if (exit && site->exit.kind == TRACECTL_EXIT_RET &&
		 exit->kind == TRACECTL_EXIT_RETURNING)
		WRITE_ONCE(site->exit.kind, exit->kind);
	/* Pairs with tl_trap_hit(). */
	smp_store_release(&site->roles, site->roles | roles);
}

/*
 * A new rule at @site wants @regs, and its client has sent @window. The first window
 * that has steps stays. Stubs that exist may not serve the rule, so the batch is made
 * to look at them.
 */
int tl_site_add_window(struct tl_site *site, const struct tracectl_window *window,
		       unsigned long regs)
{
	struct tl_site_jump *jump = &site->jump;

	tl_assert_batch();
	jump->regs |= regs;
	if (!hlist_empty(&jump->points))
		touch_site(site, 0);
	if (jump->plan)
		return 0;

	WRITE_ONCE(jump->refusal, window->reason);
	if (!window->nr_steps)
		return 0;
	WRITE_ONCE(jump->plan, tl_plan_get(window));
	return jump->plan ? 0 : -ENOMEM;
}

/* Counts one more user that keeps @site a trap, in every process. */
void tl_site_need_trap(struct tl_site *site, u8 reason)
{
	tl_assert_batch();
	WRITE_ONCE(site->jump.rule_reason, reason);
	WRITE_ONCE(site->jump.nr_traps, site->jump.nr_traps + 1);
	if (!hlist_empty(&site->jump.points))
		touch_site(site, 0);
}

void tl_site_unneed_trap(struct tl_site *site)
{
	tl_assert_batch();
	WRITE_ONCE(site->jump.nr_traps, site->jump.nr_traps - 1);
}

/* Keeps the sites at @offset in a file from becoming jumps, for as long as they exist. */
void tl_sites_veto_jumps(struct inode *inode, u64 offset, u8 reason)
{
	const struct tl_site_key key = { .inode = inode, .address = offset };
	struct tl_site *site;

	tl_assert_rcu();
	hlist_for_each_entry_rcu_notrace(site, site_bucket(&key), node) {
		if (site->key.inode == inode && site->key.address == offset)
			WRITE_ONCE(site->veto, reason);
	}
}

bool tl_site_exists(const struct inode *inode, u64 offset)
{
	const struct tl_site_key key = { .inode = (struct inode *)inode, .address = offset };
	struct tl_site *site;

	tl_assert_rcu();
	hlist_for_each_entry_rcu_notrace(site, site_bucket(&key), node) {
		if (site->key.inode == inode && site->key.address == offset)
			return true;
	}
	return false;
}

/* Returns why @site stays a trap, or 0. */
u8 tl_site_trap_reason(const struct tl_site *site)
{
	tl_assert_rcu_or_batch();
	if (READ_ONCE(site->jump.nr_traps))
		return READ_ONCE(site->jump.rule_reason);
	return READ_ONCE(site->jump.refusal);
}

static struct tl_use *find_use(const struct tl_site *site, struct tl_uses *uses)
{
	if (READ_ONCE(site->first_user) == uses)
		return (struct tl_use *)&site->first_use;
	return rhashtable_lookup_fast(&uses->by_site, &site, by_site);
}

bool tl_site_used_by(const struct tl_site *site, struct tl_uses *uses)
{
	tl_assert_rcu_or_batch();
	return find_use(site, uses);
}

/* Tells whether a session other than the one that owns @uses needs a per-process site. */
bool tl_site_used_by_others(const struct tl_site *site, struct tl_uses *uses)
{
	struct tl_use *own = find_use(site, uses);

	tl_assert_batch();
	return site->users > (own ? own->count : 0);
}

static struct tl_use *new_use(struct tl_site *site, struct tl_uses *uses)
{
	struct tl_use *use;
	int err;

	if (!site->first_user) {
		site->first_use.site = site;
		WRITE_ONCE(site->first_user, uses);
		return &site->first_use;
	}

	use = kzalloc(sizeof(*use), GFP_KERNEL);
	if (!use)
		return ERR_PTR(-ENOMEM);
	use->site = site;
	err = rhashtable_insert_fast(&uses->by_site, &use->node, by_site);
	if (!err)
		return use;
	kfree(use);
	return ERR_PTR(err);
}

static int add_use(struct tl_site *site, struct tl_uses *uses, bool has_processes)
{
	struct tl_use *use = site->users ? find_use(site, uses) : NULL;

	if (!use) {
		use = new_use(site, uses);
		if (IS_ERR(use))
			return PTR_ERR(use);
		list_add_tail(&use->list_node, &uses->list);
		if (has_processes)
			touch_site(site, TL_TODO_INSERT);
	}
	use->count++;
	return 0;
}

static void drop_use(struct tl_site *site, struct tl_uses *uses, bool had_processes)
{
	struct tl_use *use = find_use(site, uses);

	if (--use->count)
		return;
	list_del(&use->list_node);
	if (use == &site->first_use) {
		WRITE_ONCE(site->first_user, NULL);
	} else {
		rhashtable_remove_fast(&uses->by_site, &use->node, by_site);
		kfree_rcu(use, rcu);
	}
	if (had_processes)
		touch_site(site, TL_TODO_REMOVE);
}

/*
 * Counts one more binding that needs the hook of @site. @uses belongs to its
 * session, and @has_processes tells whether that session's scope holds anything.
 */
int tl_site_use(struct tl_site *site, struct tl_uses *uses, bool has_processes)
{
	int err = site->key.source->per_process ? add_use(site, uses, has_processes) : 0;

	tl_assert_batch();
	if (!err && !site->users++)
		touch_site(site, 0);
	return err;
}

/* Undoes tl_site_use(). With @had_processes, some may still have the hook for this session. */
void tl_site_unuse(struct tl_site *site, struct tl_uses *uses, bool had_processes)
{
	tl_assert_batch();
	if (site->key.source->per_process)
		drop_use(site, uses, had_processes);
	if (!--site->users)
		touch_site(site, 0);
}

static void touch_uses_except(struct tl_uses *uses, struct tl_uses *except, u8 todo)
{
	struct tl_use *use;

	tl_assert_batch();
	list_for_each_entry(use, &uses->list, list_node) {
		if (!except || !find_use(use->site, except))
			touch_site((struct tl_site *)use->site, todo);
	}
}

/* Touches every per-process site of a session whose scope has changed. */
void tl_uses_touch(struct tl_uses *uses, u8 todo)
{
	touch_uses_except(uses, NULL, todo);
}

/* At the sites that both sessions use, the processes keep the breakpoints they have. */
void tl_uses_hand_over(struct tl_uses *from, struct tl_uses *to)
{
	touch_uses_except(to, from, TL_TODO_INSERT);
	touch_uses_except(from, to, TL_TODO_REMOVE);
}

/*
 * Empties the list of touched sites at the end of a batch, once the hooks have
 * been removed. A site that no binding refers to leaves the table.
 */
void tl_sites_settle(void)
{
	struct tl_site *site, *next;

	tl_assert_batch();
	tl_files_settle();
	list_for_each_entry_safe(site, next, &tl_touched_sites, batch_node) {
		site->todo = 0;
		list_del_init(&site->batch_node);
		if (!site->refs) {
			hlist_del_rcu(&site->node);
			nr_sites--;
			if (site->file)
				tl_file_drop_site(site->file);
			list_add_tail(&site->batch_node, &reclaim.dead);
		}
		cond_resched();
	}
}

static void free_site(struct list_head *entry)
{
	struct tl_site *site = list_entry(entry, struct tl_site, batch_node);

	tl_plan_put(site->jump.plan);
	kmem_cache_free(site_cache, site);
}

bool tl_sites_reap(void)
{
	return tl_reclaim_advance(&reclaim, NULL, free_site);
}
