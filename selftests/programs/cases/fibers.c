// SPDX-License-Identifier: GPL-2.0-only
/* Two fibers on one thread yield inside target, so returns do not nest: 10 calls, 10 returns. */
#include <stdio.h>
#include <ucontext.h>

#include "../traced.h"

static ucontext_t scheduler, fiber[2];
static char stack[2][65536];
static long sum[2];

TRACED long target(long id)
{
	swapcontext(&fiber[id], &scheduler);
	return id + 100;
}

/* Distinct call sites, so that a return delivered to the wrong fiber changes the sums. */
static void first(void)
{
	for (int i = 0; i < 5; i++)
		sum[0] += target(0);
}

static void second(void)
{
	for (int i = 0; i < 5; i++)
		sum[1] += target(1);
}

TRACED static void create(int id, void (*function)(void))
{
	getcontext(&fiber[id]);
	fiber[id].uc_stack = (stack_t){ .ss_sp = stack[id], .ss_size = sizeof(stack[id]) };
	fiber[id].uc_link = &scheduler;
	makecontext(&fiber[id], function, 0);
}

int main(void)
{
	create(0, first);
	create(1, second);
	for (int turn = 0; turn < 12; turn++)
		swapcontext(&scheduler, &fiber[turn & 1]);
	if (sum[0] != 500 || sum[1] != 505)
		return 1;
	puts("ok");
}
