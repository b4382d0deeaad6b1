// SPDX-License-Identifier: GPL-2.0-only
/*
 * A process that makes numbered calls, threads and children on command.
 *
 * With arguments it carries out each as a command, silently, and exits. Without,
 * it prints its PID and then answers each line of its input with one number:
 * unless a command says otherwise, the numbered calls made so far by this
 * process and the children that it forked. See commands[].
 *
 * Every thread numbers its calls from 0, so a trace shows what is missing.
 */
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "family.h"
#include "traced.h"
#include "workload.h"

#define MAX_THREADS	16
#define STEPS		200
#define CALLS_PER_CPU	100	/* before a thread moves on */
#define CALLS_PER_CHILD	3

static struct {
	atomic_long calls;
	atomic_long steps;
	atomic_long trapping;
} *shared;

static __thread long next_number, self;
static __thread int input, output = 1;

static pthread_t threads[MAX_THREADS];
static int nr_threads;
static atomic_bool stopping;
static long spin_time;
static int a_pipe[2];

/* Enough for all of numbered(). */
static char original_text[128];

static long microseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

/* By the clock, so that a fast machine makes no more events than a slow one. */
TRACED void spin(void)
{
	long end = spin_time ? microseconds() + spin_time : 0;

	while (end && microseconds() < end)
		;
}

static TRACED long numbered(long n, long tid)
{
	asm volatile("" : : "r"(tid));
	spin();
	return n;
}

/* step_000() to step_199() are like numbered(). */
asm(FAMILY_START("mov %rdi, %rbp; call spin; mov %rbp, %rax")
	".irpc a, 01\n"
	".irpc b, 0123456789\n"
	".irpc c, 0123456789\n"
	"member step_\\a\\b\\c\n"
	".endr; .endr; .endr\n"
	FAMILY_END);

void become_new_task(void)
{
	next_number = 0;
	self = gettid();
}

long call_function(numbered_fn *function, long count)
{
	while (count--) {
		long n = next_number++;

		if (function(n, self) != n)
			errx(1, "call %ld returned another number", n);
		shared->calls++;
	}
	return shared->calls;
}

long call_numbered(long count)
{
	return call_function(numbered, count);
}

static long call_kernel(long count)
{
	while (count--) {
		fcntl(a_pipe[0], F_GETPIPE_SZ, next_number++);
		shared->calls++;
	}
	return shared->calls;
}

/* Stays where it is if the CPU is offline. */
long pin(long cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu % 2, &set);
	sched_setaffinity(0, sizeof(set), &set);
	return sched_getcpu();
}

static pid_t fork_task(void)
{
	pid_t pid = fork();

	if (pid < 0)
		err(1, "fork");
	if (!pid)
		become_new_task();
	return pid;
}

long reap(long pid)
{
	int status;

	if (waitpid(pid, &status, 0) < 0 || status)
		errx(1, "child %ld failed", pid);
	return pid;
}

static void start(void *(*function)(void *), long argument)
{
	if (nr_threads == MAX_THREADS ||
	    pthread_create(&threads[nr_threads++], NULL, function, (void *)argument))
		errx(1, "cannot create a thread");
}

static long join(long stop)
{
	stopping = stop;
	while (nr_threads)
		pthread_join(threads[--nr_threads], NULL);
	stopping = false;
	return shared->calls;
}

/* Threads that never rest must leave the readers and the test their share of two CPUs. */
static void become_background(void)
{
	become_new_task();
	setpriority(PRIO_PROCESS, self, 10);
}

static void *migrating_thread(void *count)
{
	become_new_task();
	while (next_number < (long)count) {
		if (next_number % CALLS_PER_CPU == 0)
			pin(self + next_number / CALLS_PER_CPU);
		call_numbered(1);
	}
	return NULL;
}

static void *busy_thread(void *cpu)
{
	become_background();
	if ((long)cpu >= 0)
		pin((long)cpu);
	while (!stopping) {
		call_numbered(1);
		spin();
	}
	return NULL;
}

static void *cycling_thread(void *unused)
{
	become_background();
	for (long n = 0; !stopping; n++) {
		call_member(n % STEPS, n, self);
		shared->steps++;
	}
	return unused;
}

static void *forking_thread(void *unused)
{
	become_background();
	while (!stopping) {
		pid_t pid = fork_task();

		if (!pid) {
			call_numbered(CALLS_PER_CHILD);
			_exit(0);
		}
		reap(pid);
	}
	return unused;
}

static long migrate(long count)
{
	start(migrating_thread, count);
	return shared->calls;
}

static long busy(long cpu)
{
	start(busy_thread, cpu);
	return shared->calls;
}

static long cycle(long unused)
{
	start(cycling_thread, unused);
	return shared->calls;
}

static long forks(long unused)
{
	start(forking_thread, unused);
	return shared->calls;
}

static long wait_for(atomic_long *counter, long more)
{
	long goal = *counter + more;

	while (*counter < goal)
		usleep(1000);
	return *counter;
}

static long await_calls(long more)
{
	return wait_for(&shared->calls, more);
}

static long await_steps(long more)
{
	return wait_for(&shared->steps, more);
}

static long set_spin(long time)
{
	spin_time = time;
	return shared->calls;
}

