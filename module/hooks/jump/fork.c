// SPDX-License-Identifier: GPL-2.0-only
/*
 * Taking the jumps out of a child that fork() has copied them into.
 *
 * A child gets its parent's patched code but none of the regions, and must not run
 * until its code is back to plain breakpoints. If it is traced, its hot sites are
 * then promoted anew. The child restores its own code, on its first way to user
 * space, going by its parent's list of windows.
 *
 * The mm is copied well before the fork tracepoint, and a batch can come between.
 * So the child is noted at the moment of the copy, under the parent's mmap_lock.
 * From then on the parent may not forget a window without first restoring it in all
 * such children. That also disposes of the children of forks that failed.
 *
 * A spinlock of this file protects the lists of children. Restoring a child takes
 * the lock of the parent's space, and the child's mmap_lock.
 */
#include <linux/hashtable.h>
#include <linux/mempool.h>
#include <linux/sched/mm.h>

#include "base/resume.h"
#include "hooks/jump/fork.h"
#include "hooks/jump/patch.h"

/*
 * The hook that notes a child cannot make the fork fail, so this many records are kept
 * in reserve for when memory is short.
 */
#define SPARE_CHILDREN	64

struct child {
	/* It is on these until its code is restored. */
	struct hlist_node hash_node;
	struct list_head node;		/* in its parent's children, oldest first */

	struct tl_space *parent;
	struct mm_struct *mm;
	u64 serial;			/* of the last window that it has a copy of */
	unsigned long forked_at;	/* in jiffies */
	refcount_t refs;		/* one for the list, and one for @resume */
	struct tl_resume resume;
};

static DEFINE_HASHTABLE(children, 7);
static DEFINE_SPINLOCK(children_lock);
static mempool_t *child_pool;

int __init tl_forks_init(void)
{
	child_pool = mempool_create_kmalloc_pool(SPARE_CHILDREN, sizeof(struct child));
	return child_pool ? 0 : -ENOMEM;
}

void tl_forks_exit(void)
{
	mempool_destroy(child_pool);
}

static void put_child(struct child *child)
{
	if (!refcount_dec_and_test(&child->refs))
		return;
	mmdrop(child->mm);
	tl_space_put(child->parent);
	mempool_free(child, child_pool);
}

/* The kernel is about to copy @parent, whose mmap_lock it holds for writing. */
void tl_fork_began(struct mm_struct *parent, struct mm_struct *mm)
{
	struct tl_space *space = tl_space_find(parent);
	struct child *child;

	if (!space)
		return;
	atomic_inc(&space->nr_forks);
	if (!space->nr_windows)
		return;

	child = mempool_alloc(child_pool, GFP_ATOMIC | __GFP_NOWARN);
	if (WARN_ONCE(!child, "tracectl: no memory to take the jumps out of a forked process"))
		return;
	*child = (struct child) {
		.parent = space,
		.mm = mm,
		.serial = space->last_serial,
		.forked_at = jiffies,
		.refs = REFCOUNT_INIT(1),
	};
	kref_get(&space->refs);
	mmgrab(mm);

	spin_lock(&children_lock);
	hash_add(children, &child->hash_node, (unsigned long)mm);
	list_add_tail(&child->node, &space->children);
	spin_unlock(&children_lock);
}

static struct child *find_child(const struct mm_struct *mm)
{
	struct child *child;

	lockdep_assert_held(&children_lock);
	hash_for_each_possible(children, child, hash_node, (unsigned long)mm) {
		if (child->mm == mm)
			return child;
	}
	return NULL;
}

/* If @mm still has its parent's jumps, returns the parent's space and the latest window copied. */
struct tl_space *tl_fork_parent(const struct mm_struct *mm, u64 *serial)
{
	struct tl_space *parent = NULL;
	struct child *child;

	tl_assert_rcu();
	spin_lock(&children_lock);
	child = find_child(mm);
	if (child) {
		parent = child->parent;
		*serial = child->serial;
	}
	spin_unlock(&children_lock);
	return parent;
}

static int restore_windows(struct child *child)
{
	struct tl_window *window;
	int err = 0;

	list_for_each_entry(window, &child->parent->windows, node) {
		if (window->serial > child->serial)
			break;
		err = tl_patch_restore_copy(child->mm, window);
		if (err)
			break;
		cond_resched();
	}
	return err;
}

static void unlist_child(struct child *child)
{
	spin_lock(&children_lock);
	hash_del(&child->hash_node);
	list_del_init(&child->node);
	spin_unlock(&children_lock);
}

/* The copying of the child's mm must be over. */
static int restore_child(struct child *child)
{
	struct mm_struct *mm = child->mm;
	int err = 0;

	lockdep_assert_held(&child->parent->lock);
	if (mmget_not_zero(mm)) {
		/* The parent's mmap_lock may be held, as it was for the fork. */
		mmap_write_lock_nested(mm, SINGLE_DEPTH_NESTING);
		err = restore_windows(child);
		if (!err)
			unlist_child(child);
		mmap_write_unlock(mm);
		mmput_async(mm);
	} else {
		unlist_child(child);
	}
	if (!err)
		put_child(child);
	return err;
}

/* The child does this itself. It cannot run otherwise, so only being killed ends its tries. */
static void restore_own_code(struct tl_resume *resume)
{
	struct child *child = container_of(resume, struct child, resume);
	struct tl_space *parent = child->parent;
	int err;

	do {
		mutex_lock(&parent->lock);
		err = hlist_unhashed_lockless(&child->hash_node) ? 0 : restore_child(child);
		mutex_unlock(&parent->lock);
	} while (err && !(current->flags & PF_EXITING) && !schedule_timeout_killable(HZ / 10));
	put_child(child);
}

/* This is called from the fork tracepoint, before @task runs. */
void tl_fork_done(struct task_struct *task)
{
	struct child *child;

	if (!static_branch_unlikely(&tl_jumps_in_use))
		return;
	spin_lock(&children_lock);
	child = find_child(task->mm);
	if (child)
		refcount_inc(&child->refs);
	spin_unlock(&children_lock);

	if (child && !tl_resume_queue(task, &child->resume, restore_own_code, true)) {
		pr_err_once("tracectl: process %d was forked with jumps that it cannot take out\n",
			    task_pid_nr(task));
		put_child(child);
	}
}

static struct child *oldest_child_of(struct tl_space *space)
{
	struct child *child;

	lockdep_assert_held(&space->lock);
	spin_lock(&children_lock);
	child = list_first_entry_or_null(&space->children, struct child, node);
	spin_unlock(&children_lock);
	return child;
}

/* Tells whether a child has waited so long that its fork has probably failed. */
bool tl_forks_overdue(struct tl_space *space)
{
	struct child *child = oldest_child_of(space);

	return child && time_after(jiffies, child->forked_at + HZ);
}

/*
 * Restores the code of all the children that have not done so. No fork may be under
 * way, so the caller holds the space's mmap_lock, unless the mm has no users left.
 */
int tl_forks_restore(struct tl_space *space)
{
	struct child *child;
	int err = 0;

	while (!err && (child = oldest_child_of(space)))
		err = restore_child(child);
	return err;
}
