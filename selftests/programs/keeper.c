// SPDX-License-Identifier: GPL-2.0-only
/*
 * Calls functions whose arguments change while they run. It prints its PID, and then answers
 * each line of its input with one number; see obey().
 */
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "traced.h"

#define PAGE	4096
#define NAP_US	2000

enum how { AT_ONCE, FAIL, FORK, WAIT };

static char buffer[2048];
static pid_t child = -1;

/* Writes to @to and *@status, and returns the length. A NUL is part of what it writes. */
TRACED static long fill(char *to, int *status, enum how how)
{
	char line[16];

	if (how == FAIL)
		return -1;
	if (how == FORK)
		child = fork();
	if (how == WAIT && (puts("0") < 0 || !fgets(line, sizeof(line), stdin)))
		exit(1);
	memcpy(to, child ? "new\0text and more" : "kid\0text and more", 18);
	*status = 2;
	return 8;
}

static long call_fill(enum how how)
{
	int status = 1;
	long length;

	memcpy(buffer, "old", 4);
	length = fill(buffer, &status, how);
	if (!child)
		_exit(0);
	if (how == FORK)
		waitpid(child, NULL, 0);
	return length;
}

/* Reads from a FIFO into a buffer that holds @size letters o. */
static long read_fifo(long size)
{
	int fd = open("fifo", O_RDWR);
	long length;

	memset(buffer, 'o', size);
	buffer[size] = '\0';
	if (fd < 0 || dup2(fd, 77) < 0 || puts("0") < 0)
		err(1, "fifo");
	length = read(77, buffer, 1234);
	close(fd);
	return length;
}

TRACED static long look(const char *text)
{
	return !text;
}

/* Passes strings that end ever nearer to a hole, one that runs into it, and NULL. */
static long look_at_edges(void)
{
	char *pages = mmap(NULL, 3 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char *end = pages + 2 * PAGE;

	memset(pages, 'x', 2 * PAGE - 1);
	munmap(end, PAGE);
	for (int length = 0; length < 20; length++)
		look(end - 1 - length);
	pages[PAGE + 5] = '\0';
	look(pages + PAGE - 5);
	end[-1] = 'x';
	look(end - 3);
	look(end);
	return look(NULL);
}

/* Its second line is within the bytes that a jump at its entry displaces. */
TRACED static long step(long n)
{
	asm volatile("mov %0, %0" : "+D" (n));
	asm volatile("add $1, %0; .skip 16, 0x90" : "+D" (n));	/* SECOND LINE */
	return n;
}

TRACED static long nap(long microseconds)
{
	if (microseconds)
		usleep(microseconds);
	asm volatile(".skip 16, 0x90");
	return microseconds;
}

/* Sleeps within a call, and then between two calls that do not sleep. */
static long naps(long rounds)
{
	for (long i = 0; i < rounds; i++) {
		nap(NAP_US);
		nap(0);
		usleep(NAP_US);
		nap(0);
	}
	return rounds;
}

static ucontext_t fiber, home;

TRACED static long yield(long n)
{
	swapcontext(&fiber, &home);
	return n + 1;
}

static void run_fiber(void)
{
	yield(0);
}

static void *resume_fiber(void *unused)
{
	swapcontext(&home, &fiber);
	return unused;
}

/* Begins a call of yield() in this thread, and ends it in another. */
static long move_fiber(void)
{
	static char stack[65536];
	pthread_t thread;

	getcontext(&fiber);
	fiber.uc_stack = (stack_t) { .ss_sp = stack, .ss_size = sizeof(stack) };
	fiber.uc_link = &home;
	makecontext(&fiber, run_fiber, 0);
	resume_fiber(NULL);
	return pthread_create(&thread, NULL, resume_fiber, NULL) ?: pthread_join(thread, NULL);
}

static long obey(const char *command, long n)
{
	long sum = 0;

	if (!strcmp(command, "fill"))
		return call_fill(n);
	if (!strcmp(command, "read"))
		return read_fifo(n);
	if (!strcmp(command, "edges"))
		return look_at_edges();
	if (!strcmp(command, "naps"))
		return naps(n);
	if (!strcmp(command, "fiber"))
		return move_fiber();
	if (!strcmp(command, "pass"))
		return !step(n);
	if (strcmp(command, "steps"))
		errx(2, "no such command: %s", command);
	for (long i = 0; i < n; i++)
		sum += step(i);
	return sum;
}

int main(void)
{
	char line[64], command[16];
	long n;

	setlinebuf(stdout);
	printf("%d\n", getpid());
	while (fgets(line, sizeof(line), stdin) && sscanf(line, "%15s %ld", command, &n) == 2)
		printf("%ld\n", obey(command, n));
	return 0;
}
