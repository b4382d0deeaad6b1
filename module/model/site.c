// SPDX-License-Identifier: GPL-2.0-only
#include <linux/fs.h>
#include <linux/hash.h>
#include <linux/rhashtable.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>
#include <linux/workqueue.h>

#include "base/compat.h"
#include "hooks/kernel/ftrace.h"
#include "model/session.h"

#define SITE_BITS	16

/* Processes have come to want, or ceased to want, a user site's breakpoint. */
#define TODO_ARM	BIT(0)
#define TODO_SHED	BIT(1)

/*
 * Breakpoints are written by a worker: in a task with a fatal signal the
 * kernel's page look-ups fail, and would leave them behind.
 */
struct errand {
	struct work_struct work;
	struct task_struct *sender;
	struct list_head spares;	/* consumers, allocated by the sender */
	int err;
};

static const struct rhashtable_params by_site = {
	.key_offset = offsetof(struct tl_use, site),
	.key_len = sizeof_field(struct tl_use, site),
	.head_offset = offsetof(struct tl_use, node),
	.nelem_hint = 1,
	.automatic_shrinking = true,
};

/* Allocated while there are sessions. */
static struct hlist_head *sites;
static unsigned int nr_sites;
static bool refresh_refused;
static LIST_HEAD(touched);
static TL_DEFINE_GRAVE(site_grave);
static TL_DEFINE_GRAVE(hook_grave);

int tl_sites_open(void)
{
	sites = vzalloc(sizeof(*sites) << SITE_BITS);
	return sites ? 0 : -ENOMEM;
}

void tl_sites_close(void)
{
	vfree(sites);
}

int tl_uses_init(struct tl_session *session)
{
	INIT_LIST_HEAD(&session->use_list);
	return rhashtable_init(&session->uses, &by_site);
}

void tl_uses_destroy(struct tl_session *session)
{
	rhashtable_destroy(&session->uses);
}

static void touch(struct tl_site *site, u8 todo)
{
	site->todo |= todo;
	if (list_empty(&site->batch_node))
		list_add_tail(&site->batch_node, &touched);
}

/* @file is NULL for a kernel function. */
void tl_site_key_init(struct tl_site_key *key, struct file *file, u64 address, bool returns)
{
	/* On overlayfs, it is the real inode's pages that get mapped. */
	key->inode = file ? d_real_inode(file->f_path.dentry) : NULL;
	key->address = file ? address : tl_ftrace_address(address);
	key->returns = returns;
}

static struct hlist_head *bucket_of(const struct tl_site_key *key)
{
	return &sites[hash_64(key->address + ror64((unsigned long)key->inode, 32), SITE_BITS)];
}

struct tl_site *tl_site_find(const struct tl_site_key *key)
{
	struct tl_site *site;

	hlist_for_each_entry(site, bucket_of(key), node) {
		if (site->key.address == key->address && site->key.inode == key->inode &&
		    site->key.returns == key->returns)
			break;
	}
	return site;
}

static u64 version_of(const struct inode *inode)
{
	return tl_inode_mtime(inode) + i_size_read(inode);
}

/* A file that is rewritten in place keeps its inode, but not its offsets. */
bool tl_site_is_stale(const struct tl_site *site)
{
	return site->key.inode && site->version != version_of(site->key.inode);
}

/* Fails with -EEXIST if the site has another semaphore, and with -ESTALE. */
struct tl_site *tl_site_get(const struct tl_site_key *key, const struct path *path, u64 semaphore)
{
	struct tl_site *site = tl_site_find(key);

	if (site) {
		if (site->semaphore != semaphore)
			return ERR_PTR(-EEXIST);
		if (tl_site_is_stale(site))
			return ERR_PTR(-ESTALE);
		site->holders++;
		return site;
	}

