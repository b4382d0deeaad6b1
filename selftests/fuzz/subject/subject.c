// SPDX-License-Identifier: GPL-2.0-only
/* A small library with some of everything that is read from a file. The fuzzers start from it. */
#include <sys/sdt.h>

enum colour { RED, GREEN = -2 };

struct item {
	struct item *next;
	union {
		long count;
		double weight;
	};
	enum colour colour;
	unsigned int flags : 3;
	char name[6];
};

struct pair {
	int low;
	float high;
};

struct item global;
__thread int per_thread;
int (*elsewhere)(int n);

static inline int twice(int n)
{
	int local = elsewhere(n);

	return local + elsewhere(local);
}

int work(struct item *item, struct pair pair, int n)
{
	STAP_PROBE3(subject, marker, item->count, n, per_thread);
	switch (n) {
	case 0:
		return twice(pair.low);
	case 1:
		return elsewhere(item->flags);
	case 2:
		return global.colour;
	case 3:
		return pair.high;
	case 4:
		return item->name[pair.low];
	}
	return 0;
}

static void *choose(void)
{
	return work;
}

int chosen(struct item *item, struct pair pair, int n) __attribute__((ifunc("choose")));
