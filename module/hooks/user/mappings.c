// SPDX-License-Identifier: GPL-2.0-only
/*
 * Finding where a process has mapped the files that have sites.
 *
 * Each such mapping gets an MMU interval notifier, by which the kernel tells of anything
 * that happens to those addresses, at no cost to other processes. A mapping is remembered
 * after it has been unmapped, because a program that moves its code to huge pages puts
 * the copy there only afterwards. It is forgotten when another file's code takes the place.
 */
#include <linux/mm.h>
#include <linux/slab.h>

#include "base/pages.h"
#include "hooks/user/mappings.h"
#include "model/file.h"

/* A process that has more loses the oldest that is vacated, or else gets no more. */
#define MAX_MAPPINGS	1024

void tl_mapping_vacate(struct tl_mapping *mapping, unsigned long start, unsigned long end)
{
	spin_lock(&mapping->image->vacated_lock);
	if (tl_mapping_is_vacated(mapping)) {
		start = min(start, mapping->vacated_start);
		end = max(end, mapping->vacated_end);
	}
	WRITE_ONCE(mapping->vacated_start, start);
	WRITE_ONCE(mapping->vacated_end, end);
	spin_unlock(&mapping->image->vacated_lock);
}

static void reoccupy(struct tl_mapping *mapping)
{
	spin_lock(&mapping->image->vacated_lock);
	WRITE_ONCE(mapping->vacated_end, 0);
	spin_unlock(&mapping->image->vacated_lock);
}

static void drop_mapping(struct tl_mapping *mapping)
{
	if (mapping->notifier.mm)
		mmu_interval_notifier_remove(&mapping->notifier);
	list_del_rcu(&mapping->node);
	mapping->image->nr_mappings--;
	kfree_rcu(mapping, rcu);
}

void tl_mappings_drop(struct tl_image *image)
{
	struct tl_mapping *mapping, *next;

	lockdep_assert_held(&image->lock);
	list_for_each_entry_safe(mapping, next, &image->mappings, node)
		drop_mapping(mapping);
}

static void link_mapping(struct tl_image *image, struct tl_mapping *mapping)
{
	mapping->image = image;
	list_add_tail_rcu(&mapping->node, &image->mappings);
	image->nr_mappings++;
}

/*
 * Gives the image of a forked child, which is not in the table yet, the mappings that its
 * own survey could not find. The caller holds RCU.
 */
void tl_mappings_inherit(struct tl_image *child, struct tl_image *parent)
{
	struct tl_mapping *mapping, *copy;

	list_for_each_entry_lockless(mapping, &parent->mappings, node) {
		if (!tl_mapping_is_vacated(mapping))
			continue;
		copy = kmemdup(mapping, sizeof(*mapping), GFP_ATOMIC | __GFP_ACCOUNT);
		if (!copy)
			return;
		memset(&copy->notifier, 0, sizeof(copy->notifier));
		link_mapping(child, copy);
	}
}

static bool make_room(struct tl_image *image)
{
	struct tl_mapping *mapping;

	if (image->nr_mappings < MAX_MAPPINGS)
		return true;
	list_for_each_entry(mapping, &image->mappings, node) {
		if (tl_mapping_is_vacated(mapping)) {
			drop_mapping(mapping);
			return true;
		}
	}
	return false;
}

static bool has_sites(const struct inode *inode)
{
	bool found;

	rcu_read_lock();
	found = tl_file_find(inode);
	rcu_read_unlock();
	return found;
}

static bool meets_vacated_span(const struct vm_area_struct *vma, const struct tl_mapping *mapping)
{
	return vma->vm_start < mapping->vacated_end && vma->vm_end > mapping->vacated_start;
}

static bool covers_vacated_span(const struct vm_area_struct *vma, const struct tl_mapping *mapping)
{
	return vma->vm_start <= mapping->vacated_start && vma->vm_end >= mapping->vacated_end;
}

/* Takes note of a mapping of a file's code. A piece of the original may lie between two copies. */
static int survey_vma(struct tl_image *image, struct vm_area_struct *vma)
{
	unsigned long bias = vma->vm_start - (vma->vm_pgoff << PAGE_SHIFT);
	const struct inode *inode = file_inode(vma->vm_file);
	bool traced = has_sites(inode), known = false;
	struct tl_mapping *mapping;

	list_for_each_entry(mapping, &image->mappings, node) {
		bool same = mapping->inode == inode && mapping->bias == bias;

		if (same ? covers_vacated_span(vma, mapping) :
			   meets_vacated_span(vma, mapping) && (traced || !tl_vma_may_be_copy(vma)))
			reoccupy(mapping);
		if (traced && same && mapping->start <= vma->vm_start && vma->vm_end <= mapping->end) {
			mapping->mapped = true;
			known = true;
		}
	}
	if (!traced || known || !make_room(image))
		return 0;

	mapping = kzalloc(sizeof(*mapping), GFP_KERNEL_ACCOUNT);
	if (!mapping)
		return -ENOMEM;
	mapping->inode = inode;
	mapping->start = vma->vm_start;
	mapping->end = vma->vm_end;
	mapping->bias = bias;
	mapping->mapped = true;
	link_mapping(image, mapping);
	return 0;
}

static int watch_mapping(struct tl_mapping *mapping, const struct mmu_interval_notifier_ops *ops)
{
	int err = mmu_interval_notifier_insert_locked(&mapping->notifier, mapping->image->mm,
						      mapping->start,
						      mapping->end - mapping->start, ops);

	if (err)
		mapping->notifier.mm = NULL;
	return err;
}

static int survey(struct tl_image *image, const struct mmu_interval_notifier_ops *ops)
{
	VMA_ITERATOR(iterator, image->mm, 0);
	struct tl_mapping *mapping, *next;
	struct vm_area_struct *vma;
	int err = 0;

	list_for_each_entry(mapping, &image->mappings, node)
		mapping->mapped = false;
	for_each_vma(iterator, vma) {
		if (!vma->vm_file || (vma->vm_flags & (VM_EXEC | VM_MAYSHARE)) != VM_EXEC)
			continue;
		err = survey_vma(image, vma);
		if (err)
			return err;
		cond_resched();
	}
	list_for_each_entry_safe(mapping, next, &image->mappings, node) {
		if (!mapping->mapped && !(tl_mapping_is_vacated(mapping) && has_sites(mapping->inode)))
			drop_mapping(mapping);
		else if (!mapping->notifier.mm && !err)
			err = watch_mapping(mapping, ops);
	}
	return err;
}

/*
 * Brings the list up to date, and gives new mappings a notifier with @ops. The caller has
 * a user's reference to the mm. The first notifier cannot be inserted while the caller has
 * a signal pending, and that gives -EINTR.
 */
int tl_mappings_survey(struct tl_image *image, const struct mmu_interval_notifier_ops *ops)
{
	int err;

	lockdep_assert_held(&image->lock);
	if (mmap_write_lock_killable(image->mm))
		return -EINTR;
	err = survey(image, ops);
	mmap_write_unlock(image->mm);
	return err;
}
