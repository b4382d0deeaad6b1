// SPDX-License-Identifier: GPL-2.0-only
/*
 * Indirect jumps that are easily taken for what they are not. threaded returns 6, rare_case
 * returns 77, and dispatch leaves by a tail call.
 */
#define APART __attribute__((noinline))

long sink;

/* A direct-threaded interpreter: its program is made of the addresses of its labels. */
APART long threaded(void **program)
{
	static void *labels[] = { &&add, &&multiply, &&end };
	long value = 0;

	if (!program)
		return (long)labels;
	goto **program++;
add:
	value += 1;
	goto **program++;
multiply:
	value *= 5;
	goto **program++;
end:
	return value;
}

APART __attribute__((cold)) void complain(void)
{
	sink++;
}

/* Only the table leads to the last case, which gcc moves to a cold part. */
APART long rare_case(unsigned int k, long x)
{
	switch (k) {
	case 0:
		return x + sink;
	case 1:
		return x * sink;
	case 2:
		return x - sink;
	case 3:
		return x ^ sink;
	case 4:
		return x | sink;
	case 5:
		complain();
		return 77;
	}
	return 0;
}

static long twice(long x)
{
	return 2 * x;
}

static long negate(long x)
{
	return -x;
}

long (*handlers[])(long) = { twice, negate };

APART long dispatch(long k, long x)
{
	return handlers[k](x);
}

int main(int argc, char **argv)
{
	void **labels = (void **)threaded(argc > 5 ? (void **)argv : 0);
	void *program[] = { labels[0], labels[1], labels[0], labels[2] };

	return threaded(program) != 6 || rare_case(argc + 4, argc) != 77 ||
	       dispatch(argc - 1, argc + 3) != 8;
}
