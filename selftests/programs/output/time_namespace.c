// SPDX-License-Identifier: GPL-2.0-only
/*
 * In a time namespace, CLOCK_MONOTONIC has an offset that the kernel's events lack.
 *
 * Build: gcc -O2 time_namespace.c -o time_namespace
 * Run:   unshare -T --monotonic 864000 -f tracectl record -o t 'u:stamp(arg1)' -- ./time_namespace
 *        tracectl report t --format ctf -o ctf && babeltrace2 --clock-date ctf
 * Right: today's date.
 */
#include <time.h>

long sink;

__attribute__((noipa)) void stamp(long seconds)
{
	sink = seconds;
}

__attribute__((noipa)) void outer(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	stamp(now.tv_sec);
	sink++;
}

int main(void)
{
	outer();
	return 0;
}
