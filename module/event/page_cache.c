// SPDX-License-Identifier: GPL-2.0-only
/*
 * Reads what a process would find in a page of a mapped file that it has not touched yet.
 * That is where its constant strings are, after every execve and every fork. The page is
 * not mapped, and is not read from the disk, so the process notices nothing.
 */
#include <linux/mm.h>
#include <linux/pagemap.h>

#include "event/page_cache.h"

static bool is_ordinary_memory(const struct vm_area_struct *vma)
{
	return vma && vma->vm_flags & (VM_READ | VM_WRITE) &&
	       !(vma->vm_flags & (VM_IO | VM_PFNMAP));
}

/*
 * Tells whether a fault would map the page that is in the cache. Once a private mapping has
 * been written to, an absent page may be a copy that is swapped out. A driver's mapping, or one
 * that userfaultfd serves, may have anything.
 */
static bool mirrors_page_cache(const struct vm_area_struct *vma)
{
	return is_ordinary_memory(vma) && vma->vm_file && vma->vm_ops && vma->vm_ops->map_pages &&
	       !vma->anon_vma && !(vma->vm_flags & (VM_UFFD_MISSING | VM_UFFD_MINOR));
}

static bool copy_from_cache(void *to, struct vm_area_struct *vma, unsigned long from, size_t size)
{
	struct address_space *mapping = vma->vm_file->f_mapping;
	loff_t position = ((loff_t)vma->vm_pgoff << PAGE_SHIFT) + (from - vma->vm_start);
	struct folio *folio;
	bool valid;

	/* A large folio can reach beyond the end of the file, where a fault gives SIGBUS. */
	if (round_down(position, PAGE_SIZE) >= i_size_read(mapping->host))
		return false;
	folio = filemap_get_folio(mapping, position >> PAGE_SHIFT);
	if (IS_ERR_OR_NULL(folio))
		return false;
	valid = folio_test_uptodate(folio) &&
		!copy_from_kernel_nofault(to, folio_address(folio) + offset_in_folio(folio, position),
					  size);
	folio_put(folio);
	return valid;
}

/* The bytes must lie within one page. */
bool tl_read_page_cache(void *to, unsigned long from, size_t size)
{
	struct mm_struct *mm = current->mm;
	struct vm_area_struct *vma;
	bool done;

	lockdep_assert_irqs_enabled();
	if (from < PAGE_SIZE || offset_in_page(from) + size > PAGE_SIZE || !mmap_read_trylock(mm))
		return false;
	vma = vma_lookup(mm, from);
	done = mirrors_page_cache(vma) && copy_from_cache(to, vma, from, size);
	mmap_read_unlock(mm);
	return done;
}

/* Tells whether a fault at @address could succeed. In doubt it says yes. */
bool tl_page_may_come(unsigned long address)
{
	struct mm_struct *mm = current->mm;
	bool mapped;

	lockdep_assert_irqs_enabled();
	if (address < PAGE_SIZE || address >= TASK_SIZE_MAX)
		return false;
	if (!mmap_read_trylock(mm))
		return true;
	mapped = is_ordinary_memory(vma_lookup(mm, address));
	mmap_read_unlock(mm);
	return mapped;
}
