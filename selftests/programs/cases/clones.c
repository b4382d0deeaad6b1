// SPDX-License-Identifier: GPL-2.0-only
/*
 * gcc splits and partly inlines target: 4 calls and 4 returns reach its symbol,
 * and 8 inlined ones cannot be seen. scaled exists only as a clone, which has 4
 * calls, and vanished only inlined.
 */
#include <stdio.h>

#include "../traced.h"

#define noinline	__attribute__((__noinline__))
#define RARE		__attribute__((noipa, __cold__))

struct box {
	long unused, value;
};

long sink, rare_calls, four = 4;

TRACED static void work(long n)
{
	sink += n;
}

RARE static void rare(void)
{
	rare_calls++;
}

long target(const struct box *box, long n, long scale)
{
	long value;

	if (n == 0)
		return 0;
	value = box->value;
	if (n == 3) {
		rare();
		work(0);
	}
	work(value), work(n), work(scale), work(value * n), work(n * scale), work(value * scale);
	work(value), work(n), work(scale), work(value * n), work(n * scale), work(value * scale);
	return value + n * scale;
}

long (*indirect)(const struct box *box, long n, long scale) = target;

static noinline long scaled(long factor, long n)
{
	work(n);
	return factor * n;
}

static void vanished(long n)
{
	work(n + 1);
}

int main(void)
{
	struct box box = { 0, four * 25 };
	long sum = 0, i;

	for (i = 0; i < four; i++)
		sum += target(&box, i, 7);
	for (i = 0; i < four; i++)
		sum += target(&box, i, 7);
	for (i = 0; i < four; i++)
		sum += indirect(&box, i, 7);
	for (i = 0; i < four; i++)
		sum += scaled(10, i);
	vanished(sum);
	if (sum != 1086 || rare_calls != 3)
		return 1;
	puts("ok");
}
