/* SPDX-License-Identifier: GPL-2.0-only */
/* The functions of sites.S, which describes each. */
#ifndef SITES_H
#define SITES_H

/* What guarded() puts into the registers that plain() does not use. */
#define CANARY		0x5ca1ab1e

/* The offsets of the members of struct state. */
#define STATE_XMM	0
#define STATE_REGS	256
#define STATE_RED_ZONE	376
#define STATE_FLAGS	504

#ifndef __ASSEMBLER__

#include <dlfcn.h>

#include "../workload.h"

struct state {
	unsigned long xmm[32], regs[15], red_zone[16], flags;
};

extern struct state given, found;

numbered_fn plain, other, tiny, marked, with_endbr, at_page_end, relative, branching;
numbered_fn guarded, into_plain;
extern const char plain_end[], guarded_end[];

void frameless(void);
void around_call(void);
void around_marker(void);
long loop_head(long turns, long sum, long started);

long loads_first(const long *pointer);
long loads_second(const long *pointer);
int divides(int dividend, int divisor);

char *calls_direct(void);
char *calls_indirect(char *(*function)(void));
char *return_address(void);

void on_stack(void (*function)(void), void *top);
long stepped(long n, long tid);

/* Tells whether an address is in the program or a library. A signal handler may ask. */
static inline bool is_loaded(void *address)
{
	struct dl_find_object object;

	return !_dl_find_object(address, &object);
}

#endif
#endif
