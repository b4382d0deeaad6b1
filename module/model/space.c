// SPDX-License-Identifier: GPL-2.0-only
/*
 * The tables of spaces, windows, log points and stack claims; space.h has the
 * locking. Nothing here touches the memory of a process.
 */
#include <linux/hashtable.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>

#include "base/context.h"
#include "base/deferred.h"
#include "model/space.h"

#define MIN_POINTS	64

DEFINE_STATIC_KEY_FALSE(tl_jumps_in_use);
LIST_HEAD(tl_spaces);
bool tl_spaces_have_doomed;

static DEFINE_HASHTABLE(spaces_by_mm, 8);

/* Claims of different spaces share this table, so changing it needs a lock of its own. */
static DEFINE_HASHTABLE(claims_by_thread, 9);
static DEFINE_SPINLOCK(claims_lock);

struct tl_space *tl_space_create(struct mm_struct *mm)
{
	struct tl_space *space = kzalloc(struct_size(space, buffers, nr_cpu_ids),
					 GFP_KERNEL_ACCOUNT | __GFP_NOWARN);

	tl_assert_batch();
	if (!space)
		return NULL;
	mmgrab(mm);
	space->mm = mm;
	mutex_init(&space->lock);
	kref_init(&space->refs);
	ida_init(&space->point_ids);
	INIT_LIST_HEAD(&space->children);
	INIT_LIST_HEAD(&space->windows);
	INIT_LIST_HEAD(&space->regions);
	INIT_LIST_HEAD(&space->claims);
	list_add_tail(&space->node, &tl_spaces);
	hash_add_rcu(spaces_by_mm, &space->hash_node, (unsigned long)mm);
	return space;
}

/*
 * Takes a space without windows out of the tables. The reference that the tables held
 * passes to the caller.
 */
void tl_space_unlink(struct tl_space *space)
{
	tl_assert_batch();
	lockdep_assert_held(&space->lock);
	space->released = true;
	hash_del_rcu(&space->hash_node);
	list_del(&space->node);
}

struct tl_space *tl_space_find(const struct mm_struct *mm)
{
	struct tl_space *space;

	tl_assert_rcu_or_batch();
	hash_for_each_possible_rcu_notrace(spaces_by_mm, space, hash_node, (unsigned long)mm) {
		if (space->mm == mm)
			return space;
	}
	return NULL;
}

/*
 * Returns the space of @mm with a reference, or NULL. The space may leave the tables at
 * any time afterwards; the caller can test ->released under its lock.
 */
struct tl_space *tl_space_get(struct mm_struct *mm)
{
	struct tl_space *space;

	rcu_read_lock();
	space = tl_space_find(mm);
	if (space && !kref_get_unless_zero(&space->refs))
		space = NULL;
	rcu_read_unlock();
	return space;
}

static void free_space(struct kref *refs)
{
	struct tl_space *space = container_of(refs, struct tl_space, refs);
	struct tl_point_table *table = rcu_dereference_protected(space->points, true);

	if (table)
		kvfree_rcu(table, rcu);
	ida_destroy(&space->point_ids);
	mmdrop(space->mm);
	kfree_rcu(space, rcu);
}

void tl_space_put(struct tl_space *space)
{
	kref_put(&space->refs, free_space);
}

/* Has all the jumps of @space taken out soon, and keeps new ones out for a while. */
void tl_space_refuse(struct tl_space *space, enum tracectl_trap_reason reason)
{
	WRITE_ONCE(space->refusal, reason);
	tl_defer(TL_DEFER_REVIEW_JUMPS);
}

/* Marks @window to be restored by the batch in progress, or by the next review. */
void tl_window_doom(struct tl_window *window)
{
	WRITE_ONCE(window->doomed, true);
	/* Whoever clears this flag with xchg() then sees that the window is doomed. */
	smp_store_release(&window->space->has_doomed, true);
	/* Whoever clears this one sees the space's flag. */
	smp_store_release(&tl_spaces_have_doomed, true);
}

struct span {
	unsigned long start, size;
};

static __always_inline bool range_is_before(struct latch_tree_node *a, struct latch_tree_node *b)
{
	return container_of(a, struct tl_range, node)->start <
	       container_of(b, struct tl_range, node)->start;
}

static __always_inline int compare_with_range(void *key, struct latch_tree_node *node)
{
	const struct tl_range *range = container_of(node, struct tl_range, node);
	const struct span *span = key;

	if (span->start + span->size <= range->start)
		return -1;
	return span->start >= range->start + range->size;
}

static const struct latch_tree_ops range_ops = {
	.less = range_is_before,
	.comp = compare_with_range,
};

/* Returns some range that overlaps the @size bytes at @start, or NULL. */
struct tl_range *tl_range_find(struct tl_space *space, unsigned long start, unsigned long size)
{
	struct span span = { start, size };
	struct latch_tree_node *node;

	lockdep_assert_once(__tl_in_rcu() || __tl_in_batch() || lockdep_is_held(&space->lock));
	node = latch_tree_find(&span, &space->ranges, &range_ops);
	return node ? container_of(node, struct tl_range, node) : NULL;
}

/* Returns the mark that holds for a thread at @address, which is in the window's stub. */
const struct tl_arch_mark *tl_window_mark(const struct tl_window *window, unsigned long address)
{
	const struct tl_arch_mark *mark = &window->marks[window->nr_marks - 1];

	while (mark->at > address - tl_window_stub(window))
		mark--;
	return mark;
}

