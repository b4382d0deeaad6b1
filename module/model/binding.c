// SPDX-License-Identifier: GPL-2.0-only
/*
 * Binding rules to sites, and ending bindings.
 *
 * Binding and unbinding only stamp a lifetime and count the users of sites. The
 * batch then has the hooks armed, asks here whether every new binding got its
 * hooks, and after the commit or the failure settles the stamped bindings. All
 * of this needs the batch mutex. What depends on the kind of probe is asked of
 * the rule's source.
 */
#include <linux/fs.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "model/binding.h"
#include "model/tree.h"

struct hlist_head *tl_bindings;
unsigned int tl_nr_sched_bindings;

static LIST_HEAD(stamped);
static TL_DEFINE_RECLAIM(reclaim);
static unsigned int nr_bindings;

int tl_bindings_open(void)
{
	tl_assert_batch();
	tl_bindings = vzalloc(sizeof(*tl_bindings) << TL_BINDING_BITS);
	return tl_bindings ? 0 : -ENOMEM;
}

void tl_bindings_close(void)
{
	tl_assert_batch();
	vfree(tl_bindings);
	tl_bindings = NULL;
}

/* Unwinders serve the module alone, and are in no count. */
static bool is_counted(const struct tl_binding *binding)
{
	return binding->rule->role != TRACECTL_ROLE_UNWINDER;
}

static bool is_user_root(const struct tl_binding *binding)
{
	return binding->rule->role == TRACECTL_ROLE_ROOT && binding->rule->source->needs_file;
}

/* Returns the binding's own site for 0, and those of its exits from 1 on. */
static struct tl_site *nth_site(const struct tl_binding *binding, unsigned int n)
{
	return n ? binding->exits[n - 1] : binding->site;
}

static void stamp_binding(struct tl_binding *binding)
{
	if (list_empty(&binding->batch_node))
		list_add_tail(&binding->batch_node, &stamped);
	tl_session_touch(binding->session, TL_SESSION_CHANGED);
}

/*
 * Finds the binding that @session will have at a function after this batch,
 * whether or not the kernel hooks its return.
 */
static struct tl_binding *find_binding(struct tl_session *session, const struct tl_source *source,
				       struct tl_site_key key)
{
	struct tl_binding *binding;
	struct tl_site *site;
	int returns;

	for (returns = 0; returns <= 1; returns++) {
		key.returns = returns;
		site = tl_site_find(&key);
		if (!site)
			continue;
		binding = tl_binding_find(source->binding_key(site), session, tl_next_gen());
		if (binding)
			return binding;
	}
	return NULL;
}

struct tl_binding *tl_binding_at(struct tl_session *session, const struct tl_source *source,
				 struct file *file, u64 address)
{
	struct tl_site_key key;

	tl_assert_batch();
	return source->make_key(&key, file, address) ? find_binding(session, source, key) : NULL;
}

struct tl_binding *tl_binding_by_id(struct tl_session *session, u32 id)
{
	struct tl_probe *probe = xa_load(&session->probes.by_id, id);
	struct tl_binding *binding = probe ? rcu_dereference_protected(probe->binding, true) : NULL;

	tl_assert_batch();
	return binding && tl_stays(&binding->life) ? binding : NULL;
}

static void put_sites(struct tl_binding *binding)
{
	unsigned int i;

	for (i = 0; i <= binding->nr_exits; i++)
		tl_site_put(nth_site(binding, i));
}

/* Returns why the binding's site, or else one of its exits, stays a trap; or 0. */
u8 tl_binding_trap_reason(const struct tl_binding *binding)
{
	u8 reason = binding->trap_reason;
	unsigned int i;

	for (i = 0; i <= binding->nr_exits && !reason; i++)
		reason = tl_site_trap_reason(nth_site(binding, i));
	return reason;
}

/* Lets go of the hooks, though not of the sites. */
static void unuse_sites(struct tl_binding *binding)
{
	struct tl_session *session = binding->session;
	bool had_processes = !tl_scope_is_empty(&session->scope) ||
			     session->touched & TL_SESSION_SHRANK;
	unsigned int i;

	for (i = 0; i < binding->nr_used; i++) {
		tl_site_unuse(nth_site(binding, i), &session->uses, had_processes);
		if (binding->trap_reason)
			tl_site_unneed_trap(nth_site(binding, i));
	}
	WRITE_ONCE(binding->nr_used, 0);
}

