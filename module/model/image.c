// SPDX-License-Identifier: GPL-2.0-only
/* The table of images; see image.h. */
#include <linux/hashtable.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>

#include "base/context.h"
#include "model/image.h"

LIST_HEAD(tl_images);

static DEFINE_HASHTABLE(by_mm, 8);
static DEFINE_SPINLOCK(images_lock);
static bool allowed;

struct tl_image *tl_image_find(const struct mm_struct *mm)
{
	struct tl_image *image;

	tl_assert_rcu();
	hash_for_each_possible_rcu_notrace(by_mm, image, hash_node, (unsigned long)mm) {
		if (image->mm == mm)
			return image;
	}
	return NULL;
}

struct tl_image *tl_image_get(const struct mm_struct *mm)
{
	struct tl_image *image;

	rcu_read_lock();
	image = tl_image_find(mm);
	if (image && !kref_get_unless_zero(&image->refs))
		image = NULL;
	rcu_read_unlock();
	return image;
}

/* The mappings that are left were inherited, and have never had a notifier. */
static void release_image(struct kref *refs)
{
	struct tl_image *image = container_of(refs, struct tl_image, refs);
	struct tl_mapping *mapping, *next;

	list_for_each_entry_safe(mapping, next, &image->mappings, node)
		kfree(mapping);
	mmdrop(image->mm);
	kfree_rcu(image, rcu);
}

void tl_image_put(struct tl_image *image)
{
	kref_put(&image->refs, release_image);
}

struct tl_image *tl_image_alloc(struct mm_struct *mm, gfp_t gfp)
{
	struct tl_image *image = kzalloc(sizeof(*image), gfp);

	if (!image)
		return NULL;
	image->mm = mm;
	mmgrab(mm);
	mutex_init(&image->lock);
	spin_lock_init(&image->vacated_lock);
	INIT_LIST_HEAD(&image->mappings);
	kref_init(&image->refs);
	return image;
}

/* Gives a new image to the table, which frees it if its mm has one or no site is left. */
void tl_image_add(struct tl_image *image)
{
	bool wanted;

	rcu_read_lock();
	spin_lock(&images_lock);
	wanted = allowed && !tl_image_find(image->mm);
	if (wanted) {
		hash_add_rcu(by_mm, &image->hash_node, (unsigned long)image->mm);
		list_add_tail_rcu(&image->node, &tl_images);
	}
	spin_unlock(&images_lock);
	rcu_read_unlock();
	if (!wanted)
		tl_image_put(image);
}

/* The image must have no mappings left, and be marked as removed so that it gets none. */
void tl_image_remove(struct tl_image *image)
{
	tl_assert_batch();
	spin_lock(&images_lock);
	hash_del_rcu(&image->hash_node);
	list_del_rcu(&image->node);
	spin_unlock(&images_lock);
	tl_image_put(image);
}

/* Says whether images may be added from now on. */
void tl_images_allow(bool allow)
{
	tl_assert_batch();
	spin_lock(&images_lock);
	allowed = allow;
	spin_unlock(&images_lock);
}
