// SPDX-License-Identifier: GPL-2.0-only
/* The memory for the trees of threads, which exists only while some rule is a root. */
#include "base/context.h"
#include "model/tree.h"

struct tl_thread_part tl_tree_part __read_mostly = TL_THREAD_PART(struct tl_trees);
DEFINE_PER_CPU(struct tl_trees [3], tl_interrupt_trees);
unsigned int tl_nr_roots;

int tl_trees_open(void)
{
	return tl_thread_part_open(&tl_tree_part);
}

void tl_trees_close_if_unwanted(void)
{
	tl_assert_batch();
	if (!tl_nr_roots)
		tl_thread_part_close(&tl_tree_part);
}
