// SPDX-License-Identifier: GPL-2.0-only
#include <linux/rhashtable.h>
#include <linux/slab.h>

#include "model/probe.h"
#include "model/session.h"

static const struct rhashtable_params by_digest = {
	.key_offset = offsetof(struct tl_probe, digest),
	.key_len = sizeof_field(struct tl_probe, digest),
	.head_offset = offsetof(struct tl_probe, index_node),
	.nelem_hint = 1,
	.automatic_shrinking = true,
};

int tl_probes_init(struct tl_session *session)
{
	xa_init(&session->probes);
	INIT_LIST_HEAD(&session->retired);
	INIT_LIST_HEAD(&session->marked);
	return rhashtable_init(&session->disabled, &by_digest);
}

static void free_probe(struct tl_probe *probe)
{
	tl_stat_free(probe->stat);
	tl_counter_destroy(&probe->hits);
	tl_rule_put(probe->rule);
	kfree(probe);
}

static void free_probe_rcu(struct rcu_head *rcu)
{
	free_probe(container_of(rcu, struct tl_probe, rcu));
}

/* With the session's last reference, so nobody is looking. */
void tl_probes_destroy(struct tl_session *session)
{
	struct tl_probe *probe;
	unsigned long id;

	rhashtable_destroy(&session->disabled);
	xa_for_each(&session->probes, id, probe) {
		free_probe(probe);
		cond_resched();
	}
	xa_destroy(&session->probes);
}

static struct tl_probe *create(struct tl_session *session, struct tl_rule *rule, u64 address,
			       const char *name)
{
	size_t size = strlen(name) + 1;
	struct tl_probe *probe;
	int err;

	if (session->last_probe_id == U32_MAX)
		return ERR_PTR(-ENOSPC);
	probe = kzalloc(struct_size(probe, name, size), GFP_KERNEL);
	if (!probe)
		return ERR_PTR(-ENOMEM);

	probe->id = session->last_probe_id + 1;
	probe->born = tl_next_gen();
	probe->address = address;
	probe->written = tl_buffer_written(&session->buffer);
	probe->rule = tl_rule_get(rule);
	INIT_LIST_HEAD(&probe->node);
	memcpy(probe->name, name, size);

	err = tl_counter_init(&probe->hits);
	if (err)
		goto fail;
	if (rule->stat) {
		probe->stat = tl_stat_alloc(&err);
		if (!probe->stat)
			goto fail;
	}
	err = xa_insert(&session->probes, probe->id, probe, GFP_KERNEL);
	if (err)
		goto fail;
	session->last_probe_id++;
	return probe;

fail:
	free_probe(probe);
	return ERR_PTR(err);
}

static void unindex(struct tl_session *session, struct tl_probe *probe)
{
	if (probe->indexed)
		rhashtable_remove_fast(&session->disabled, &probe->index_node, by_digest);
	probe->indexed = false;
	list_del_init(&probe->node);
}

bool tl_probe_is(const struct tl_probe *probe, const struct tl_rule *rule, u64 address,
		 const char *name)
{
	return probe->rule->digest == rule->digest && probe->address == address &&
	       !strcmp(probe->name, name);
}

/* For a new binding, which from here on answers for the probe. */
struct tl_probe *tl_probe_get(struct tl_session *session, struct tl_rule *rule, u64 address,
			      const char *name)
{
	struct tl_probe *probe = NULL;

	if (atomic_read(&session->disabled.nelems)) {
		u64 digest = tl_rule_digest_at(rule, address, name);

		probe = rhashtable_lookup_fast(&session->disabled, &digest, by_digest);
	}
	if (!probe)
		return create(session, rule, address, name);
	unindex(session, probe);
	return probe;
}

/* Its binding has died, or was never born. */
void tl_probe_disabled(struct tl_session *session, struct tl_probe *probe)
{
	if (probe->born > tl_gen()) {
		WRITE_ONCE(probe->born, TL_FOREVER);
		return;
	}
	if (tl_session_destroyed(session))
		return;
	/* A probe that is not indexed is merely not taken back. */
	probe->digest = tl_rule_digest_at(probe->rule, probe->address, probe->name);
	probe->indexed = !rhashtable_lookup_insert_fast(&session->disabled, &probe->index_node,
							by_digest);
}

static void drop(struct tl_session *session, struct tl_probe *probe)
{
	unindex(session, probe);
	xa_erase(&session->probes, probe->id);
	WRITE_ONCE(session->past_hits, session->past_hits + tl_counter_sum(&probe->hits));
	call_rcu(&probe->rcu, free_probe_rcu);
}

/* No event can reach it any more. A destroyed session keeps all for its reader. */
void tl_probe_retire(struct tl_session *session, struct tl_probe *probe)
{
	/* Without a hit it may still have a THROTTLE, or an exit that was handed over. */
	bool active = tl_counter_sum(&probe->hits) || probe->rule->max_rate || session->is_heir;

	if (tl_session_destroyed(session))
		return;
	if (active && probe->written != tl_buffer_written(&session->buffer))
		list_add_tail(&probe->node, &session->retired);
	else
		drop(session, probe);
}

/* Frees the retired probes whose records have been read or overwritten. */
void tl_probes_collect(struct tl_session *session)
{
	struct tl_probe *probe, *next;

	if (!list_empty(&session->marked) && !tl_buffer_past_mark(&session->buffer))
		return;
	list_for_each_entry_safe(probe, next, &session->marked, node) {
		drop(session, probe);
		cond_resched();
	}
	if (list_empty(&session->retired))
		return;
	list_splice_init(&session->retired, &session->marked);
	tl_buffer_mark(&session->buffer);
}
