/* SPDX-License-Identifier: GPL-2.0-only */
/* Getting at the pages of a process, such as those of its code or of a copy of that. */
#ifndef TRACECTL_BASE_PAGES_H
#define TRACECTL_BASE_PAGES_H

#include <linux/mm.h>

bool tl_maps_code(struct mm_struct *mm, unsigned long address);
bool tl_peek_word(struct mm_struct *mm, unsigned long address, unsigned long *word);

/* These need the mmap_lock. */
bool tl_test_page(struct mm_struct *mm, unsigned long address,
		  bool (*test)(struct page *page, const void *data), const void *data);
bool tl_vma_may_be_copy(struct vm_area_struct *vma);
struct page *tl_code_page(struct vm_area_struct *vma, unsigned long address);
struct page *tl_writable_code_page(struct vm_area_struct *vma, unsigned long address);

#endif /* TRACECTL_BASE_PAGES_H */
