// SPDX-License-Identifier: GPL-2.0-only
/*
 * The probes of a session: their ids, their reuse, and when they can be freed.
 *
 * A probe is disabled when its binding dies, and retired when no event can
 * reach that binding any more. To learn when its records have left the rings,
 * the rings' positions are marked, and the probes retired before the mark are
 * freed once the reader has passed it. This needs the batch mutex.
 */
#include <linux/rhashtable.h>
#include <linux/slab.h>

#include "base/buffer.h"
#include "base/generation.h"
#include "model/groups.h"
#include "model/probe.h"

static const struct rhashtable_params by_digest = {
	.key_offset = offsetof(struct tl_probe, digest),
	.key_len = sizeof_field(struct tl_probe, digest),
	.head_offset = offsetof(struct tl_probe, index_node),
	.nelem_hint = 1,
	.automatic_shrinking = true,
};

int tl_probes_init(struct tl_probes *probes, struct tl_buffer *buffer, const struct tl_life *life)
{
	probes->buffer = buffer;
	probes->life = life;
	xa_init(&probes->by_id);
	INIT_LIST_HEAD(&probes->retired);
	INIT_LIST_HEAD(&probes->marked);
	return rhashtable_init(&probes->disabled, &by_digest);
}

static void free_probe(struct tl_probe *probe)
{
	tl_stat_free(probe->stat);
	tl_other_cells_free(probe->others, probe->rule);
	tl_counter_destroy(&probe->hits);
	tl_rule_put(probe->rule);
	kfree(probe);
}

static void free_probe_rcu(struct rcu_head *rcu)
{
	free_probe(container_of(rcu, struct tl_probe, rcu));
}

/* Frees all the probes, once the session's last reference is gone and nobody can look. */
void tl_probes_destroy(struct tl_probes *probes)
{
	struct tl_probe *probe;
	unsigned long id;

	tl_assert_may_sleep();
	rhashtable_destroy(&probes->disabled);
	xa_for_each(&probes->by_id, id, probe) {
		free_probe(probe);
		cond_resched();
	}
	xa_destroy(&probes->by_id);
}

/* The answer takes a look at every CPU, so the probes of one batch share it. */
static u64 written_before_batch(struct tl_probes *probes)
{
	if (probes->written_gen != tl_next_gen()) {
		probes->written_gen = tl_next_gen();
		probes->written = tl_buffer_written(probes->buffer);
	}
	return probes->written;
}

static struct tl_probe *create_probe(struct tl_probes *probes, struct tl_rule *rule, u64 address,
				     const char *name)
{
	size_t size = strlen(name) + 1;
	struct tl_probe *probe;
	int err;

	if (probes->last_id == U32_MAX)
		return ERR_PTR(-ENOSPC);
	probe = kzalloc(struct_size(probe, name, size), GFP_KERNEL);
	if (!probe)
		return ERR_PTR(-ENOMEM);

	probe->id = probes->last_id + 1;
	probe->born = tl_next_gen();
	probe->address = address;
	probe->written = written_before_batch(probes);
	probe->rule = tl_rule_get(rule);
	INIT_LIST_HEAD(&probe->node);
	memcpy(probe->name, name, size);

	err = tl_counter_init(&probe->hits);
	if (err)
		goto fail;
	if (rule->grouped) {
		err = tl_other_cells_alloc(probe->others, rule);
		if (err)
			goto fail;
	} else if (rule->stat) {
		probe->stat = tl_stat_alloc(&err);
		if (!probe->stat)
			goto fail;
	}
	WRITE_ONCE(probes->most_labels, max(probes->most_labels, rule->labels_size));
	err = xa_insert(&probes->by_id, probe->id, probe, GFP_KERNEL);
	if (err)
		goto fail;
	probes->last_id++;
	return probe;

fail:
	free_probe(probe);
	return ERR_PTR(err);
}

static void unindex_probe(struct tl_probes *probes, struct tl_probe *probe)
{
	if (probe->indexed)
		rhashtable_remove_fast(&probes->disabled, &probe->index_node, by_digest);
	probe->indexed = false;
	list_del_init(&probe->node);
}

bool tl_probe_is(const struct tl_probe *probe, const struct tl_rule *rule, u64 address,
		 const char *name)
{
	return probe->rule->digest == rule->digest && probe->address == address &&
	       !strcmp(probe->name, name);
}

/*
 * Returns the probe for a new binding: a disabled one that means the same, or a
 * new one. The binding must pass it to tl_probe_disabled() when it dies.
 */
struct tl_probe *tl_probe_get(struct tl_probes *probes, struct tl_rule *rule, u64 address,
			      const char *name)
{
	struct tl_probe *probe = NULL;

	tl_assert_batch();
	if (atomic_read(&probes->disabled.nelems)) {
		u64 digest = tl_rule_digest_at(rule, address, name);

		probe = rhashtable_lookup_fast(&probes->disabled, &digest, by_digest);
	}
	if (!probe)
		return create_probe(probes, rule, address, name);
	unindex_probe(probes, probe);
	return probe;
}

/* Notes that the probe's binding has died, or belonged to a batch that failed. */
void tl_probe_disabled(struct tl_probes *probes, struct tl_probe *probe)
{
	tl_assert_batch();
	if (probe->born > tl_gen()) {
		WRITE_ONCE(probe->born, TL_FOREVER);
		return;
	}
	if (tl_has_ended(probes->life))
		return;
	/* If the insertion fails, the only harm is that the probe is not reused. */
	probe->digest = tl_rule_digest_at(probe->rule, probe->address, probe->name);
	probe->indexed = !rhashtable_lookup_insert_fast(&probes->disabled, &probe->index_node,
							by_digest);
}

static void drop_probe(struct tl_probes *probes, struct tl_probe *probe)
{
	unindex_probe(probes, probe);
	xa_erase(&probes->by_id, probe->id);
	WRITE_ONCE(probes->past_hits, probes->past_hits + tl_counter_sum(&probe->hits));
	call_rcu(&probe->rcu, free_probe_rcu);
}

/*
 * Notes that no event can reach the probe any more, and frees it at once if it
 * cannot have written a record. A destroyed session keeps all its probes for
 * its reader.
 */
void tl_probe_retire(struct tl_probes *probes, struct tl_probe *probe, bool received_hand_over)
{
	tl_assert_batch();

	/*
	 * Even without a hit, a probe may have written a THROTTLE record, or
	 * the exit of a call that was handed over from another session.
	 */
	bool active = tl_counter_sum(&probe->hits) || probe->rule->max_rate || received_hand_over;

	if (tl_has_ended(probes->life))
		return;
	if (active && probe->written != tl_buffer_written(probes->buffer))
		list_add_tail(&probe->node, &probes->retired);
	else
		drop_probe(probes, probe);
}

/* Frees the retired probes whose records have been read or overwritten. */
void tl_probes_collect(struct tl_probes *probes)
{
	struct tl_probe *probe, *next;

	tl_assert_batch();
	if (!list_empty(&probes->marked) && !tl_buffer_past_mark(probes->buffer))
		return;
	list_for_each_entry_safe(probe, next, &probes->marked, node) {
		drop_probe(probes, probe);
		cond_resched();
	}
	if (list_empty(&probes->retired))
		return;
	list_splice_init(&probes->retired, &probes->marked);
	tl_buffer_mark(probes->buffer);
}
