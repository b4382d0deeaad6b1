// SPDX-License-Identifier: GPL-2.0-only
/*
 * stacks plain|signal|thread|fork|deep|wait|stay
 *
 * Reaches leaf() through outer() and inner(), without frame pointers, and leaf()
 * calls getpgid(). "wait" prints a line and reads one first, "stay" afterwards.
 */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/sdt.h>
#include <sys/wait.h>
#include <unistd.h>

#include "traced.h"

/* Counting after each call keeps it from becoming a jump. */
static long returns;

static TRACED void leaf(void)
{
	DTRACE_PROBE(stacks, mark);
	getpgid(0);
	returns++;
}

/* Its frame has no fixed size, so the unwinder needs BP restored on the way. */
static TRACED void inner(size_t size)
{
	char *room = __builtin_alloca(size);

	asm volatile("" : : "r"(room) : "memory");
	leaf();
	returns++;
}

static TRACED void outer(void)
{
	inner(100);
	returns++;
}

static TRACED void descend(int depth)
{
	if (depth)
		descend(depth - 1);
	else
		outer();
	returns++;
}

static TRACED void on_signal(int number)
{
	outer();
	returns += number;
}

static TRACED void *in_thread(void *result)
{
	outer();
	return result;
}

static void wait_for_line(void)
{
	puts("ready");
	fflush(stdout);
	getchar();
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "plain";
	pthread_t thread;

	if (!strcmp(mode, "wait"))
		wait_for_line();
	if (!strcmp(mode, "signal")) {
		signal(SIGUSR1, on_signal);
		raise(SIGUSR1);
	} else if (!strcmp(mode, "thread")) {
		pthread_create(&thread, NULL, in_thread, NULL);
		pthread_join(thread, NULL);
	} else if (!strcmp(mode, "deep")) {
		descend(5000);
	} else if (!strcmp(mode, "fork") && fork()) {
		returns = wait(NULL);
	} else {
		outer();
	}
	if (!strcmp(mode, "stay"))
		wait_for_line();
	return !returns;
}