/* Takes over the caller's reference to @site, even on failure. The exits are added later. */
static struct tl_binding *alloc_binding(struct tl_session *session, struct tl_site *site,
					unsigned int nr_exits, u32 flags)
{
	struct tl_binding *binding = NULL;
	bool room = nr_bindings < TRACECTL_MAX_PROBES;

	if (room)
		binding = kzalloc(struct_size(binding, exits, nr_exits), GFP_KERNEL);
	if (!binding) {
		tl_site_put(site);
		return ERR_PTR(room ? -ENOMEM : -ENOSPC);
	}
	binding->session = session;
	binding->site = site;
	binding->flags = flags;
	INIT_LIST_HEAD(&binding->batch_node);
	return binding;
}

static void discard_binding(struct tl_binding *binding)
{
	unuse_sites(binding);
	put_sites(binding);
	kfree(binding);
}

static void prepare_plain_records(struct tl_binding *binding)
{
	const struct tl_rule *rule = binding->rule;
	u64 *entry = rule->under ? &binding->under_entry : &binding->plain_entry;
	u32 size = sizeof(struct tracectl_record);
	u8 type = rule->entry_type;

	/* Only the slow path translates PIDs into a namespace. */
	if (binding->session->pid_ns)
		return;
	if (rule->plain_entry)
		*entry = tl_record_head(size + rule->nr_plain * sizeof(u64), type, 0, binding->id);
	if (rule->nr_direct && !rule->grouped)
		binding->direct_entry = tl_record_head(0, type, 0, binding->id);
	if (rule->plain_exit)
		binding->plain_exit = tl_record_head(size + sizeof(struct tracectl_record_exit),
						     TRACECTL_RECORD_EXIT, 0, binding->id);
}

/* Provides the tables that the hits of @rule need. */
static int open_tables(struct tl_session *session, const struct tl_rule *rule)
{
	if (rule->grouped)
		return tl_groups_open(&session->groups, rule);
	return rule->role == TRACECTL_ROLE_ROOT ? tl_trees_open() : 0;
}

/* Gives a binding that has all its sites a probe and a lifetime, or else discards it. */
static int add_binding(struct tl_binding *binding, struct tl_rule *rule, u64 address,
		       const char *name, struct tl_origin *origin)
{
	struct tl_session *session = binding->session;
	struct tl_probe *probe;
	int err = -EMSGSIZE;

	/* A larger record, with the padding at the end, might not fit even an empty ring. */
	if (rule->max_record > session->buffer.size / 4)
		goto fail;

	err = open_tables(session, rule);
	if (err)
		goto fail;

	for (; binding->nr_used <= binding->nr_exits; binding->nr_used++) {
		err = tl_site_use(nth_site(binding, binding->nr_used), &session->uses,
				  !tl_scope_is_empty(&session->scope));
		if (err)
			goto fail;
		if (binding->trap_reason)
			tl_site_need_trap(nth_site(binding, binding->nr_used), binding->trap_reason);
	}
	probe = tl_probe_get(&session->probes, rule, address, name);
	if (IS_ERR(probe)) {
		err = PTR_ERR(probe);
		goto fail;
	}

	binding->key = rule->source->binding_key(binding->site);
	binding->probe = probe;
	binding->rule = probe->rule;
	binding->hits = probe->hits.value;
	binding->id = probe->id;
	binding->rings = session->buffer.rings;
	binding->origin = origin;
	prepare_plain_records(binding);
	binding->simple_calls = binding->nr_exits && rule->has_exits &&
				!(binding->flags & TRACECTL_SITE_LOOP) && !rule->keeps &&
				!rule->acts;
	tl_life_begin(&binding->life);
	rcu_assign_pointer(probe->binding, binding);
	hlist_add_head_rcu(&binding->node, tl_binding_bucket(binding->key, session));
	list_add_tail(&binding->session_node, &session->bindings.list);
	nr_bindings++;
	tl_nr_sched_bindings += rule->sched;
	tl_nr_roots += rule->role == TRACECTL_ROLE_ROOT;
	if (rule->role == TRACECTL_ROLE_TRIGGER)
		WRITE_ONCE(session->buffer.has_had_trigger, true);
	stamp_binding(binding);
	return 0;

fail:
	discard_binding(binding);
	return err;
}

/* Tells whether a rule with a role is to stand in for the @old one too. */
static bool stands_in_for(const struct tl_rule *rule, const struct tl_binding *old)
{
	if (!rule->acts || old->rule->stat != rule->stat)
		return false;
	if (old->rule->role)
		return old->rule->role == rule->role && old->records_all;
	return old->rule->under == (rule->role == TRACECTL_ROLE_ROOT);
}

