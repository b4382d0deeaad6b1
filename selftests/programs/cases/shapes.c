// SPDX-License-Identifier: GPL-2.0-only
/* The ways in which compiled code comes and goes. Each function says what it shows. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../traced.h"

struct pair {
	long count;
	double weight;
};

struct large {
	long words[4];
};

TRACED long plus_one(long n)
{
	return n + 1;
}

/* A jump table without a frame is no tail call: 8 returns. */
TRACED long choose(long which, long n)
{
	switch (which) {
	case 0:
		return n + 3;
	case 1:
		return n * 5;
	case 2:
		return n - 7;
	case 3:
		return n << 4;
	case 4:
		return plus_one(n);
	case 5:
		return n * n;
	case 6:
		abort();
	}
	return -1;
}

/* Its first instruction is the head of a loop: 1 call. */
asm(".pushsection .text\n"
	".type count_down, @function\n"
	"count_down: dec %rdi\n"
	"	jnz count_down\n"
	"	lea 42(%rdi), %rax\n"
	"	ret\n"
	".size count_down, . - count_down\n"
	".popsection");

/* Exits that cannot be followed. */
TRACED long through_pointer(long (*function)(long n), long n)
{
	return function(n);
}

TRACED long through_plt(const char *text)
{
	return atol(text);
}

/* Its ret is also its entry. */
TRACED void nothing(void)
{
}

TRACED double typed(signed char tiny, const char *text, float ratio, struct pair pair,
		    struct large large, unsigned int fourth, long fifth, long sixth, short seventh)
{
	return tiny + *text + ratio + pair.count + pair.weight + large.words[0] + fourth + fifth +
	       sixth + seventh;
}

static long call_count_down(long n)
{
	long result;

	asm volatile("call count_down" : "=a"(result), "+D"(n) : : "cc", "memory");
	return result;
}

int main(void)
{
	static const long cases[] = { 0, 1, 2, 3, 4, 5, 7, 8 };
	char buffer[64];
	long sum = 0;

	for (int i = 0; i < 8; i++)
		sum += choose(cases[i], 10);
	nothing();
	/* These are IFUNCs in libc. */
	memset(buffer, 'x', 33);
	memcpy(buffer + 33, "0123456789abcdefg", 18);
	if (sum != 335 || call_count_down(5) != 42 || through_pointer(plus_one, 1) != 2 ||
	    through_plt("12") != 12 || strlen(buffer) != 50 ||
	    typed(-1, "A", 0.5, (struct pair){ 2, 0.25 }, (struct large){ { 3 } }, 4, 5, 6, -7) != 77.75)
		return 1;
	puts("ok");
}
