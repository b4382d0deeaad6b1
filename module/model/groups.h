/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The table of a session's groups; uapi/group.h says what they are.
 *
 * A hit must find its group, or make it, in any context. So all the memory is allocated when
 * the first rule comes that could need it, and is handed out by moving a mark. Nothing is given
 * back until the session is freed. A group is put at the head of its hash chain by cmpxchg(),
 * and never changes after that, so looking one up takes no lock and writes nothing.
 *
 * The counts are in cells (base/cell.h). A group is born with one. Each further CPU that hits
 * it takes another from a reserve, or shares the first once that is used up. So a hot key does
 * not pass a cache line between CPUs, and no group ever misses a hit for want of memory.
 */
#ifndef TRACECTL_MODEL_GROUPS_H
#define TRACECTL_MODEL_GROUPS_H

#include "base/cell.h"
#include "model/frame_rules.h"
#include "model/rule.h"

#define TL_GROUP_ID_BITS	21

/* This is what tells groups apart, besides the fields in their records. */
struct tl_group_key {
	u64 hash;		/* of all the rest, and of the fields */
	u64 stack;		/* see event/callers.h */
	union {
		struct {
			u32 probe;
			u16 count;	/* of the words that the fields take */
			u8 flags;	/* TRACECTL_GROUP_* */
			bool masks;	/* those are among the words */
		};
		u64 shape;
	};
};

struct tl_group {
	struct tl_group *next;
	struct tl_group_key key;
	const u64 *words;	/* the fields in @record */
	struct tracectl_record *record;
	u64 space;
	u32 id;
	u32 cpu;		/* the one whose cell is the first */
	struct tl_cell *cells[];	/* by CPU; NULL until that has hit the group */
};

struct tl_arena {
	void *base;
	size_t size;
	atomic_long_t used;
};

enum {
	TL_ARENA_INDEX,		/* the chains, and the groups by their ids */
	TL_ARENA_KEYS,		/* the groups, and records without a stack */
	TL_ARENA_STACKS,
	TL_ARENA_COUNTS,	/* cells without a histogram */
	TL_ARENA_HISTOGRAMS,
	TL_NR_ARENAS
};

/* A zeroed structure is an empty table that has no memory yet. */
struct tl_groups {
	struct tl_group **chains;
	unsigned int shift;		/* turns a hash into an index of @chains */
	unsigned int capacity;
	struct tl_group **by_id;	/* from id 1 on */
	struct tl_frame_rules frame_rules;
	u32 most_stack;			/* the largest A_STACK that any rule has had */
	bool full;

	atomic_t count;			/* of the ids that have been given out */
	atomic_t spare_cells;
	struct tl_arena arenas[TL_NR_ARENAS];
};

/* These may sleep, and the first needs the batch mutex. */
int tl_groups_open(struct tl_groups *groups, const struct tl_rule *rule);
void tl_groups_destroy(struct tl_groups *groups);
int tl_other_cells_alloc(struct tl_cell *cells[2], const struct tl_rule *rule);

/* These work in any context. */
void tl_other_cells_free(struct tl_cell *cells[2], const struct tl_rule *rule);
struct tl_group *tl_group_alloc(struct tl_groups *groups, const struct tl_rule *rule,
				size_t record_size);
void tl_group_publish(struct tl_groups *groups, struct tl_group *group);
struct tl_cell *tl_group_join(struct tl_groups *groups, struct tl_group *group, bool measures);

/* Returns NULL if there is no such group, or if it is only being made. */
static inline struct tl_group *tl_group_by_id(const struct tl_groups *groups, u32 id)
{
	/* Pairs with tl_groups_open(). */
	if (id - 1 >= smp_load_acquire(&groups->capacity))
		return NULL;
	/* Pairs with tl_group_publish(). */
	return smp_load_acquire(&groups->by_id[id - 1]);
}

static __always_inline struct tl_group *tl_groups_chain(const struct tl_groups *groups, u64 hash)
{
	/* Pairs with tl_group_publish(). */
	return smp_load_acquire(&groups->chains[hash >> groups->shift]);
}

/* Returns the cell that this CPU counts in. */
static __always_inline struct tl_cell *tl_group_cell(struct tl_groups *groups,
						     struct tl_group *group,
						     const struct tl_rule *rule)
{
	return READ_ONCE(group->cells[raw_smp_processor_id()]) ?:
	       tl_group_join(groups, group, tl_rule_measures(rule));
}

#endif /* TRACECTL_MODEL_GROUPS_H */
