// SPDX-License-Identifier: GPL-2.0-only
#include <linux/fs.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "model/binding.h"

struct hlist_head *tl_bindings;

static LIST_HEAD(stamped);
static TL_DEFINE_GRAVE(grave);
static unsigned int nr_bindings;

int tl_bindings_open(void)
{
	tl_bindings = vzalloc(sizeof(*tl_bindings) << TL_BINDING_BITS);
	return tl_bindings ? 0 : -ENOMEM;
}

void tl_bindings_close(void)
{
	vfree(tl_bindings);
	tl_bindings = NULL;
}

static unsigned long key_of(const struct tl_site *site, u32 kind)
{
	if (kind == TRACECTL_KIND_KERNEL)
		return tl_kernel_key(site->key.address, site->key.returns);
	return tl_user_key(site, kind == TRACECTL_KIND_MARKER);
}

static struct tl_site *nth_site(const struct tl_binding *binding, unsigned int n)
{
	return n ? binding->exits[n - 1] : binding->site;
}

static void stamp(struct tl_binding *binding)
{
	if (list_empty(&binding->batch_node))
		list_add_tail(&binding->batch_node, &stamped);
	tl_session_touch(binding->session, TL_SESSION_CHANGED);
}

/* The rule that @session will have for a function, whichever way that is hooked. */
static struct tl_binding *find(struct tl_session *session, u32 kind, struct tl_site_key key)
{
	struct tl_binding *binding;
	struct tl_site *site;
	int returns;

	for (returns = 0; returns <= 1; returns++) {
		key.returns = returns;
		site = tl_site_find(&key);
		binding = site ? tl_binding_find(key_of(site, kind), session, tl_next_gen()) : NULL;
		if (binding)
			return binding;
	}
	return NULL;
}

struct tl_binding *tl_binding_at(struct tl_session *session, u32 kind, struct file *file,
				 u64 address)
{
	struct tl_site_key key;

	tl_site_key_init(&key, file, address, false);
	return find(session, kind, key);
}

struct tl_binding *tl_binding_by_id(struct tl_session *session, u32 id)
{
	struct tl_probe *probe = xa_load(&session->probes, id);
	struct tl_binding *binding = probe ? rcu_dereference_protected(probe->binding, true) : NULL;

	return binding && tl_stays(&binding->life) ? binding : NULL;
}

static void put_sites(struct tl_binding *binding)
{
	unsigned int i;

	for (i = 0; i <= binding->nr_exits; i++)
		tl_site_put(nth_site(binding, i));
}

u64 tl_binding_missed(const struct tl_binding *binding)
{
	u64 missed = tl_site_missed(binding->site);

	return READ_ONCE(binding->nr_used) && missed > binding->missed_before ?
	       missed - binding->missed_before : 0;
}

static void disarm(struct tl_binding *binding)
{
	struct tl_probe *probe = binding->probe;
	unsigned int i;

	if (probe && binding->life.born <= tl_gen())
		WRITE_ONCE(probe->missed, probe->missed + tl_binding_missed(binding));
	for (i = 0; i < binding->nr_used; i++)
		tl_site_unuse(nth_site(binding, i), binding->session);
	WRITE_ONCE(binding->nr_used, 0);
}