	if (nr_sites >= TRACECTL_MAX_SITES)
		return ERR_PTR(-ENOSPC);
	site = kzalloc(sizeof(*site), GFP_KERNEL);
	if (!site)
		return ERR_PTR(-ENOMEM);
	site->key = *key;
	site->semaphore = semaphore;
	site->holders = 1;
	INIT_LIST_HEAD(&site->batch_node);
	hlist_add_head(&site->node, bucket_of(key));
	nr_sites++;
	if (key->inode) {
		site->version = version_of(key->inode);
		site->path = *path;
		path_get(path);
	}
	return site;
}

void tl_site_put(struct tl_site *site)
{
	if (!--site->holders)
		touch(site, 0);
}

/* @exit describes the instruction, and comes with an exit role. */
void tl_site_add_roles(struct tl_site *site, u8 roles, const struct tracectl_exit *exit)
{
	if (exit && !(site->roles & TL_ROLES_EXIT))
		site->exit = *exit;
	else if (exit && site->exit.kind == TRACECTL_EXIT_RET &&
		 exit->kind == TRACECTL_EXIT_RETURNING)
		WRITE_ONCE(site->exit.kind, exit->kind);
	/* Pairs with tl_uevent_hit(). */
	smp_store_release(&site->roles, site->roles | roles);
}

static struct tl_use *find_use(const struct tl_site *site, struct tl_session *session)
{
	if (READ_ONCE(site->first_user) == session)
		return (struct tl_use *)&site->first_use;
	return rhashtable_lookup_fast(&session->uses, &site, by_site);
}

bool tl_site_used_by(const struct tl_site *site, struct tl_session *session)
{
	return find_use(site, session);
}

/*
 * A kernel whose handlers cannot decline a uretprobe puts it in every process
 * that has the breakpoint, whichever session that is for.
 */
bool tl_site_clashes(struct tl_site_key key, struct tl_session *session)
{
	struct tl_site *twin;
	struct tl_use *own;

	if (TL_UPROBE_NO_RETURN || !key.inode)
		return false;

	key.returns = !key.returns;
	twin = tl_site_find(&key);
	own = twin ? find_use(twin, session) : NULL;
	return twin && twin->users > (own ? own->count : 0);
}

static struct tl_use *new_use(struct tl_site *site, struct tl_session *session)
{
	struct tl_use *use;
	int err;

	if (!site->first_user) {
		site->first_use.site = site;
		WRITE_ONCE(site->first_user, session);
		return &site->first_use;
	}

	use = kzalloc(sizeof(*use), GFP_KERNEL);
	if (!use)
		return ERR_PTR(-ENOMEM);
	use->site = site;
	err = rhashtable_insert_fast(&session->uses, &use->node, by_site);
	if (!err)
		return use;
	kfree(use);
	return ERR_PTR(err);
}

static int add_use(struct tl_site *site, struct tl_session *session)
{
	struct tl_use *use = site->users ? find_use(site, session) : NULL;

	if (!use) {
		use = new_use(site, session);
		if (IS_ERR(use))
			return PTR_ERR(use);
		list_add_tail(&use->list_node, &session->use_list);
		if (!list_empty(&session->members))
			touch(site, TODO_ARM);
	}
	use->count++;
	return 0;
}

static void drop_use(struct tl_site *site, struct tl_session *session)
{
	struct tl_use *use = find_use(site, session);

	if (--use->count)
		return;
	list_del(&use->list_node);
	if (use == &site->first_use) {
		WRITE_ONCE(site->first_user, NULL);
	} else {
		rhashtable_remove_fast(&session->uses, &use->node, by_site);
		kfree_rcu(use, rcu);
	}
	if (!list_empty(&session->members) || session->touched & TL_SESSION_SHRANK)
		touch(site, TODO_SHED);
}

int tl_site_use(struct tl_site *site, struct tl_session *session)
{
	int err = site->key.inode ? add_use(site, session) : 0;

	if (!err && !site->users++)
		touch(site, 0);
	return err;
}

