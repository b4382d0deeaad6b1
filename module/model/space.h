/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What is kept for an address space that has jumps.
 *
 * Jumps belong to an mm, not to a process: a child of vfork() shares them, and an
 * exec leaves them behind. A space lists the mm's patched windows, the regions that
 * the module has mapped into it, its buffers of hits, and which part of its memory
 * each thread uses as a stack. hooks/jump/promote.c says how they work together.
 *
 * A window that must be turned back into breakpoints is first only marked, which
 * any context can do, and is then called doomed. A space is refused when all its
 * jumps must go. The review in hooks/jump/review.c later acts on both, and a batch
 * also demotes doomed windows.
 *
 * Adding or removing a space needs the batch mutex. Adding or removing a window
 * also needs the space's lock and the mm's mmap_lock, held for writing, so any one
 * of the three keeps the windows stable. Regions, buffers and claims need only the
 * space's lock. Traps, the scheduler and the drain look things up under RCU.
 */
#ifndef TRACECTL_MODEL_SPACE_H
#define TRACECTL_MODEL_SPACE_H

#include <linux/idr.h>
#include <linux/jump_label.h>
#include <linux/kref.h>
#include <linux/mutex.h>
#include <linux/rbtree_latch.h>
#include <linux/workqueue.h>

#include "arch/arch.h"
#include "base/context.h"
#include "model/site.h"

#define TL_MAX_WINDOWS		32768	/* in one space */
#define TL_MAX_WINDOW_SITES	8
#define TL_HIT_BUFFER_SIZE	SZ_16K

struct tl_region;
struct tl_window;

/* The commonest kinds of site are served by code of their own. */
enum tl_point_kind {
	TL_POINT_RETURN,		/* a plain ret, and nothing else */
	TL_POINT_CALL,			/* an entry whose calls are remembered */
	TL_POINT_ENTRY,			/* any other entry */
	TL_POINT_MARKER,
	TL_POINT_OTHER,
};

/* A log point is a site as one stub logs it. A hit in a buffer names it by its id. */
struct tl_log_point {
	struct tl_site *site;
	unsigned long address;
	u8 hit_size;
	u8 roles;			/* of the site, when the stub was built */
	u8 kind;			/* enum tl_point_kind */
	u8 nr_regs;
	u8 reg_offsets[TL_ARCH_MAX_LOGGED];	/* in struct pt_regs */
	u16 regs;
	u32 id;
	struct tl_window *window;
	struct hlist_node site_node;
};

/* A window occupies three ranges of addresses. */
enum tl_range_kind {
	TL_RANGE_TEXT,			/* the original instructions */
	TL_RANGE_PAD,			/* where the jump lands */
	TL_RANGE_STUB,
	TL_NR_RANGE_KINDS
};

struct tl_range {
	struct latch_tree_node node;
	unsigned long start;
	u16 size;
	u8 kind;
};

enum tl_window_state {
	TL_WINDOW_PATCHING,
	TL_WINDOW_PATCHED,
	TL_WINDOW_RESTORING,
};

/* A window that has been turned into a jump in one space. */
struct tl_window {
	struct tl_range ranges[TL_NR_RANGE_KINDS];
	struct tl_space *space;
	u64 serial;			/* later windows of the space have greater ones */
	struct inode *inode;
	u64 offset;			/* in the file */

	u8 original[TRACECTL_JUMP_SIZE];
	u8 jump[TRACECTL_JUMP_SIZE];
	s16 entries[TRACECTL_JUMP_SIZE];	/* see struct tl_arch_stub */
	u8 state;

	/* Any context may set these. */
	bool doomed;			/* it is to be restored as soon as possible */
	bool occupied;			/* a thread could not be taken out of its stub */
	long moved_by;			/* by mremap() */

	/* These are sets of offsets in the window. @logged has the sites that the stub logs. */
	u64 logged;
	unsigned long breakpoints;	/* under the jump, where uprobes counts on having one */

	struct page *page;		/* while hooks/jump/patch.c writes to it */
	struct list_head node;
	struct list_head demote_node;
	struct rcu_head rcu;
	struct tl_arch_mark *marks;
	unsigned int nr_marks;
	unsigned int nr_points;
	struct tl_log_point points[];
};

