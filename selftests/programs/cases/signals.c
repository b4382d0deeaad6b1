// SPDX-License-Identifier: GPL-2.0-only
/*
 * Each call of target(n), for n below 10, takes a signal whose handler calls
 * target(n + 10) on another stack. For odd n the handler leaves both by
 * siglongjmp: 20 calls, 15 returns of n + 100.
 */
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>

#include "../traced.h"

static char other_stack[65536];
static sigjmp_buf env;
static long i, sum;

TRACED long target(long n)
{
	if (n < 10)
		raise(SIGUSR1);
	return n + 100;
}

static void handle(int number)
{
	sum += target(i + 10);
	if (i & 1)
		siglongjmp(env, number);
}

int main(void)
{
	struct sigaction action = { .sa_handler = handle, .sa_flags = SA_ONSTACK };
	stack_t stack = { .ss_sp = other_stack, .ss_size = sizeof(other_stack) };
	sigset_t trap;

	/* A breakpoint must not depend on SIGTRAP. */
	sigemptyset(&trap);
	sigaddset(&trap, SIGTRAP);
	if (sigprocmask(SIG_BLOCK, &trap, NULL) || sigaltstack(&stack, NULL) ||
	    sigaction(SIGUSR1, &action, NULL))
		return 1;
	for (i = 0; i < 10; i++) {
		if (!sigsetjmp(env, 1)) {
			long result = target(i);

			sum += result;
		}
	}
	if (sum != 1665)
		return 1;
	puts("ok");
}