/*
 * Binds @rule to @target from the next generation on, in place of any rule that
 * @session has there, and counts the change in @origin. It fails with -ENOENT
 * if nothing can be hooked at the address, with -EBUSY if the site conflicts
 * with another session's, with -EMSGSIZE if the rule's records are too large
 * for the rings, with -EALREADY if this batch has given the function a role, and
 * as tl_site_get() does.
 */
int tl_bind(struct tl_session *session, struct tl_rule *rule, struct file *file,
	    const struct tl_target *target, struct tl_origin *origin)
{
	const struct tl_source *source = rule->source;
	struct tl_binding *binding, *old;
	struct tl_site_key key;
	struct tl_site *site;
	int err;

	tl_assert_batch();
	if (!source->make_key(&key, file, target->address)) {
		if (!(target->flags & TRACECTL_SITE_OPTIONAL))
			return -ENOENT;
		origin->changes.skipped++;
		return 0;
	}
	key.returns = source->hooks_return && source->hooks_return(rule);

	old = find_binding(session, source, key);
	if (old && !READ_ONCE(old->throttled) && !tl_site_is_stale(old->site) &&
	    tl_probe_is(old->probe, rule, target->address, target->name)) {
		origin->changes.unchanged++;
		return 0;
	}

	if (old && rule->role == TRACECTL_ROLE_UNWINDER && !tl_site_is_stale(old->site))
		return 0;
	if (old && old->origin && old->rule->role && is_counted(old))
		return -EALREADY;
	if (source->conflicts && source->conflicts(&key, session))
		return -EBUSY;
	site = tl_site_get(&key, file ? &file->f_path : NULL, target->semaphore);
	if (IS_ERR(site))
		return PTR_ERR(site);
	binding = alloc_binding(session, site, target->nr_exits, target->flags);
	if (IS_ERR(binding))
		return PTR_ERR(binding);
	err = source->bind ? source->bind(binding, rule, target) : 0;
	if (err) {
		discard_binding(binding);
		if (err != -ENOENT || !(target->flags & TRACECTL_SITE_OPTIONAL))
			return err;
		origin->changes.skipped++;
		return 0;
	}

	binding->replaces = old;
	binding->records_all = old && stands_in_for(rule, old);
	err = add_binding(binding, rule, target->address, target->name, origin);
	if (err)
		return err;
	if (old) {
		tl_unbind(old);
		origin->changes.replaced++;
	} else {
		origin->changes.enabled++;
	}
	return 0;
}

/* Gives a new @session the rules of @other. */
int tl_bind_like(struct tl_session *session, struct tl_session *other, struct tl_origin *origin)
{
	struct tl_binding *tmpl, *binding;
	int err;

	tl_assert_batch();
	list_for_each_entry(tmpl, &other->bindings.list, session_node) {
		struct tl_probe *probe = tmpl->probe;

		if (!tl_stays(&tmpl->life))
			continue;
		tmpl->site->refs++;
		binding = alloc_binding(session, tmpl->site, tmpl->nr_exits, tmpl->flags);
		if (IS_ERR(binding))
			return PTR_ERR(binding);
		binding->trap_reason = tmpl->trap_reason;
		binding->records_all = tmpl->records_all;
		for (; binding->nr_exits < tmpl->nr_exits; binding->nr_exits++) {
			binding->exits[binding->nr_exits] = tmpl->exits[binding->nr_exits];
			binding->exits[binding->nr_exits]->refs++;
		}
		err = add_binding(binding, probe->rule, probe->address, probe->name, origin);
		if (err)
			return err;
		origin->changes.enabled += is_counted(binding);
		cond_resched();
	}
	return 0;
}

void tl_unbind(struct tl_binding *binding)
{
	tl_assert_batch();
	tl_life_end(&binding->life);
	stamp_binding(binding);
	binding->session->bindings.lost_root |= is_user_root(binding);
}

unsigned int tl_unbind_all(struct tl_session *session)
{
	struct tl_binding *binding;
	unsigned int count = 0;

	tl_assert_batch();
	list_for_each_entry(binding, &session->bindings.list, session_node) {
		if (tl_stays(&binding->life)) {
			tl_unbind(binding);
			count += is_counted(binding);
		}
	}
	return count;
}

static bool keeps_user_root(const struct tl_session *session)
{
	const struct tl_binding *binding;

	list_for_each_entry(binding, &session->bindings.list, session_node) {
		if (tl_stays(&binding->life) && is_user_root(binding))
			return true;
	}
	return false;
}

