// SPDX-License-Identifier: GPL-2.0-only
/*
 * The traced process. It prints its PID, then answers each line of input:
 *
 *	call TARGET CALLS	the nanoseconds that the calls took
 *	pace TARGET RATE	the calls made in two seconds, at no more than
 *				RATE a second, and the nanoseconds
 *	fork			the PID of a child that sleeps until we exit
 */
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/sdt.h>
#include <time.h>
#include <unistd.h>

#include "clock.h"
#include "targets.h"

#define BURST		1000
#define HOT_SITES	1000

typedef long (*target_fn)(long value);

/* getppid() calls __task_pid_nr_ns() once, and little else. */
static long target_kernel(long value)
{
	return value + getppid();
}

static long target_syscall(long value)
{
	return value + getpgid(0);
}

/* This passes the tracepoint filelock:fcntl_setlk once, which nothing else here does. */
static long target_tracepoint(long value)
{
	struct flock lock = { .l_type = F_UNLCK };

	return value + fcntl(STDIN_FILENO, F_SETLK, &lock);
}

static long target_marker(long value)
{
	DTRACE_PROBE1(bench, marker, value);
	return value;
}

static long target_string(long value)
{
	return value + target_push((long)"/var/lib/service/data.db");
}

/* Each of three members is at offset 8. */
static long target_members(long value)
{
	static const struct link {
		long id;
		const struct link *next;
	} links[] = { { 1, &links[1] }, { 2, &links[2] }, { 3, &links[0] } };

	return value + target_push((long)links);
}

static long target_sites(long value)
{
	return ((target_fn)((char *)site_0000 + value % HOT_SITES * SITE_SIZE))(value);
}

static const struct {
	const char *name;
	target_fn call;
} targets[] = {
	{ "kernel", target_kernel },
	{ "syscall", target_syscall },
	{ "tracepoint", target_tracepoint },
	{ "push", target_push },
	{ "endbr", target_endbr },
	{ "marker", target_marker },
	{ "string", target_string },
	{ "members", target_members },
	{ "compiled", target_compiled },
	{ "site", site_0000 },
	{ "sites", target_sites },
};

static target_fn find_target(const char *name)
{
	for (size_t i = 0; i < sizeof(targets) / sizeof(*targets); i++)
		if (!strcmp(targets[i].name, name))
			return targets[i].call;
	errx(2, "no target '%s'", name);
}

static void sleep_until(long deadline)
{
	struct timespec time = { deadline / NSEC_PER_SEC, deadline % NSEC_PER_SEC };

	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL);
}

static sem_t ping, pong;

/* This thread's priority keeps a reader from running while the caller waits for it. */
static void *answer_pings(void *unused)
{
	const struct sched_param param = { .sched_priority = 3 };

	if (sched_setscheduler(0, SCHED_FIFO, &param))
		err(1, "sched_setscheduler");
	for (;;)
		if (!sem_wait(&ping))
			sem_post(&pong);
	return unused;
}

/* Has the calling thread switched out, if the process is bound to one CPU. */
static void switch_out(void)
{
	static pthread_t thread;

	if (!thread && pthread_create(&thread, NULL, answer_pings, NULL))
		errx(1, "cannot create a thread");
	sem_post(&ping);
	while (sem_wait(&pong))
		;
}

static void repeat(target_fn call, long calls)
{
	for (long i = 0; i < calls; i++)
		call(i);
}

/*
 * A hit that comes by a jump waits in a buffer, which tracectl drains at the
 * latest when the thread is switched out. So the time ends after a switch, and
 * covers the drain of every hit. An untraced run pays for the same switch.
 */
static long run(target_fn call, long calls)
{
	long start;

	switch_out();
	start = now();
	repeat(call, calls);
	switch_out();
	return now() - start;
}

static void pace(target_fn call, long rate)
{
	long start = now(), calls = 0;

	while (now() - start < 2 * NSEC_PER_SEC) {
		repeat(call, BURST);
		calls += BURST;
		sleep_until(start + calls * NSEC_PER_SEC / rate);
	}
	printf("%ld %ld\n", calls, now() - start);
}

static pid_t fork_sleeper(void)
{
	pid_t pid = fork();

	if (pid < 0)
		err(1, "fork");
	if (!pid) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		pause();
		_exit(0);
	}
	return pid;
}

int main(void)
{
	char line[64], name[16];
	long number;

	sem_init(&ping, 0, 0);
	sem_init(&pong, 0, 0);
	setlinebuf(stdout);
	printf("%d\n", getpid());
	while (fgets(line, sizeof(line), stdin)) {
		if (sscanf(line, "call %15s %ld", name, &number) == 2)
			printf("%ld\n", run(find_target(name), number));
		else if (sscanf(line, "pace %15s %ld", name, &number) == 2)
			pace(find_target(name), number);
		else if (!strcmp(line, "fork\n"))
			printf("%d\n", fork_sleeper());
		else
			errx(2, "no such request: %s", line);
	}
	return 0;
}
