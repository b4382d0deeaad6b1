// SPDX-License-Identifier: GPL-2.0-only
/*
 * musl's own functions have neither unwind tables nor frame pointers.
 *
 * Build: musl-gcc -O2 -static musl_stack.c -o musl_stack
 * Run:   tracectl trace --stack --entry-only k:do_nanosleep u:in_handler -- ./musl_stack
 * Right: both stacks reach main, as with glibc, or say that they were cut short.
 */
#include <signal.h>
#include <unistd.h>

long sink;

__attribute__((noipa)) void in_handler(void) { sink++; }
__attribute__((noipa)) void handler(int number) { in_handler(); sink++; }
__attribute__((noipa)) void sleeper(void) { usleep(10); sink++; }

int main(void)
{
	signal(SIGUSR1, handler);
	sleeper();
	raise(SIGUSR1);
	return 0;
}
