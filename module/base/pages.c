// SPDX-License-Identifier: GPL-2.0-only
/* Getting at the pages of a process's code; see pages.h. */
#include <linux/hugetlb.h>
#include <linux/magic.h>
#include <linux/pgtable.h>

#include "base/compat.h"
#include "base/pages.h"

/*
 * Returns an empty entry unless a page table maps @address. The caller's mmap_lock keeps the
 * page tables from being freed, and it has interrupts off against a collapse into a huge page.
 * The page itself is not pinned, so what is read from it may be out of date.
 */
pte_t tl_find_pte(struct mm_struct *mm, unsigned long address)
{
	pgd_t *pgd = pgd_offset(mm, address);
	p4d_t *p4d;
	pud_t *pud;
	pmd_t pmd;

	lockdep_assert_irqs_disabled();
	if (!pgd_present(*pgd))
		return __pte(0);
	p4d = p4d_offset(pgd, address);
	if (!p4d_present(*p4d))
		return __pte(0);
	pud = pud_offset(p4d, address);
	if (!pud_present(*pud) || pud_leaf(*pud))
		return __pte(0);
	pmd = READ_ONCE(*pmd_offset(pud, address));
	if (!pmd_present(pmd) || pmd_leaf(pmd))
		return __pte(0);
	return ptep_get(pte_offset_kernel(&pmd, address));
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