static long grandchildren(long count)
{
	pid_t pid = fork_task();

	if (pid) {
		reap(pid);
		return shared->trapping;
	}
	while (count--) {
		pid = fork_task();
		if (!pid) {
			call_numbered(1);
			if (memcmp(original_text, numbered, sizeof(original_text)))
				shared->trapping++;
			call_numbered(1);
			_exit(0);
		}
		reap(pid);
	}
	_exit(0);
}

static long vfork_and_exec(long count)
{
	char command[32];
	pid_t pid;

	snprintf(command, sizeof(command), "call %ld", count);
	pid = vfork();
	if (!pid) {
		numbered(0, gettid());
		execl("/proc/self/exe", "workload", command, NULL);
		_exit(1);
	}
	shared->calls += 1 + count;
	return reap(pid);
}

static long exec_self(long unused)
{
	dup2(input, 0);
	dup2(output, 1);
	execl("/proc/thread-self/exe", "workload", NULL);
	err(1, "exec");
	return unused;
}

static long set_name(long number)
{
	char name[32];

	snprintf(name, sizeof(name), "name-%ld", number);
	return prctl(PR_SET_NAME, name);
}

static long end_thread(long unused)
{
	pthread_exit((void *)unused);
}

static long end_process(long status)
{
	exit(status);
}

void answer(long value)
{
	dprintf(output, "%ld\n", value);
}

/* The other side waits for each answer, so one read is one line. */
bool read_line(char *line, size_t size)
{
	ssize_t length = read(input, line, size - 1);

	line[length > 0 ? length : 0] = '\0';
	return length > 0;
}

static TRACED long held(long value)
{
	char line[8];

	answer(0);
	read_line(line, sizeof(line));
	return value;
}

static void serve(void);

static void *serve_fifos(void *number)
{
	char path[32];

	become_new_task();
	snprintf(path, sizeof(path), "%ld.in", (long)number);
	input = open(path, O_RDONLY | O_CLOEXEC);
	snprintf(path, sizeof(path), "%ld.out", (long)number);
	output = open(path, O_WRONLY | O_CLOEXEC);
	if (input < 0 || output < 0)
		err(1, "%s", path);
	serve();
	return NULL;
}

static long new_thread(long number)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, serve_fifos, (void *)number))
		errx(1, "cannot create a thread");
	return shared->calls;
}

static long new_child(long number)
{
	if (!fork_task()) {
		nr_threads = 0;
		close(input);
		close(output);
		serve_fifos((void *)number);
		exit(0);
	}
	return shared->calls;
}

static const struct command commands[] = {
	{ "call", call_numbered },	/* numbered(), N times */
	{ "kernel", call_kernel },	/* the kernel's pipe_fcntl(), numbered in arg3 */
	{ "hold", held },		/* answers, and returns N after one more line */
	{ "pin", pin },			/* moves to CPU N; answers with the CPU */
	{ "spin", set_spin },		/* makes each call last for N microseconds */
	{ "migrate", migrate },		/* a thread makes N calls while it changes CPUs */
	{ "busy", busy },		/* a thread calls without end, on CPU N unless -1 */
	{ "cycle", cycle },		/* a thread calls the 200 steps in turn */
	{ "forks", forks },		/* a thread forks children that call and exit */
	{ "await", await_calls },	/* waits for N more calls */
	{ "steps", await_steps },	/* waits for N more steps; answers with their total */
	{ "join", join },		/* waits for those threads; with N, stops them */
	{ "thread", new_thread },	/* a thread serves the FIFOs N.in and N.out */
	{ "fork", new_child },		/* so does a child */
	{ "reap", reap },		/* waits for child N; answers N */
	{ "vfork", vfork_and_exec },	/* a child calls once, execs, calls N times; its PID */
	/* N call twice each; answers how many still held a breakpoint after the first call */
	{ "grandchildren", grandchildren },
	{ "exec", exec_self },
	{ "name", set_name },		/* names the thread "name-N"; answers 0 */
	{ "end", end_thread },		/* no answer */
	{ "exit", end_process },	/* no answer */
};

static const struct command *find(const char *name, const struct command *first, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (!strcmp(name, first[i].name))
			return &first[i];
	return NULL;
}

static long carry_out(const char *line)
{
	const struct command *command = NULL;
	char name[32] = "";
	long n = 0;

	if (sscanf(line, "%31s %ld", name, &n) >= 1)
		command = find(name, commands, ARRAY_SIZE(commands)) ?:
			  find(name, __start_more_commands,
			       __stop_more_commands - __start_more_commands);
	if (!command)
		errx(2, "no command '%s'", line);
	return command->function(n);
}

static void serve(void)
{
	char line[64];

	answer(self);
	while (read_line(line, sizeof(line)))
		answer(carry_out(line));
}

int main(int argc, char **argv)
{
	shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
		      -1, 0);
	if (shared == MAP_FAILED || pipe2(a_pipe, O_CLOEXEC))
		err(1, "setting up");
	memcpy(original_text, numbered, sizeof(original_text));
	become_new_task();

	if (argc == 1)
		serve();
	for (int i = 1; i < argc; i++)
		carry_out(argv[i]);
	return 0;
}
