// SPDX-License-Identifier: GPL-2.0-only
/*
 * Prints its PID, and then serves lines of "KIND COUNT", each with that many requests. It answers
 * with the number of the last. Everything within request number N calls leaf(N). After each
 * request, and deeper in the stack than that was, it calls leaf(-N) and getpgid(-N).
 */
#include <csetjmp>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

#include "../traced.h"

enum kind { GOOD, BAD, THROW, JUMP, CATCH, WAIT_GOOD, WAIT_BAD, FORK, HUGE_BAD, BESIDE, DEEP };

static const char *const kinds[] = {
	"good", "bad", "throw", "jump", "catch", "wait_good", "wait_bad", "fork", "huge_bad",
	"beside", "deep",
};

static jmp_buf way_out;
static long last;
static pid_t child = -1;

extern "C" TRACED long leaf(long n)
{
	return 3 * n + last;
}

extern "C" TRACED long step(long n, kind how)
{
	long sum = leaf(n) + getpgid(n + 5000000);

	if (how == THROW || how == CATCH)
		throw n;
	if (how == JUMP)
		longjmp(way_out, 1);
	return sum + 1;
}

static TRACED void outside(long n, int depth)
{
	if (depth)
		outside(n, depth - 1);
	else
		getpgid(-n + 0 * leaf(-n));
	asm volatile("");
}

static void wait_for_line(long n)
{
	char line[16];

	printf("%ld\n", n);
	if (read(0, line, sizeof(line)) <= 0)
		exit(0);
}

extern "C" TRACED int request(long n, kind how)
{
	try {
		step(n, how);
	} catch (long) {
		if (how == THROW)
			throw;
	}
	if (how == WAIT_GOOD || how == WAIT_BAD)
		wait_for_line(n);
	if (how == FORK)
		child = fork();
	if (how == BESIDE)
		std::thread(outside, n, 0).join();
	for (long i = 0; how == HUGE_BAD && i < 800000; i++)
		leaf(n);
	leaf(n);
	return how == GOOD || how == WAIT_GOOD ? 0 : -1;
}

/* Of the calls for 6 down to 0, that for 3 fails. */
extern "C" TRACED int descend(long n)
{
	leaf(n);
	if (n)
		descend(n - 1);
	leaf(n);
	return n == 3 ? -1 : 0;
}

static TRACED void serve(kind how)
{
	last++;
	try {
		if (how == DEEP)
			descend(6);
		else if (!setjmp(way_out))
			request(last, how);
	} catch (long) {
	}
	outside(last, 8);
	if (!child)
		_exit(0);
	if (child > 0)
		waitpid(child, NULL, 0);
	child = -1;
}

int main(void)
{
	char line[64], name[16];
	ssize_t size;
	long count;

	setlinebuf(stdout);
	printf("%d\n", getpid());
	while ((size = read(0, line, sizeof(line) - 1)) > 0) {
		unsigned int how = 0;

		line[size] = '\0';
		if (sscanf(line, "%15s %ld", name, &count) != 2)
			return 1;
		while (strcmp(name, kinds[how]))
			if (++how > DEEP)
				return 1;
		while (count--)
			serve((kind)how);
		printf("%ld\n", last);
	}
	return 0;
}
