/* SPDX-License-Identifier: GPL-2.0-only */
/* The memory that the module maps into a process for its jumps; see region.c. */
#ifndef TRACECTL_HOOKS_JUMP_REGION_H
#define TRACECTL_HOOKS_JUMP_REGION_H

#include "model/space.h"

/* These need the space's lock. Those that can map something run in a task of the space. */
int tl_region_reserve_pad(struct tl_space *space, unsigned long pad);
unsigned long tl_region_alloc_stub(struct tl_space *space, unsigned long text, unsigned long pad,
				   unsigned int size);
void tl_region_free_stub(struct tl_space *space, unsigned long stub, unsigned int size);
unsigned long tl_region_directory(struct tl_space *space, unsigned long near);
int tl_region_write(struct tl_space *space, unsigned long address, const void *from,
		    unsigned int size);
int tl_region_add_buffer(struct tl_space *space, int cpu);

/* This one takes over a reference to a released space, which no CPU can be using. */
void tl_regions_free(struct tl_space *space);

int tl_regions_init(void);
void tl_regions_exit(void);

#endif /* TRACECTL_HOOKS_JUMP_REGION_H */
