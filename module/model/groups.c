// SPDX-License-Identifier: GPL-2.0-only
/* The memory of a session's groups; groups.h explains the table. */
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "base/context.h"
#include "base/quota.h"
#include "model/groups.h"

#define MAX_CAPACITY		BIT(TL_GROUP_ID_BITS - 1)

/* There is this much room for each key's record, on average, and more for a few large ones. */
#define RECORD_BYTES		320
#define STACK_BYTES		SZ_4K
#define EXTRA_BYTES		SZ_256K

#define SPARE_CELLS_PER_CPU	128

static unsigned int max_groups = 16384;
module_param(max_groups, uint, 0644);
MODULE_PARM_DESC(max_groups, "Keys that each new session can count by");

static int open_arena(struct tl_arena *arena, size_t size)
{
	void *base;
	int err;

	if (arena->base)
		return 0;

	err = tl_quota_charge(size);
	if (err)
		return err;

	/* What is handed out is cleared then, since most of an arena is never used. */
	base = vmalloc(size);
	if (!base) {
		tl_quota_uncharge(size);
		return -ENOMEM;
	}
	arena->size = size;
	arena->base = base;
	return 0;
}

static void *take_from_arena(struct tl_arena *arena, size_t size)
{
	size_t end = atomic_long_add_return(size, &arena->used);

	return end <= arena->size ? memset(arena->base + end - size, 0, size) : NULL;
}

static size_t group_size(void)
{
	return sizeof(struct tl_group) + nr_cpu_ids * sizeof(struct tl_cell *);
}

static unsigned int nr_spare_cells(void)
{
	return (nr_cpu_ids - 1) * SPARE_CELLS_PER_CPU;
}

static struct tl_arena *arena_of_cells(struct tl_groups *groups, bool measures)
{
	return &groups->arenas[measures ? TL_ARENA_HISTOGRAMS : TL_ARENA_COUNTS];
}

static int open_index(struct tl_groups *groups)
{
	unsigned int capacity = clamp_t(unsigned int, READ_ONCE(max_groups), 1, MAX_CAPACITY);
	size_t nr_chains = roundup_pow_of_two(2 * capacity);
	size_t size = (nr_chains + capacity) * sizeof(struct tl_group *);
	int err;

	if (groups->chains)
		return 0;

	err = open_arena(&groups->arenas[TL_ARENA_INDEX], size);
	if (err)
		return err;

	groups->chains = take_from_arena(&groups->arenas[TL_ARENA_INDEX], size);
	groups->by_id = groups->chains + nr_chains;
	groups->shift = 64 - ilog2(nr_chains);
	atomic_set(&groups->spare_cells, nr_spare_cells());
	/* Pairs with tl_group_by_id(). The commit orders all this before any event. */
	smp_store_release(&groups->capacity, capacity);
	return 0;
}

/* Provides all the memory that the groups of @rule could need. */
int tl_groups_open(struct tl_groups *groups, const struct tl_rule *rule)
{
	bool measures = tl_rule_measures(rule);
	size_t capacity;
	int err;

	tl_assert_batch();
	err = open_index(groups);
	if (err)
		return err;

	capacity = groups->capacity;
	err = open_arena(&groups->arenas[TL_ARENA_KEYS],
			 capacity * (group_size() + RECORD_BYTES) + EXTRA_BYTES) ?:
	      open_arena(arena_of_cells(groups, measures),
			 (capacity + nr_spare_cells()) * tl_cell_size(measures));
	if (err || !rule->stack)
		return err;

	WRITE_ONCE(groups->most_stack, max(groups->most_stack, rule->stack_size));
	return open_arena(&groups->arenas[TL_ARENA_STACKS], capacity * STACK_BYTES + EXTRA_BYTES) ?:
	       tl_frame_rules_open(&groups->frame_rules);
}

void tl_groups_destroy(struct tl_groups *groups)
{
	unsigned int i;

	tl_assert_may_sleep();
	tl_frame_rules_destroy(&groups->frame_rules);
	for (i = 0; i < TL_NR_ARENAS; i++) {
		vfree(groups->arenas[i].base);
		tl_quota_uncharge(groups->arenas[i].size);
	}
}

/* Makes the cells of a probe that take the hits for which there is no group. */
int tl_other_cells_alloc(struct tl_cell *cells[2], const struct tl_rule *rule)
{
	size_t size = tl_cell_size(tl_rule_measures(rule));
	unsigned int i;
	int err;

	for (i = 0; i <= !!rule->value; i++) {
		err = tl_quota_charge(size);
		if (err)
			return err;
		cells[i] = kzalloc(size, GFP_KERNEL);
		if (!cells[i]) {
			tl_quota_uncharge(size);
			return -ENOMEM;
		}
	}
	return 0;
}

void tl_other_cells_free(struct tl_cell *cells[2], const struct tl_rule *rule)
{
	unsigned int i;

	for (i = 0; i < 2 && cells[i]; i++) {
		tl_quota_uncharge(tl_cell_size(tl_rule_measures(rule)));
		kfree(cells[i]);
	}
}

/*
 * Returns a new group with its id, its cell and room for its record, or NULL. The caller must
 * publish it. Once one has failed all fail, so that no key is both in a group and among the others.
 */
struct tl_group *tl_group_alloc(struct tl_groups *groups, const struct tl_rule *rule,
				size_t record_size)
{
	bool measures = tl_rule_measures(rule);
	struct tl_group *group;
	struct tl_cell *cell;
	void *record;
	u32 id;

	group = take_from_arena(&groups->arenas[TL_ARENA_KEYS], group_size());
	record = take_from_arena(&groups->arenas[rule->stack ? TL_ARENA_STACKS : TL_ARENA_KEYS],
				 record_size);
	id = group && record ? atomic_fetch_add_unless(&groups->count, 1, groups->capacity) + 1 : 0;
	if (!id || id > groups->capacity) {
		WRITE_ONCE(groups->full, true);
		return NULL;
	}

	/* There is a cell for every id. */
	cell = take_from_arena(arena_of_cells(groups, measures), tl_cell_size(measures));
	group->id = id;
	group->record = record;
	group->cpu = raw_smp_processor_id();
	group->cells[group->cpu] = cell;
	return group;
}

void tl_group_publish(struct tl_groups *groups, struct tl_group *group)
{
	struct tl_group **chain = &groups->chains[group->key.hash >> groups->shift];

	/* Pairs with tl_group_by_id(). */
	smp_store_release(&groups->by_id[group->id - 1], group);
	group->next = READ_ONCE(*chain);
	while (!try_cmpxchg(chain, &group->next, group))
		;
}

/* Gives this CPU a cell of @group, and returns it. */
struct tl_cell *tl_group_join(struct tl_groups *groups, struct tl_group *group, bool measures)
{
	struct tl_cell *cell = group->cells[group->cpu];

	if (atomic_dec_if_positive(&groups->spare_cells) >= 0)
		cell = take_from_arena(arena_of_cells(groups, measures), tl_cell_size(measures));
	/* An interrupt may have been faster. */
	return cmpxchg(&group->cells[raw_smp_processor_id()], NULL, cell) ?: cell;
}
