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

	lockdep_assert_irqs_disabled();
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
 * Returns what @test says of the small page at @address, true if that is swapped out or being
 * moved, and false if there is none. The caller has the mmap_lock, and interrupts on.
 *
 * The kernel empties an entry for a moment whenever it changes one, so the entry is read under
 * its table's lock, which also keeps the page in place for @test. The mmap_lock keeps the
 * table, except from those who free an empty one through RCU.
 */
bool tl_test_page(struct mm_struct *mm, unsigned long address,
		  bool (*test)(struct page *page, const void *data), const void *data)
{
	bool result = false;
	spinlock_t *lock;
	pmd_t pmd;
	pte_t pte;

	mmap_assert_locked(mm);
	rcu_read_lock();
	local_irq_disable();
	pmd = find_pmd(mm, address);
	local_irq_enable();
	if (!pmd_present(pmd) || pmd_leaf(pmd))
		goto out;

	lock = pte_lockptr(mm, &pmd);
	spin_lock(lock);
	pte = ptep_get(pte_offset_kernel(&pmd, address));
	if (pte_present(pte))
		result = pfn_valid(pte_pfn(pte)) && test(pte_page(pte), data);
	else
		result = !pte_none(pte);
	spin_unlock(lock);
out:
	rcu_read_unlock();
	return result;
}

/* Tells whether a user @address is in a page that is present and executable, in any context. */
bool tl_maps_code(struct mm_struct *mm, unsigned long address)
{
	unsigned long flags;
	pte_t pte = __pte(0);
	pmd_t pmd;

	local_irq_save(flags);
	pmd = find_pmd(mm, address);
	if (pmd_present(pmd))
		pte = pmd_leaf(pmd) ? __pte(pmd_val(pmd)) : ptep_get(pte_offset_kernel(&pmd, address));
	local_irq_restore(flags);
	return pte_present(pte) && pte_exec(pte);
}

/* Reads a word of the frame @pfn, which may be any number at all. Page faults are disabled. */
static bool peek_frame(unsigned long pfn, unsigned long index, void *word)
{
	if (!pfn_valid(pfn) || PageReserved(pfn_to_page(pfn)))
		return false;
	__get_kernel_nofault(word, (unsigned long *)pfn_to_kaddr(pfn) + index, unsigned long, failed);
	return true;
failed:
	return false;
}

/*
 * Finds the frame at @address in an address space that need not be loaded. Some kernels free a
 * page table as soon as the CPUs that have it loaded have answered an IPI. So nothing keeps
 * these tables, and an entry that is read from one may be garbage.
 */
static bool peek_tables(struct mm_struct *mm, unsigned long address, unsigned long *pfn)
{
	pgd_t pgd = READ_ONCE(*pgd_offset(mm, address));
	p4d_t p4d = __p4d(pgd_val(pgd));
	pud_t pud;
	pmd_t pmd;
	pte_t pte;

	if (!pgd_present(pgd) ||
	    (!mm_p4d_folded(mm) && !peek_frame(pgd_pfn(pgd), p4d_index(address), &p4d)))
		return false;
	if (!p4d_present(p4d) || !peek_frame(p4d_pfn(p4d), pud_index(address), &pud))
		return false;
	if (!pud_present(pud) || pud_leaf(pud) || !peek_frame(pud_pfn(pud), pmd_index(address), &pmd))
		return false;
	if (!pmd_present(pmd))
		return false;
	if (pmd_leaf(pmd)) {
		*pfn = pmd_pfn(pmd) + pte_index(address);
		return true;
	}
	if (!peek_frame(pmd_pfn(pmd), pte_index(address), &pte) || !pte_present(pte))
		return false;
	*pfn = pte_pfn(pte);
	return true;
}

/*
 * Reads an aligned word of any process, if its page is present, and never waits. While the
 * process is unmapping @address, the word may be another's, so it is only to be compared.
 */
bool tl_peek_word(struct mm_struct *mm, unsigned long address, unsigned long *word)
{
	unsigned long pfn;
	bool done;

	if (address >= TASK_SIZE_MAX || !IS_ALIGNED(address, sizeof(*word)))
		return false;

	pagefault_disable();
	done = peek_tables(mm, address, &pfn) &&
	       peek_frame(pfn, offset_in_page(address) / sizeof(*word), word);
	pagefault_enable();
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