/* Ends the unwinders of each session that this batch leaves without a root that needs them. */
void tl_bindings_drop_unwinders(void)
{
	struct tl_session *session;
	struct tl_binding *binding;

	tl_assert_batch();
	list_for_each_entry(session, &tl_touched_sessions, batch_node) {
		if (!session->bindings.lost_root)
			continue;
		session->bindings.lost_root = false;
		if (keeps_user_root(session))
			continue;
		list_for_each_entry(binding, &session->bindings.list, session_node) {
			if (tl_stays(&binding->life) && !is_counted(binding))
				tl_unbind(binding);
		}
	}
}

/* Unhooks the bindings that have exceeded their rate. They stay alive, for status to show. */
void tl_bindings_throttle(struct tl_session *session)
{
	struct tl_binding *binding;

	tl_assert_batch();
	list_for_each_entry(binding, &session->bindings.list, session_node) {
		if (READ_ONCE(binding->throttled))
			unuse_sites(binding);
	}
}

/* Returns the error with which the kernel refused one of the binding's sites, or 0. */
static int refusal_of(const struct tl_binding *binding)
{
	unsigned int i;

	for (i = 0; i <= binding->nr_exits; i++) {
		if (nth_site(binding, i)->refused)
			return nth_site(binding, i)->refused;
	}
	return 0;
}

/*
 * Checks the new bindings once the hooks have been armed. An optional binding
 * that did not get all its hooks is dropped and counted as skipped. If any
 * other did not, it is returned, with the reason in *@err.
 */
struct tl_binding *tl_bindings_check_hooked(int *err)
{
	struct tl_binding *binding;

	tl_assert_batch();
	list_for_each_entry(binding, &stamped, batch_node) {
		if (!tl_stays(&binding->life))
			continue;
		*err = refusal_of(binding);
		if (!*err)
			continue;
		if (!(binding->flags & TRACECTL_SITE_OPTIONAL) || binding->replaces)
			return binding;
		tl_life_end(&binding->life);
		binding->origin->changes.enabled--;
		binding->origin->changes.skipped++;
	}
	*err = 0;
	return NULL;
}

/*
 * Finds a binding, new or old, one of whose sites the kernel has refused for
 * the processes that its session has gained. The reason is left in *@err.
 */
struct tl_binding *tl_bindings_find_refused(int *err)
{
	struct tl_session *session;
	struct tl_binding *binding;

	tl_assert_batch();
	list_for_each_entry(session, &tl_sessions, node) {
		if (!(session->touched & TL_SESSION_GREW) && !session->received_hand_over)
			continue;
		list_for_each_entry(binding, &session->bindings.list, session_node) {
			*err = tl_stays(&binding->life) ? refusal_of(binding) : 0;
			if (*err)
				return binding;
		}
	}
	return NULL;
}

/* Concludes a batch for the stamped bindings. The dead ones let go of their sites. */
void tl_bindings_settle(void)
{
	struct tl_binding *binding, *next;
	u64 gen = tl_gen();

	tl_assert_batch();
	list_for_each_entry_safe(binding, next, &stamped, batch_node) {
		struct tl_session *session = binding->session;
		bool was_alive = !binding->origin;
		bool over = tl_life_settle(&binding->life);

		binding->origin = NULL;
		if (is_counted(binding))
			WRITE_ONCE(session->bindings.count,
				   session->bindings.count - was_alive + tl_alive(&binding->life, gen));
		list_del_init(&binding->batch_node);
		if (!over)
			continue;

		unuse_sites(binding);
		put_sites(binding);
		tl_probe_disabled(&session->probes, binding->probe);
		list_del(&binding->session_node);
		list_add_tail(&binding->batch_node, &reclaim.dead);
		nr_bindings--;
		cond_resched();
	}
}

static void unlink_binding(struct list_head *entry)
{
	struct tl_binding *binding = list_entry(entry, struct tl_binding, batch_node);
	struct tl_probe *probe = binding->probe;

	hlist_del_rcu(&binding->node);
	tl_nr_sched_bindings -= binding->rule->sched;
	tl_nr_roots -= binding->rule->role == TRACECTL_ROLE_ROOT;
	if (rcu_access_pointer(probe->binding) == binding) {
		RCU_INIT_POINTER(probe->binding, NULL);
		tl_probe_retire(&binding->session->probes, probe,
				binding->session->received_hand_over);
	}
}

static void free_binding(struct list_head *entry)
{
	kfree(list_entry(entry, struct tl_binding, batch_node));
}

bool tl_bindings_reap(void)
{
	return tl_reclaim_advance(&reclaim, unlink_binding, free_binding);
}
