// SPDX-License-Identifier: GPL-2.0-only
/* The module parameter max_memory_mb, and the count of what is charged against it. */
#include <linux/atomic.h>
#include <linux/mm.h>
#include <linux/moduleparam.h>
#include <linux/sizes.h>

#include "base/quota.h"

static unsigned int max_memory_mb;
module_param(max_memory_mb, uint, 0644);
MODULE_PARM_DESC(max_memory_mb,
		 "Most memory for rings, histograms and threads, in MiB (0: a quarter of RAM)");

static atomic64_t charged;

int tl_quota_charge(u64 bytes)
{
	u64 limit = (u64)READ_ONCE(max_memory_mb) * SZ_1M;

	if (!limit)
		limit = (u64)totalram_pages() * PAGE_SIZE / 4;
	if (atomic64_add_return(bytes, &charged) <= limit)
		return 0;
	tl_quota_uncharge(bytes);
	return -EDQUOT;
}

void tl_quota_uncharge(u64 bytes)
{
	atomic64_sub(bytes, &charged);
}
