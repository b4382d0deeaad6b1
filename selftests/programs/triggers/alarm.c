// SPDX-License-Identifier: GPL-2.0-only
/*
 * A program in which something goes wrong between floods of ordinary calls. Commands are
 * arguments, or lines of input, each of which is answered with the number of the next step.
 *
 *	work N		calls step() N times on each CPU in turn, with a number that grows
 *	check N		calls check(N), which passes a marker and the kernel's pipe_fcntl()
 *	crash N		does the same, and is then killed
 *	wait 0		never ends
 */
#include <err.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sdt.h>
#include <unistd.h>

#include "traced.h"

static long steps;
static int a_pipe[2];
static cpu_set_t allowed;

TRACED long step(long n)
{
	return n;
}

TRACED long check(long code)
{
	DTRACE_PROBE1(alarm, ring, code);
	fcntl(a_pipe[0], F_GETPIPE_SZ, code);
	return -code;
}

static void work(long count)
{
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		cpu_set_t one;

		if (!CPU_ISSET(cpu, &allowed))
			continue;
		CPU_ZERO(&one);
		CPU_SET(cpu, &one);
		if (sched_setaffinity(0, sizeof(one), &one))
			err(1, "CPU %d", cpu);
		for (long i = 0; i < count; i++)
			step(steps++);
	}
}

static void carry_out(const char *command)
{
	long n = atol(command + strcspn(command, " "));

	if (!strncmp(command, "work", 4))
		work(n);
	else if (!strncmp(command, "wait", 4))
		pause();
	else if (check(n) != -n || !strncmp(command, "crash", 5))
		raise(SIGKILL);
}

int main(int argc, char **argv)
{
	char line[64];

	if (pipe(a_pipe) || sched_getaffinity(0, sizeof(allowed), &allowed))
		err(1, "setting up");
	for (int i = 1; i < argc; i++)
		carry_out(argv[i]);
	while (argc == 1 && fgets(line, sizeof(line), stdin)) {
		carry_out(line);
		dprintf(STDOUT_FILENO, "%ld\n", steps);
	}
	return 0;
}
