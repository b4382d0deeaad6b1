/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Pages of the current process that are not in its page tables. These functions do not
 * sleep, but they try to take mmap_lock, so the task must hold none of the kernel's locks.
 */
#ifndef TRACECTL_EVENT_PAGE_CACHE_H
#define TRACECTL_EVENT_PAGE_CACHE_H

#include <linux/types.h>

bool tl_read_page_cache(void *to, unsigned long from, size_t size);
bool tl_page_may_come(unsigned long address);

#endif /* TRACECTL_EVENT_PAGE_CACHE_H */
