// SPDX-License-Identifier: GPL-2.0-only
/*
 * main calls fail, catches its exception and calls recover, three times.
 *
 * Build: g++ -O2 after_throw.cc -o after_throw
 * Run:   tracectl trace --format tree u:main u:fail u:recover -- ./after_throw
 * Right: six calls, all directly under main.
 */
#include <cstdlib>

volatile int sink;

__attribute__((noipa)) void fail(int i)
{
	throw i;
}

__attribute__((noipa)) void recover(int i)
{
	sink = i;
}

int main(int argc, char **argv)
{
	for (int i = 0; i < (argc > 1 ? atoi(argv[1]) : 3); i++) {
		try {
			fail(i);
		} catch (int) {
			recover(i);
		}
	}
}