void tl_site_unuse(struct tl_site *site, struct tl_session *session)
{
	if (site->key.inode)
		drop_use(site, session);
	if (!--site->users)
		touch(site, 0);
}

/* Touches the user sites of @session, but for those that @except has too. */
static void touch_uses(struct tl_session *session, struct tl_session *except, u8 todo)
{
	struct tl_use *use;

	list_for_each_entry(use, &session->use_list, list_node) {
		if (!except || !find_use(use->site, except))
			touch((struct tl_site *)use->site, todo);
	}
}

/* Where the two sessions agree, the processes keep the breakpoints they have. */
void tl_sites_hand_over(struct tl_session *from, struct tl_session *to)
{
	touch_uses(to, from, TODO_ARM);
	touch_uses(from, to, TODO_SHED);
}

/* The touched kernel sites of one kind that are to be hooked, or unhooked. */
static bool wanted(const struct tl_site *site, bool returns, bool hook)
{
	return !site->key.inode && site->key.returns == returns && !site->refused &&
	       !!site->users == hook && !site->hook == hook;
}

static int collect(struct tl_site_set *set, bool returns, bool hook)
{
	struct tl_site *site;
	unsigned int count = 0;

	*set = (struct tl_site_set) {};
	list_for_each_entry(site, &touched, batch_node)
		count += wanted(site, returns, hook);
	if (!count)
		return 0;

	set->sites = kvmalloc_array(count, sizeof(*set->sites) + sizeof(*set->ips),
				    hook ? GFP_KERNEL : GFP_KERNEL | __GFP_NOFAIL);
	if (!set->sites)
		return -ENOMEM;
	set->ips = (unsigned long *)(set->sites + count);

	list_for_each_entry(site, &touched, batch_node) {
		if (!wanted(site, returns, hook))
			continue;
		set->sites[set->count] = site;
		set->ips[set->count++] = site->key.address;
	}
	return 0;
}

static int hook_kernel(bool returns)
{
	int (*hook)(struct tl_site_set *set) = returns ? tl_kreturn_hook : tl_ftrace_hook;
	struct tl_site_set set;
	int err = collect(&set, returns, true);

	if (set.count)
		err = hook(&set);
	if (err == -EINVAL || err == -ENOENT) {
		err = tl_ftrace_vet(&set);
		if (!err && set.count)
			err = hook(&set);
	}
	kvfree(set.sites);
	return err;
}

static void unhook_kernel(bool returns)
{
	struct tl_site_set set;

	collect(&set, returns, false);
	if (set.count && returns)
		tl_kreturn_unhook(&set, &hook_grave.dead);
	else if (set.count)
		tl_ftrace_unhook(&set);
	kvfree(set.sites);
}

static bool needs_consumer(const struct tl_site *site)
{
	return site->key.inode && site->users && (!site->hook || site->todo & TODO_ARM);
}

static void hook_user(struct work_struct *work)
{
	struct errand *errand = container_of(work, struct errand, work);
	struct tl_site *site;

	list_for_each_entry(site, &touched, batch_node) {
		struct tl_hook *hook;
		int err;

		if (!needs_consumer(site))
			continue;
		hook = list_first_entry(&errand->spares, struct tl_hook, grave_node);
		list_del(&hook->grave_node);

		err = site->hook ? tl_uprobe_refresh(site, hook) : tl_uprobe_hook(site, hook);
		refresh_refused |= err && site->hook;
		if (site->hook != hook)
			list_add_tail(&hook->grave_node, &hook_grave.dead);

		if (err == -ENOMEM || fatal_signal_pending(errand->sender)) {
			errand->err = err ?: -EINTR;
			return;
		}
		site->refused = err;
		cond_resched();
	}
}

