/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * An image is what is known of the traced code in one address space: where the files
 * that have sites are mapped, and what has since happened to those places.
 *
 * Uprobes writes a breakpoint and forgets it. But a process can discard the page, or put
 * a copy of the code in its place, and a debugger can want the same byte. So every address
 * space that may have a breakpoint of the module's has an image, from its first breakpoint
 * until it ends or the last site goes. hooks/user/attend.c says what is done with it.
 *
 * Images are added in any task context, found under RCU, and removed under the batch mutex.
 */
#ifndef TRACECTL_MODEL_IMAGE_H
#define TRACECTL_MODEL_IMAGE_H

#include <linux/kref.h>
#include <linux/mmu_notifier.h>
#include <linux/mutex.h>

struct tl_file;

/* These are the bits of ->todo. The process itself can see to the first two. */
#define TL_IMAGE_SURVEY		BIT(0)	/* A traced file may have been mapped or unmapped. */
#define TL_IMAGE_REPAIR		BIT(1)	/* A copy of traced code may have appeared. */
#define TL_IMAGE_MISSING	BIT(2)	/* It lacks breakpoints that it should have. */
#define TL_IMAGE_DISCARDED	BIT(3)	/* Threads have run code that had lost them. */
#define TL_IMAGE_DEBUGGED	BIT(4)	/* It was denied one because of a debugger. */

#define TL_IMAGE_OWN_WORK	(TL_IMAGE_SURVEY | TL_IMAGE_REPAIR)

/* This is an executable mapping of a file that has sites, or the place where one was. */
struct tl_mapping {
	struct tl_image *image;
	const struct inode *inode;	/* not counted, so only good for looking its file up */
	unsigned long start, end;
	unsigned long bias;		/* an address less this is the offset in the file */

	/* These span what has been unmapped of it, and are equal if nothing has. */
	unsigned long vacated_start, vacated_end;

	bool mapped;			/* the latest survey has found some of it */
	bool reported;			/* the sessions know of the copy that is here */
	struct mmu_interval_notifier notifier;	/* its ->mm is NULL until it is inserted */
	struct list_head node;
	struct rcu_head rcu;
};

struct tl_image {
	struct mm_struct *mm;		/* grabbed */
	atomic_t todo;			/* TL_IMAGE_* */

	/* This protects the list. It is taken after the batch mutex, and before mmap_lock. */
	struct mutex lock;
	struct list_head mappings;	/* may be read under RCU */
	unsigned int nr_mappings;
	bool removed;

	/* This serialises changes to the vacated spans. */
	spinlock_t vacated_lock;

	/* The batch that began in this generation has asked for a survey for this file. */
	const struct tl_file *surveyed_for;
	u64 surveyed_in;

	unsigned long trapped_at;	/* A thread has met a breakpoint in a vacated span. */
	unsigned long not_ours;		/* That one has turned out to be somebody else's. */

	bool debugged;			/* it has no breakpoints for that reason */
	bool stepping_aside;		/* the review in progress has found it so */
	bool announce;			/* the review in progress is to tell its sessions */

	struct kref refs;
	struct hlist_node hash_node;
	struct list_head node;
	struct rcu_head rcu;
};

extern struct list_head tl_images;

/* This needs RCU or the batch mutex. With the mutex, the body may sleep. */
#define tl_for_each_image(image) list_for_each_entry_lockless(image, &tl_images, node)

struct tl_image *tl_image_find(const struct mm_struct *mm);
struct tl_image *tl_image_get(const struct mm_struct *mm);
void tl_image_put(struct tl_image *image);
struct tl_image *tl_image_alloc(struct mm_struct *mm, gfp_t gfp);
void tl_image_add(struct tl_image *image);
void tl_image_remove(struct tl_image *image);
void tl_images_allow(bool allow);

static inline bool tl_mapping_is_vacated(const struct tl_mapping *mapping)
{
	return READ_ONCE(mapping->vacated_start) < READ_ONCE(mapping->vacated_end);
}

#endif /* TRACECTL_MODEL_IMAGE_H */
