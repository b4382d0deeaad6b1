// SPDX-License-Identifier: GPL-2.0-only
/*
 * A process whose calls of handle() sleep, compute or are kept from the CPU, on command.
 *
 * It prints its PID, and answers each line of its input with 0. See commands[]. A rival
 * thread on the same CPU does the waking and the starving. It acts on what it sees and
 * not after a delay, so the least that each part must last holds on any machine.
 */
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "traced.h"

#define SPAN_NS	20000000L

static pthread_t rival;
static sem_t rival_start, rival_done;
static void (*rival_job)(void);
static int channel[2], random_bytes, main_status;
static long blocked_before;
static char buffer[16384];

static long now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000L + time.tv_nsec;
}

static void spin(void)
{
	for (long end = now() + SPAN_NS; now() < end;)
		;
}

static void pin(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	if (sched_setaffinity(0, sizeof(set), &set))
		err(1, "sched_setaffinity");
}

/* A priority of 0 is the ordinary, fair class. */
static void set_priority(pthread_t thread, int priority)
{
	struct sched_param param = { .sched_priority = priority };

	if (pthread_setschedparam(thread, priority ? SCHED_FIFO : SCHED_OTHER, &param))
		errx(1, "cannot set a priority");
}

static long switches(bool forced_too)
{
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_nvcsw + (forced_too ? usage.ru_nivcsw : 0);
}

static bool main_thread_sleeps(void)
{
	static const char key[] = "\nvoluntary_ctxt_switches:";
	char text[4096] = "";

	if (pread(main_status, text, sizeof(text) - 1, 0) <= 0 || !strstr(text, key))
		errx(1, "cannot read the status");
	return strstr(text, "\nState:\tS") && atol(strstr(text, key) + strlen(key)) > blocked_before;
}

static void await_sleep(void)
{
	while (!main_thread_sleeps())
		usleep(1000);
}

static void wake_main_thread(void)
{
	if (write(channel[1], "", 1) != 1)
		err(1, "write");
}

static void spin_then_wake(void)
{
	await_sleep();
	spin();
	wake_main_thread();
}

static void wake_then_spin(void)
{
	await_sleep();
	wake_main_thread();
	spin();
}

static void *run_rival(void *unused)
{
	while (!sem_wait(&rival_start)) {
		rival_job();
		sem_post(&rival_done);
	}
	return unused;
}

static TRACED long handle(long (*work)(void))
{
	return work() + 1;
}

static long idle(void)
{
	return 0;
}

static long start_rival(void)
{
	return sem_post(&rival_start);
}

static long read_channel(void)
{
	blocked_before = switches(false);
	start_rival();
	return read(channel[0], buffer, 1);
}

static long read_random(void)
{
	return read(random_bytes, buffer, sizeof(buffer));
}

static long change_cpu(void)
{
	pin(1);
	pin(0);
	return 0;
}

static long fork_process(void)
{
	return fork();
}

static void against_rival(long (*work)(void), void (*job)(void), bool realtime)
{
	set_priority(pthread_self(), realtime ? 1 : 0);
	set_priority(rival, realtime ? 2 : 0);
	rival_job = job;
	handle(work);
	sem_wait(&rival_done);
	set_priority(pthread_self(), 0);
}

static void warm(void)
{
	handle(idle);
}

static void compute(void)
{
	long before;

	set_priority(pthread_self(), 1);
	do {
		before = switches(true);
		handle(read_random);
	} while (switches(true) != before);
	set_priority(pthread_self(), 0);
}

/* A fair thread that blocks after more than its share stays on the run queue, from Linux 6.12. */
static void sleep_beside_rival(void)
{
	spin();
	against_rival(read_channel, spin_then_wake, false);
}

static void starve(void)
{
	against_rival(read_channel, wake_then_spin, true);
}

static void preempt(void)
{
	against_rival(start_rival, spin, true);
}

static void migrate(void)
{
	handle(change_cpu);
}

static void return_twice(void)
{
	if (handle(fork_process) == 1)
		_exit(0);
	wait(NULL);
}

static const struct {
	const char *line;
	void (*run)(void);
} commands[] = {
	{ "warm\n", warm },			/* does nothing */
	{ "compute\n", compute },		/* reads, until one call has never left the CPU */
	{ "sleep\n", sleep_beside_rival },	/* sleeps in a read for SPAN_NS or more */
	{ "starve\n", starve },			/* is woken in a read, and waits that long */
	{ "preempt\n", preempt },		/* loses the CPU for that long */
	{ "migrate\n", migrate },		/* goes to the other CPU and back */
	{ "fork\n", return_twice },		/* returns in a child as well */
};

int main(void)
{
	char line[16];

	pin(0);
	sem_init(&rival_start, 0, 0);
	sem_init(&rival_done, 0, 0);
	random_bytes = open("/dev/urandom", O_RDONLY);
	main_status = open("/proc/thread-self/status", O_RDONLY);
	if (random_bytes < 0 || main_status < 0 || pipe(channel) ||
	    pthread_create(&rival, NULL, run_rival, NULL))
		err(1, "setting up");

	dprintf(STDOUT_FILENO, "%d\n", getpid());
	while (fgets(line, sizeof(line), stdin)) {
		size_t i = 0;

		while (strcmp(line, commands[i].line))
			if (++i == sizeof(commands) / sizeof(*commands))
				errx(2, "no command %s", line);
		commands[i].run();
		dprintf(STDOUT_FILENO, "0\n");
	}
	return 0;
}
