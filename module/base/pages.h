/* SPDX-License-Identifier: GPL-2.0-only */
/* Getting at the pages that hold a process's code, or a copy that it has made of them. */
#ifndef TRACECTL_BASE_PAGES_H
#define TRACECTL_BASE_PAGES_H

#include <linux/mm.h>

pte_t tl_find_pte(struct mm_struct *mm, unsigned long address);

/* These need the mmap_lock. */
bool tl_vma_may_be_copy(struct vm_area_struct *vma);
struct page *tl_code_page(struct vm_area_struct *vma, unsigned long address);
struct page *tl_writable_code_page(struct vm_area_struct *vma, unsigned long address);

#endif /* TRACECTL_BASE_PAGES_H */
