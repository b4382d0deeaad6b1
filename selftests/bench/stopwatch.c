// SPDX-License-Identifier: GPL-2.0-only
/*
 * stopwatch COMMAND...: runs it with its output discarded, and prints the
 * nanoseconds that it took and its peak memory in KiB. Started from Python, a
 * command would be charged with Python's time and memory.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "clock.h"

int main(int argc, char **argv)
{
	posix_spawn_file_actions_t actions;
	long start;
	struct rusage usage;
	int status;
	pid_t pid;

	if (argc < 2)
		errx(2, "usage: stopwatch COMMAND...");
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);

	start = now();
	errno = posix_spawnp(&pid, argv[1], &actions, NULL, argv + 1, environ);
	if (errno || wait4(pid, &status, 0, &usage) < 0)
		err(1, "%s", argv[1]);
	printf("%ld %ld\n", now() - start, usage.ru_maxrss);
	return status != 0;
}