/* Takes over @site, which is held; the exits follow. */
static struct tl_binding *alloc(struct tl_session *session, struct tl_site *site,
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

static void discard(struct tl_binding *binding)
{
	disarm(binding);
	put_sites(binding);
	kfree(binding);
}

static void prepare_plain(struct tl_binding *binding)
{
	const struct tl_rule *rule = binding->rule;
	u32 size = sizeof(struct tracectl_record);
	u8 type = tl_rule_entry_type(rule);

	/* PIDs that have to be translated are not plain. */
	if (binding->session->pid_ns)
		return;
	if (rule->plain_entry)
		binding->plain_entry = tl_record_head(size + rule->nr_plain * sizeof(u64), type, 0,
						      binding->id);
	if (rule->plain_exit)
		binding->plain_exit = tl_record_head(size + sizeof(struct tracectl_record_exit),
						     TRACECTL_RECORD_EXIT, 0, binding->id);
}

/* Gives a binding that holds its sites a probe and a life, or discards it. */
static int add(struct tl_binding *binding, struct tl_rule *rule, u64 address, const char *name,
	       struct tl_origin *origin)
{
	struct tl_session *session = binding->session;
	struct tl_probe *probe;
	int err = -EMSGSIZE;

	/* With the padding at the ring's end, an empty ring might not take it. */
	if (rule->max_record > session->buffer.size / 4)
		goto fail;

	for (; binding->nr_used <= binding->nr_exits; binding->nr_used++) {
		err = tl_site_use(nth_site(binding, binding->nr_used), session);
		if (err)
			goto fail;
	}
	probe = tl_probe_get(session, rule, address, name);
	if (IS_ERR(probe)) {
		err = PTR_ERR(probe);
		goto fail;
	}

	binding->key = key_of(binding->site, rule->kind);
	binding->probe = probe;
	binding->rule = probe->rule;
	binding->hits = probe->hits.value;
	binding->id = probe->id;
	binding->rings = session->buffer.rings;
	binding->origin = origin;
	prepare_plain(binding);
	tl_life_begin(&binding->life);
	rcu_assign_pointer(probe->binding, binding);
	hlist_add_head_rcu(&binding->node, tl_binding_bucket(binding->key, session));
	list_add_tail(&binding->session_node, &session->bindings);
	nr_bindings++;
	stamp(binding);
	return 0;

fail:
	discard(binding);
	return err;
}

static int get_exits(struct tl_binding *binding, const struct tl_rule *rule,
		     const struct tl_target *target)
{
	bool go = target->flags & TRACECTL_SITE_GO;
	struct tl_site_key key = binding->site->key;
	u8 reads = rule->reads_memory ? TL_ROLE_READS : 0;

	if (rule->kind == TRACECTL_KIND_MARKER)
		tl_site_add_roles(binding->site, TL_ROLE_MARKER | reads, NULL);
	else
		tl_site_add_roles(binding->site, (go ? TL_ROLE_GO_ENTRY : TL_ROLE_ENTRY) | reads |
				  (target->nr_exits ? TL_ROLE_CALLS : 0), NULL);

	if (!rule->at_exit)
		reads = 0;
	while (binding->nr_exits < target->nr_exits) {
		const struct tracectl_exit *exit = &target->exits[binding->nr_exits];
		struct tl_site *site;

		key.address = exit->offset;
		site = tl_site_get(&key, &binding->site->path, 0);
		if (IS_ERR(site))
			return PTR_ERR(site);
		binding->exits[binding->nr_exits++] = site;
		tl_site_add_roles(site, (go ? TL_ROLE_GO_EXIT : TL_ROLE_EXIT) | reads, exit);
	}
	return 0;
}

/* -ENOENT: ftrace cannot hook the address. -EBUSY: see tl_site_clashes(). */
int tl_bind(struct tl_session *session, struct tl_rule *rule, struct file *file,
	    const struct tl_target *target, struct tl_origin *origin)
{
	struct tl_binding *binding, *old;
	struct tl_site_key key;
	struct tl_site *site;
	int err;

	tl_site_key_init(&key, file, target->address,
			 file ? rule->flags & TRACECTL_RULE_URETPROBE : rule->has_exits);
	if (!file && !key.address) {
		if (!(target->flags & TRACECTL_SITE_OPTIONAL))
			return -ENOENT;
		origin->changes.skipped++;
		return 0;
	}

	old = find(session, rule->kind, key);
	if (old && !READ_ONCE(old->throttled) &&
	    tl_probe_is(old->probe, rule, target->address, target->name)) {
		origin->changes.unchanged++;
		return 0;
	}

	if (tl_site_clashes(key, session))
		return -EBUSY;
	site = tl_site_get(&key, file ? &file->f_path : NULL, target->semaphore);
	if (IS_ERR(site))
		return PTR_ERR(site);
	binding = alloc(session, site, target->nr_exits, target->flags);
	if (IS_ERR(binding))
		return PTR_ERR(binding);
	err = file ? get_exits(binding, rule, target) : 0;
	if (err) {
		discard(binding);
		return err;
	}

	binding->replaces = old;
	err = add(binding, rule, target->address, target->name, origin);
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
	struct tl_binding *model, *binding;
	int err;

	list_for_each_entry(model, &other->bindings, session_node) {
		struct tl_probe *probe = model->probe;

		if (!tl_stays(&model->life))
			continue;
		model->site->holders++;
		binding = alloc(session, model->site, model->nr_exits, model->flags);
		if (IS_ERR(binding))
			return PTR_ERR(binding);
		for (; binding->nr_exits < model->nr_exits; binding->nr_exits++) {
			binding->exits[binding->nr_exits] = model->exits[binding->nr_exits];
			binding->exits[binding->nr_exits]->holders++;
		}
		err = add(binding, probe->rule, probe->address, probe->name, origin);
		if (err)
			return err;
		origin->changes.enabled++;
		cond_resched();
	}
	return 0;
}

void tl_unbind(struct tl_binding *binding)
{
	tl_life_end(&binding->life);
	stamp(binding);
}

unsigned int tl_unbind_all(struct tl_session *session)
{
	struct tl_binding *binding;
	unsigned int count = 0;

	list_for_each_entry(binding, &session->bindings, session_node) {
		if (tl_stays(&binding->life)) {
			tl_unbind(binding);
			count++;
		}
	}
	return count;
}

/* A throttled binding stays, for status to show, but without its hooks. */
void tl_bindings_throttle(struct tl_session *session)
{
	struct tl_binding *binding;

	list_for_each_entry(binding, &session->bindings, session_node) {
		if (READ_ONCE(binding->throttled))
			disarm(binding);
	}
}

static int refusal(const struct tl_binding *binding)
{
	unsigned int i;

	for (i = 0; i <= binding->nr_exits; i++) {
		if (nth_site(binding, i)->refused)
			return nth_site(binding, i)->refused;
	}
	return 0;
}

static struct tl_binding *find_refused(int *err)
{
	struct tl_session *session;
	struct tl_binding *binding;

	list_for_each_entry(session, &tl_sessions, node) {
		if (!(session->touched & TL_SESSION_GREW) && !session->is_heir)
			continue;
		list_for_each_entry(binding, &session->bindings, session_node) {
			*err = tl_stays(&binding->life) ? refusal(binding) : 0;
			if (*err)
				return binding;
		}
	}
	return NULL;
}

/*
 * After tl_sites_hook(): drops the optional bindings that did not get all their
 * hooks. Returns one that must have them and has not, with the reason in @err.
 */
struct tl_binding *tl_bindings_vet(int *err)
{
	struct tl_binding *binding;

	list_for_each_entry(binding, &stamped, batch_node) {
		if (!tl_stays(&binding->life))
			continue;
		binding->missed_before = tl_site_missed(binding->site);
		*err = refusal(binding);
		if (!*err)
			continue;
		if (!(binding->flags & TRACECTL_SITE_OPTIONAL) || binding->replaces)
			return binding;
		tl_life_end(&binding->life);
		binding->origin->changes.enabled--;
		binding->origin->changes.skipped++;
	}
	*err = 0;
	return tl_sites_refused_late() ? find_refused(err) : NULL;
}

void tl_bindings_settle(void)
{
	struct tl_binding *binding, *next;
	u64 gen = tl_gen();

	list_for_each_entry_safe(binding, next, &stamped, batch_node) {
		struct tl_session *session = binding->session;
		bool was_alive = !binding->origin;
		bool over = tl_life_settle(&binding->life);

		binding->origin = NULL;
		WRITE_ONCE(session->nr_bindings,
			   session->nr_bindings - was_alive + tl_alive(&binding->life, gen));
		list_del_init(&binding->batch_node);
		if (!over)
			continue;

		disarm(binding);
		put_sites(binding);
		tl_probe_disabled(session, binding->probe);
		list_del(&binding->session_node);
		list_add_tail(&binding->batch_node, &grave.dead);
		nr_bindings--;
		cond_resched();
	}
}

static void unlink_binding(struct list_head *entry)
{
	struct tl_binding *binding = list_entry(entry, struct tl_binding, batch_node);
	struct tl_probe *probe = binding->probe;

	hlist_del_rcu(&binding->node);
	if (rcu_access_pointer(probe->binding) == binding) {
		RCU_INIT_POINTER(probe->binding, NULL);
		tl_probe_retire(binding->session, probe);
	}
}

static void free_binding(struct list_head *entry)
{
	kfree(list_entry(entry, struct tl_binding, batch_node));
}

bool tl_bindings_reap(void)
{
	return tl_grave_advance(&grave, unlink_binding, free_binding);
}
