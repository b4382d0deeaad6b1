// SPDX-License-Identifier: GPL-2.0-only
/* Reads clocks, and finds the offset of this process's time namespace. */
#include <stdio.h>
#include <sys/stat.h>

#include "lib/base/clock.h"

#define NS_PER_SECOND 1000000000LL

/* The kernel gives the first time namespace this inode number. */
#define INITIAL_NAMESPACE 0xEFFFFFFA

int64_t clock_nanoseconds(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

/*
 * timens_offsets is about the namespace of future children. That is also the process's
 * own, unless it has called unshare() since its last exec, as from the first namespace.
 */
int64_t clock_namespace_offset(void)
{
	long long seconds, nanoseconds;
	struct stat own;
	FILE *file;
	int found;

	if (stat("/proc/self/ns/time", &own) || own.st_ino == INITIAL_NAMESPACE)
		return 0;
	file = fopen("/proc/self/timens_offsets", "re");
	if (!file)
		return 0;
	found = fscanf(file, "monotonic %lld %lld", &seconds, &nanoseconds);
	fclose(file);
	return found == 2 ? seconds * NS_PER_SECOND + nanoseconds : 0;
}
