// SPDX-License-Identifier: GPL-2.0-only
/* Lines, variables and members in C; see saw.h. With an argument it waits for a line of input. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "saw.h"

#define KEEP __attribute__((noinline))
#define BOTH(name, a, b) do { saw(name, a, b); if (a > 1) getppid(); getpid(); } while (0)

enum phase { IDLE, READING = 5, CLOSED = -2 };

struct state {
	char name[8];
	enum phase phase;
	unsigned int flag : 1;
	int level : 5;
	union {
		struct { short x, y; };
		long both;
	};
	int grid[2][3];
	struct state *next;
};

struct pair { int low, high; long wide; };
struct large { long a[4]; };

static long twice = 1000;
__thread int depth = 9;
struct state last = { "last", CLOSED, 1, -7, { { 3, -4 } }, { { 1, 2, 3 }, { 4, 5, 6 } }, NULL };
_Atomic int rounds = 4;

static inline __attribute__((always_inline)) int scale(int value, int by)
{
	saw("inlined", value, by);	/* inlined: line:@(value, by) */
	return value * by + 1;
}

KEEP int handle(struct state *state, int count)
{	/* opening: line:@(count, state->level) */
	int total = 0;

	saw("opening", count, state->level);
	for (int n = 0; n < count; n++) {
		state->phase = n % 2 ? READING : IDLE;
		saw("loop", n, state->phase);	/* loop: line:@(n, state->phase) */
		if (n == 2)
			saw("branch", total, count);	/* branch: line:@(total, count) */
		total += scale(n, count);	/* caller: line:@(n, total) */
		saw("caller", n, total - n * count - 1);
	}
	/* This line has no code. */
	return total + scale(total, 2) + count;
}

KEEP long steps(long n)
{
	long kept = n * 3;

	saw("before", n, kept);
	saw("after", n + 1, kept);
	/* gcc marks a statement that needs no instruction, and an optimizing clang drops it. */
	n += 1;		/* before: line:@(n, kept) */
	n += 10;	/* after: line:@(n, kept) */
	return labs(n * rounds) + kept;
}

KEEP void shadows(int n)
{
	static int calls = 40;
	int other = n * 2;

	{
		int n = other + rounds;

		saw("inner", n, calls);	/* inner: line:@(n, calls) */
		calls += n;
	}
	saw("outer", n, twice);	/* outer: line:@(n, twice) */
	twice += n;
	saw("split",		/* split: line:@(n, other) */
	    abs(n + rounds) - rounds,
	    other);
	BOTH("macro", n, other);	/* macro: line:@(n, other) */
	getpgid(n + other);
}

KEEP void unrolled(int base)
{
#pragma GCC unroll 4
	for (int i = 0; i < rounds + 2; i++)
		saw("unrolled", base, i);	/* unrolled: line:@(base, i) */
}

KEEP void choose(int which, int extra)
{
	switch (which) {
	case 0:
		getpid();
		break;
	case 1:
		saw("case", which, extra);	/* case: line:@(which, extra) */
		break;
	case 2:
		getuid();
		break;
	case 3:
		getgid();
		break;
	case 4:
		getppid();
		break;
	case 5:
		getegid();
	}
	getpgid(which + extra);
}

KEEP void aligned(int size)
{
	_Alignas(64) int block[2] = { size, -size };
	char text[size + 8];

	snprintf(text, sizeof(text), "%p", (void *)block);
	saw("aligned", block[0], block[1]);	/* aligned: line:@(a=block[0], b=block[1]) */
	getpgid(*text);
}

/* members: u:members(a=state->next->y, b=state->next->grid[1][2]) */
/* bits: u:members(a=state->next->flag, b=state->next->level) */
/* pair: u:members(a=pair.high, b=pair.wide) */
/* stack: u:members(a=large.a[3], b=seventh) */
/* hidden: u:members(a=hidden->secret, b=((struct hidden *)arg2)->before) */
/* globals: u:members(a=last.x, b=exported) */
/* thread: u:members(a=depth, b=twice) */
KEEP void members(struct state *state, struct hidden *hidden, struct pair pair, struct large large,
		  int fifth, int sixth, int seventh)
{
	saw("members", state->next->y, state->next->grid[1][2]);
	saw("bits", state->next->flag, state->next->level);
	saw("pair", pair.high, pair.wide);
	saw("stack", large.a[3], seventh);
	saw("hidden", ((long *)hidden)[1], *(long *)hidden);
	saw("globals", last.x, exported);
	saw("thread", depth, twice);
	getpgid(fifth + sixth + pair.low);
}

int main(int argc, char **argv)
{
	struct state state = { .name = "first", .level = -3, .next = &last };

	if (argc > 1) {
		puts(argv[1]);
		fflush(stdout);
		getchar();
	}
	handle(&state, rounds);
	steps(rounds);
	shadows(rounds);
	shadows(rounds + 1);
	unrolled(rounds);
	for (int i = 0; i < 8; i++)
		choose(i % 6, i);
	aligned(rounds);
	members(&state, &the_hidden, (struct pair){ 1, -2, 3 }, (struct large){ { 4, 5, 6, 7 } },
		rounds, rounds, -rounds);
	return 0;
}
