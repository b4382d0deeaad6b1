// SPDX-License-Identifier: GPL-2.0-only
/* Getting at the pages of a process; see pages.h. */
#include <linux/hugetlb.h>
#include <linux/magic.h>
#include <linux/pgtable.h>
#include <linux/uaccess.h>

#include "base/compat.h"
#include "base/pages.h"

/*
 * Returns the entry for the 2 MiB around @address, or an empty one. Each entry on the way is read
 * once, and having interrupts off keeps the tables from being freed, as it does for fast GUP.
 */
static pmd_t find_pmd(struct mm_struct *mm, unsigned long address)
{
	pgd_t *pgdp = pgd_offset(mm, address), pgd = READ_ONCE(*pgdp);
	p4d_t *p4dp, p4d;
	pud_t *pudp, pud;

	/* The event path turns interrupts off without telling lockdep. */
	lockdep_assert(irqs_disabled());
	if (!pgd_present(pgd))
		return __pmd(0);
	p4dp = p4d_offset_lockless(pgdp, pgd, address);
	p4d = READ_ONCE(*p4dp);
	if (!p4d_present(p4d))
		return __pmd(0);
	pudp = pud_offset_lockless(p4dp, p4d, address);
	pud = READ_ONCE(*pudp);
	if (!pud_present(pud) || pud_leaf(pud))
		return __pmd(0);
	return READ_ONCE(*pmd_offset_lockless(pudp, pud, address));
}

/*
 * Returns an empty entry unless a page table maps @address. The caller has interrupts off.
 * The page itself is not pinned, so what is read from it may be out of date.
 */
pte_t tl_find_pte(struct mm_struct *mm, unsigned long address)
{
	pmd_t pmd = find_pmd(mm, address);

	if (!pmd_present(pmd) || pmd_leaf(pmd))
		return __pte(0);
	return ptep_get(pte_offset_kernel(&pmd, address));
}

/* Returns the entry that maps @address, that of a huge page too, and the number of its frame. */
static pte_t find_leaf(struct mm_struct *mm, unsigned long address, unsigned long *pfn)
{
	pmd_t pmd = find_pmd(mm, address);
	pte_t pte;

	if (!pmd_present(pmd))
		return __pte(0);
	if (pmd_leaf(pmd)) {
		*pfn = pmd_pfn(pmd) + pte_index(address);
		return __pte(pmd_val(pmd));
	}
	pte = ptep_get(pte_offset_kernel(&pmd, address));
	*pfn = pte_pfn(pte);
	return pte;
}

/* Tells whether a user @address is in a page that is present and executable, in any context. */
bool tl_maps_code(struct mm_struct *mm, unsigned long address)
{
	unsigned long flags, pfn;
	pte_t pte;

	local_irq_save(flags);
	pte = find_leaf(mm, address, &pfn);
	local_irq_restore(flags);
	return pte_present(pte) && pte_exec(pte);
}

/* Reads an aligned word of any process, if its page is present. It calls nothing, and never waits. */
bool tl_peek_word(struct mm_struct *mm, unsigned long address, unsigned long *word)
{
	unsigned long flags, pfn = 0;
	bool done = false;

	if (address >= TASK_SIZE_MAX || !IS_ALIGNED(address, sizeof(*word)))
		return false;

	raw_local_irq_save(flags);
	pagefault_disable();
	if (pte_present(find_leaf(mm, address, &pfn)) && pfn_valid(pfn) &&
	    !PageReserved(pfn_to_page(pfn))) {
		__get_kernel_nofault(word, pfn_to_kaddr(pfn) + offset_in_page(address),
				     unsigned long, failed);
		done = true;
	}
failed:
	pagefault_enable();
	raw_local_irq_restore(flags);
	return done;
}

/*
 * Tells whether @vma is memory that the program may have filled with its code. Any other
 * file is left alone: reading it could mean waiting for the process that serves it.
 */
bool tl_vma_may_be_copy(struct vm_area_struct *vma)
{
	if (vma->vm_flags & (VM_IO | VM_PFNMAP | VM_MIXEDMAP))
		return false;
	return vma_is_anonymous(vma) || is_vm_hugetlb_page(vma) ||
	       (vma->vm_file && file_inode(vma->vm_file)->i_sb->s_magic == TMPFS_MAGIC &&
		!file_inode(vma->vm_file)->i_nlink);
}

static struct page *get_page_at(struct vm_area_struct *vma, unsigned long address,
				unsigned int flags)
{
	struct page *page;
	long got = tl_get_user_page(vma->vm_mm, address, FOLL_FORCE | flags, &page);

	return got == 1 ? page : ERR_PTR(got ?: -EFAULT);
}

/*
 * Returns the page at @address with a reference, or an error. A hole in anonymous memory is
 * an error too, since filling it would keep a huge page from being put there.
 */
struct page *tl_code_page(struct vm_area_struct *vma, unsigned long address)
{
	return get_page_at(vma, address, FOLL_DUMP);
}

/*
 * Does the same for a page that is to be written to, and makes it private first. The kernel
 * refuses that for shared memory, and in some versions for huge pages. Whoever shares such a
 * copy has the same bytes of ours in it, so it is written in place, provided that the process
 * could have written to it.
 */
struct page *tl_writable_code_page(struct vm_area_struct *vma, unsigned long address)
{
	struct page *page = get_page_at(vma, address, FOLL_WRITE);

	if (page != ERR_PTR(-EFAULT) || !(vma->vm_flags & VM_MAYSHARE || is_vm_hugetlb_page(vma)) ||
	    !(vma->vm_flags & VM_MAYWRITE))
		return page;
	page = tl_code_page(vma, address);
	if (IS_ERR(page) || PageAnon(page) || vma->vm_file->f_mode & FMODE_WRITE)
		return page;
	put_page(page);
	return ERR_PTR(-EFAULT);
}