static void unhook_user(struct tl_site *site)
{
	struct tl_hook *hook = site->hook;

	if (!site->users) {
		tl_uprobe_unhook(site);
	} else if (site->todo & TODO_SHED) {
		/* Should this fail, each breakpoint goes at its next hit. */
		hook = tl_uprobe_alloc(GFP_KERNEL | __GFP_NOFAIL);
		tl_uprobe_refresh(site, hook);
	} else {
		return;
	}
	list_add_tail(&hook->grave_node, &hook_grave.dead);
}

static void unhook_all(struct work_struct *work)
{
	struct tl_site *site, *next;

	unhook_kernel(false);
	unhook_kernel(true);

	list_for_each_entry_safe(site, next, &touched, batch_node) {
		if (site->key.inode && site->hook)
			unhook_user(site);
		site->todo = 0;
		list_del_init(&site->batch_node);
		if (!site->holders) {
			hlist_del(&site->node);
			nr_sites--;
			if (site->key.inode)
				path_put(&site->path);
			list_add_tail(&site->batch_node, &site_grave.dead);
		}
		cond_resched();
	}
}

static void run_errand(struct errand *errand, work_func_t func)
{
	INIT_WORK_ONSTACK(&errand->work, func);
	queue_work(system_long_wq, &errand->work);
	flush_work(&errand->work);
	destroy_work_on_stack(&errand->work);
}

static void touch_scopes(unsigned int how, u8 todo)
{
	struct tl_session *session;

	list_for_each_entry(session, &tl_touched_sessions, batch_node) {
		if (session->touched & how)
			touch_uses(session, NULL, todo);
	}
}

/* Before the commit. Sites that the kernel will not take are left ->refused. */
int tl_sites_hook(void)
{
	struct errand errand = { .sender = current, .spares = LIST_HEAD_INIT(errand.spares) };
	struct tl_hook *hook, *next;
	struct tl_site *site;

	refresh_refused = false;
	touch_scopes(TL_SESSION_GREW, TODO_ARM);

	list_for_each_entry(site, &touched, batch_node) {
		if (!needs_consumer(site))
			continue;
		hook = tl_uprobe_alloc(GFP_KERNEL);
		if (!hook) {
			errand.err = -ENOMEM;
			break;
		}
		list_add(&hook->grave_node, &errand.spares);
	}
	if (!errand.err && !list_empty(&errand.spares))
		run_errand(&errand, hook_user);
	list_for_each_entry_safe(hook, next, &errand.spares, grave_node)
		kfree(hook);

	return errand.err ?: hook_kernel(false) ?: hook_kernel(true);
}

/*
 * Whether tl_sites_hook() left a site ->refused that was hooked before. The
 * kernel looks at an instruction only when it first finds a process for it.
 */
bool tl_sites_refused_late(void)
{
	return refresh_refused;
}

/* After the commit or the abort, once bindings and scopes have settled. */
void tl_sites_unhook(bool committed)
{
	struct errand errand;
	struct tl_site *site;

	touch_scopes(committed ? TL_SESSION_SHRANK : TL_SESSION_GREW, TODO_SHED);

	list_for_each_entry(site, &touched, batch_node) {
		site->refused = 0;
		if (!committed && site->todo & TODO_ARM)
			site->todo |= TODO_SHED;
	}
	if (!list_empty(&touched))
		run_errand(&errand, unhook_all);
}

static void free_site(struct list_head *entry)
{
	kfree(list_entry(entry, struct tl_site, batch_node));
}

static void free_hook(struct list_head *entry)
{
	kvfree(list_entry(entry, struct tl_hook, grave_node));
}

bool tl_sites_reap(void)
{
	bool more = tl_grave_advance(&hook_grave, NULL, free_hook);

	return tl_grave_advance(&site_grave, NULL, free_site) || more;
}

/* What the kernel says its hook has missed, for all the sites that share it. */
u64 tl_site_missed(const struct tl_site *site)
{
	const void *hook = READ_ONCE(site->hook);

	return hook && !site->key.inode && site->key.returns ? tl_kreturn_missed(hook) : 0;
}
