// SPDX-License-Identifier: GPL-2.0-only
/*
 * Two leaf functions that jump within themselves through a table. However they are built,
 * pick returns 102 and interpret returns 6. The calls are repeated so that they get hot.
 */
long sink;

__attribute__((noinline)) long pick(int k, long x)
{
	switch (k) {
	case 0:
		return x + 100;
	case 1:
		sink = 1;
		return x * 3;
	case 2:
		return x + sink;
	case 3:
		sink = x;
		return -x;
	case 4:
		return x << 4;
	case 5:
		return x ^ 77;
	}
	return 0;
}

__attribute__((noinline)) long interpret(const char *code)
{
	static void *ops[] = { &&add, &&multiply, &&end };
	long value = 0;

	goto *ops[(int)*code++];
add:
	value += 1;
	goto *ops[(int)*code++];
multiply:
	value *= 5;
	goto *ops[(int)*code++];
end:
	return value;
}

int main(int argc, char **argv)
{
	int wrong = !argv[0];

	for (int i = 0; i < 3; i++) {
		asm("" ::: "memory");
		sink = pick(argc - 1, argc + 1);
		wrong |= interpret(argc > 5 ? "\2" : "\0\1\0\2") != 6;
	}
	return wrong;
}