static struct tl_point_table *point_table(struct tl_space *space)
{
	return rcu_dereference_protected(space->points, lockdep_is_held(&space->lock));
}

static int make_room_for_id(struct tl_space *space, unsigned int id)
{
	struct tl_point_table *old = point_table(space), *table;
	unsigned long count = max_t(unsigned long, roundup_pow_of_two(id + 1), MIN_POINTS);

	if (old && id <= old->mask)
		return 0;
	table = kvzalloc(struct_size(table, by_id, count), GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	if (!table)
		return -ENOMEM;
	table->mask = count - 1;
	if (old)
		memcpy(table->by_id, old->by_id, flex_array_size(old, by_id, old->mask + 1));
	rcu_assign_pointer(space->points, table);
	if (old)
		kvfree_rcu(old, rcu);
	return 0;
}

/* Gives an id to each log point of a new window. tl_window_free() gives them back. */
int tl_window_number_points(struct tl_window *window)
{
	struct tl_space *space = window->space;
	unsigned int i;
	int id;

	lockdep_assert_held(&space->lock);
	for (i = 0; i < window->nr_points; i++) {
		/* Zeroed memory must not look like a hit. */
		id = ida_alloc_min(&space->point_ids, 1, GFP_KERNEL | __GFP_NOWARN);
		if (id < 0)
			return id;
		window->points[i].id = id;
		if (make_room_for_id(space, id))
			return -ENOMEM;
	}
	return 0;
}

void tl_window_link(struct tl_window *window)
{
	struct tl_space *space = window->space;
	unsigned int i;

	tl_assert_batch();
	lockdep_assert_held(&space->lock);
	mmap_assert_write_locked(space->mm);

	for (i = 0; i < window->nr_points; i++) {
		struct tl_log_point *point = &window->points[i];

		hlist_add_head(&point->site_node, &point->site->jump.points);
		/* The drain may be handed any id, at any time. */
		smp_store_release(&point_table(space)->by_id[point->id], point);
	}
	window->serial = ++space->last_serial;
	for (i = 0; i < TL_NR_RANGE_KINDS; i++) {
		window->ranges[i].kind = i;
		latch_tree_insert(&window->ranges[i].node, &space->ranges, &range_ops);
	}
	list_add_tail_rcu(&window->node, &space->windows);
	WRITE_ONCE(space->nr_windows, space->nr_windows + 1);
}

/* The caller holds the mm's mmap_lock too, unless the mm has no users left. */
void tl_window_unlink(struct tl_window *window)
{
	struct tl_space *space = window->space;
	unsigned int i;

	tl_assert_batch();
	lockdep_assert_held(&space->lock);

	for (i = 0; i < window->nr_points; i++) {
		hlist_del(&window->points[i].site_node);
		WRITE_ONCE(point_table(space)->by_id[window->points[i].id], NULL);
	}
	for (i = 0; i < TL_NR_RANGE_KINDS; i++)
		latch_tree_erase(&window->ranges[i].node, &space->ranges, &range_ops);
	list_del_rcu(&window->node);
	WRITE_ONCE(space->nr_windows, space->nr_windows - 1);
}

static void free_window_rcu(struct rcu_head *rcu)
{
	struct tl_window *window = container_of(rcu, struct tl_window, rcu);

	kfree(window->marks);
	kfree(window);
}

/* Frees a window that has been unlinked, or never was linked. */
void tl_window_free(struct tl_window *window)
{
	unsigned int i;

	lockdep_assert_held(&window->space->lock);
	for (i = 0; i < window->nr_points && window->points[i].id; i++)
		ida_free(&window->space->point_ids, window->points[i].id);
	call_rcu(&window->rcu, free_window_rcu);
}

struct tl_stack_claim *tl_claim_find(const struct tl_space *space, const struct task_struct *task)
{
	struct pid *thread = READ_ONCE(task->thread_pid);
	struct tl_stack_claim *claim;

	tl_assert_rcu();
	hash_for_each_possible_rcu_notrace(claims_by_thread, claim, hash_node,
					   (unsigned long)thread) {
		if (claim->thread == thread && claim->space == space)
			return claim;
	}
	return NULL;
}

/* Gives the current thread an empty claim. Returns NULL for want of memory. */
struct tl_stack_claim *tl_claim_add(struct tl_space *space)
{
	struct tl_stack_claim *claim = kzalloc(sizeof(*claim), GFP_KERNEL_ACCOUNT | __GFP_NOWARN);

	lockdep_assert_held(&space->lock);
	if (!claim)
		return NULL;
	claim->space = space;
	claim->thread = get_pid(task_pid(current));
	list_add_tail(&claim->node, &space->claims);

	spin_lock(&claims_lock);
	hash_add_rcu(claims_by_thread, &claim->hash_node, (unsigned long)claim->thread);
	spin_unlock(&claims_lock);
	return claim;
}

static void free_claim_rcu(struct rcu_head *rcu)
{
	struct tl_stack_claim *claim = container_of(rcu, struct tl_stack_claim, rcu);

	put_pid(claim->thread);
	kfree(claim);
}

void tl_claim_remove(struct tl_stack_claim *claim)
{
	lockdep_assert_held(&claim->space->lock);
	spin_lock(&claims_lock);
	hash_del_rcu(&claim->hash_node);
	spin_unlock(&claims_lock);

	list_del(&claim->node);
	call_rcu(&claim->rcu, free_claim_rcu);
}