/*
 * This holds the hits of one space on one CPU. The module reads the pages through a
 * kernel mapping, @data, and never through the process's addresses.
 */
struct tl_hit_buffer {
	struct tl_arch_slot *slot;
	void *data;
	unsigned long address;		/* of the data, in the process */
	struct page *slot_page;
	struct page *pages[TL_HIT_BUFFER_SIZE / PAGE_SIZE];
};

/* The addresses at which one thread may have its stack pointer; see hooks/jump/claim.c. */
struct tl_stack_claim {
	struct hlist_node hash_node;
	struct tl_space *space;
	struct pid *thread;
	unsigned long low, high;
	unsigned long sp;		/* for which it was last made */
	struct list_head node;
	struct rcu_head rcu;
};

struct tl_point_table {
	struct rcu_head rcu;
	unsigned long mask;
	struct tl_log_point *by_id[];
};

struct tl_space {
	struct hlist_node hash_node;
	struct mm_struct *mm;		/* holds the structure, not the mappings */
	struct latch_tree_root ranges;
	struct tl_point_table __rcu *points;
	unsigned int nr_windows;

	/* Any context may set these. */
	u8 refusal;			/* why it can have no jumps, or 0 */
	bool has_doomed;		/* some window is doomed */
	atomic_t nr_forks;		/* so far */
	atomic_t nr_remaps;		/* calls of mremap() in progress that move a window */

	struct list_head children;	/* under a lock of hooks/jump/fork.c */

	struct mutex lock;
	bool released;			/* it has left the table */
	bool keep_mappings;		/* a thread may still be in a stub */
	u64 last_serial;
	struct list_head windows;
	struct ida point_ids;
	struct list_head regions;
	unsigned int nr_regions;
	struct tl_region *directory;
	struct list_head claims;
	unsigned long conflicts_since;	/* in jiffies */
	unsigned int nr_conflicts;	/* between claims, since then */

	unsigned long refused_at;	/* in jiffies; under the batch mutex */
	struct list_head node;		/* in tl_spaces */
	struct work_struct free_work;
	struct kref refs;
	struct rcu_head rcu;
	struct tl_hit_buffer *buffers[];	/* by CPU */
};

/*
 * This is on while the hooks of hooks/jump/watch.c are set, and so whenever a space
 * exists. While it is off, the event path pays nothing for jumps.
 */
DECLARE_STATIC_KEY_FALSE(tl_jumps_in_use);

extern struct list_head tl_spaces;

/* Some space may have doomed windows. */
extern bool tl_spaces_have_doomed;

struct tl_space *tl_space_create(struct mm_struct *mm);
void tl_space_unlink(struct tl_space *space);
struct tl_space *tl_space_get(struct mm_struct *mm);
void tl_space_put(struct tl_space *space);

int tl_window_number_points(struct tl_window *window);
void tl_window_link(struct tl_window *window);
void tl_window_unlink(struct tl_window *window);
void tl_window_free(struct tl_window *window);

struct tl_stack_claim *tl_claim_add(struct tl_space *space);
void tl_claim_remove(struct tl_stack_claim *claim);

/* RCU is enough for these, and they work in any context. */
struct tl_space *tl_space_find(const struct mm_struct *mm);
struct tl_range *tl_range_find(struct tl_space *space, unsigned long start, unsigned long size);
struct tl_stack_claim *tl_claim_find(const struct tl_space *space, const struct task_struct *task);
const struct tl_arch_mark *tl_window_mark(const struct tl_window *window, unsigned long address);
void tl_window_doom(struct tl_window *window);
void tl_space_refuse(struct tl_space *space, enum tracectl_trap_reason reason);

static inline struct tl_window *tl_range_window(struct tl_range *range)
{
	return container_of(range - range->kind, struct tl_window, ranges[0]);
}

static inline unsigned long tl_window_address(const struct tl_window *window)
{
	return window->ranges[TL_RANGE_TEXT].start;
}

static inline unsigned long tl_window_stub(const struct tl_window *window)
{
	return window->ranges[TL_RANGE_STUB].start;
}

static inline bool tl_claim_covers(const struct tl_stack_claim *claim, unsigned long sp)
{
	return claim && sp >= READ_ONCE(claim->low) && sp < READ_ONCE(claim->high);
}

#endif /* TRACECTL_MODEL_SPACE_H */
