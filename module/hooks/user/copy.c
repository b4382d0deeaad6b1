// SPDX-License-Identifier: GPL-2.0-only
/*
 * Taking the breakpoints out of a copy that a program has put in place of its code.
 *
 * Servers do that to get huge pages. The copy has the breakpoints of the original, but
 * uprobes knows a breakpoint only by its file, and would kill the process with SIGTRAP.
 * So each page of a vacated span is compared with the file. If it is a copy, then the
 * breakpoints at the module's sites get their bytes back. Calls there are no longer seen,
 * and the sessions are told so.
 *
 * A jump in the copy is demoted, which leaves no breakpoint there. If its window has
 * been demoted already, while the copy was elsewhere, its bytes are restored here.
 */
#include <linux/file.h>
#include <linux/oom.h>
#include <linux/slab.h>

#include "base/deferred.h"
#include "base/pages.h"
#include "event/notice.h"
#include "hooks/user/copy.h"
#include "model/file.h"
#include "model/site.h"
#include "model/space.h"

/* So many bytes of a copy may differ: the jumps, and what the program has patched itself. */
#define MAX_DIFFERENCES	(PAGE_SIZE / 4)

struct repair {
	struct tl_mapping *mapping;
	struct mm_struct *mm;
	unsigned long address;		/* of the page */
	u8 *original;			/* that page of the file */
	bool found;			/* a copy has had a breakpoint or a jump */
	bool starved;			/* a page could not be mended for want of memory */
};

static bool has_failed(struct repair *repair, long err)
{
	repair->starved |= err == -ENOMEM;
	return err;
}

/* A copy may end within a page, or be half made, so zeroes are no difference. */
static bool is_copy(const u8 *code, const u8 *original)
{
	unsigned int i, same = 0, different = 0;

	for (i = 0; i < PAGE_SIZE; i++) {
		if (!code[i] || code[i] == TL_ARCH_BREAKPOINT)
			continue;
		same += code[i] == original[i];
		different += code[i] != original[i];
	}
	return different <= MAX_DIFFERENCES && same > 3 * different;
}

/* Has the window of the jump at @address demoted, and tells whether there is one. */
static bool doom_window_at(struct mm_struct *mm, unsigned long address)
{
	struct tl_space *space = tl_space_find(mm);
	struct tl_range *range = space ? tl_range_find(space, address, 1) : NULL;

	if (!range || range->kind != TL_RANGE_TEXT || range->start != address)
		return false;
	tl_window_doom(tl_range_window(range));
	tl_defer(TL_DEFER_REVIEW_JUMPS);
	return true;
}

/* Tells whether the page has bytes that must be restored, and with @restore does that. */
static bool visit_patches(struct repair *repair, u8 *code, bool restore)
{
	const struct tl_mapping *mapping = repair->mapping;
	unsigned int at, size;
	bool any = false;

	rcu_read_lock();
	for (at = 0; at < PAGE_SIZE; at += size) {
		unsigned long address = repair->address + at;

		size = 1;
		if (at + TRACECTL_JUMP_SIZE <= PAGE_SIZE && tl_arch_is_jump(code + at) &&
		    memcmp(code + at, repair->original + at, TRACECTL_JUMP_SIZE))
			size = TRACECTL_JUMP_SIZE;
		else if (code[at] != TL_ARCH_BREAKPOINT || code[at] == repair->original[at] ||
			 !tl_site_exists(mapping->inode, address - mapping->bias))
			continue;

		repair->found = true;
		if (size > 1 && doom_window_at(repair->mm, address))
			continue;
		any = true;
		if (restore)
			memcpy(code + at, repair->original + at, size);
	}
	rcu_read_unlock();
	return any;
}

static void repair_page(struct repair *repair)
{
	struct vm_area_struct *vma = vma_lookup(repair->mm, repair->address);
	struct page *page;
	bool patched;

	if (!vma || !tl_vma_may_be_copy(vma) || check_stable_address_space(repair->mm))
		return;
	page = tl_code_page(vma, repair->address);
	if (has_failed(repair, PTR_ERR_OR_ZERO(page)))
		return;
	patched = is_copy(page_address(page), repair->original) &&
		  visit_patches(repair, page_address(page), false);
	put_page(page);

	page = patched ? tl_writable_code_page(vma, repair->address) : NULL;
	if (!page || has_failed(repair, PTR_ERR_OR_ZERO(page)))
		return;
	visit_patches(repair, page_address(page), true);
	set_page_dirty_lock(page);
	put_page(page);
}

/* Tells whether anything that could be a copy is mapped at the page. */
static bool is_worth_reading(const struct repair *repair)
{
	struct vm_area_struct *vma;
	bool worth;

	if (mmap_read_lock_killable(repair->mm))
		return false;
	vma = vma_lookup(repair->mm, repair->address);
	worth = vma && tl_vma_may_be_copy(vma);
	mmap_read_unlock(repair->mm);
	return worth;
}

/* Only the pages that have had sites are looked at. The file is not read under mmap_lock. */
static void repair_vacated_span(struct repair *repair, struct tl_file *file)
{
	const struct tl_mapping *mapping = repair->mapping;
	unsigned long first = (READ_ONCE(mapping->vacated_start) - mapping->bias) >> PAGE_SHIFT;
	unsigned long last = (READ_ONCE(mapping->vacated_end) - 1 - mapping->bias) >> PAGE_SHIFT;
	struct file *reader = tl_file_open(file);
	unsigned long index;
	void *hash;

	if (has_failed(repair, PTR_ERR_OR_ZERO(reader)))
		return;
	xa_for_each_range(&file->pages, index, hash, first, last) {
		repair->address = (index << PAGE_SHIFT) + mapping->bias;
		if (!is_worth_reading(repair) ||
		    has_failed(repair, tl_file_read_page(reader, index, repair->original)) ||
		    mmap_read_lock_killable(repair->mm))
			continue;
		repair_page(repair);
		mmap_read_unlock(repair->mm);
		cond_resched();
	}
	fput(reader);
}

/*
 * Mends whatever copies the vacated spans of @image hold by now, and tells whether there
 * was one. If memory is short, it leaves TL_IMAGE_REPAIR set for another try.
 * The caller has the image's lock, and a user's reference to the mm.
 */
bool tl_copies_repair(struct tl_image *image)
{
	struct tl_mapping *mapping;
	bool any = false;

	lockdep_assert_held(&image->lock);
	list_for_each_entry(mapping, &image->mappings, node) {
		struct repair repair = { .mapping = mapping, .mm = image->mm };
		struct tl_file *file;

		file = tl_mapping_is_vacated(mapping) ? tl_file_get(mapping->inode) : NULL;
		if (!file)
			continue;
		repair.original = kmalloc(PAGE_SIZE, GFP_KERNEL | __GFP_NOFAIL);
		repair_vacated_span(&repair, file);
		kfree(repair.original);
		tl_file_put(file);

		if (repair.found && !mapping->reported)
			tl_notice_process_gap(image->mm, TRACECTL_GAP_CODE_COPIED, true);
		mapping->reported |= repair.found;
		any |= repair.found;
		if (repair.starved)
			atomic_or(TL_IMAGE_REPAIR, &image->todo);
	}
	return any;
}
