// SPDX-License-Identifier: GPL-2.0-only
/* Commands that end, share, rename or move a task while its hits are in a buffer. */
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "../traced.h"
#include "sites.h"

#define STACK_SIZE	65536

static char stack[STACK_SIZE] __attribute__((__aligned__(16)));

static pthread_t new_thread(void *(*function)(void *), long argument)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, function, (void *)argument))
		errx(1, "cannot create a thread");
	return thread;
}

static void *brief_thread(void *count)
{
	become_new_task();
	call_function(plain, (long)count);
	syscall(SYS_exit, 0);
	return NULL;
}

/* Each of these calls plain() N times, and at once does what its name says. */

static long then_end_thread(long count)
{
	pthread_join(new_thread(brief_thread, count), NULL);
	return call_numbered(0);
}
COMMAND(then_end_thread);

static long then_exit(long count)
{
	call_function(plain, count);
	_exit(0);
}
COMMAND(then_exit);

static long then_die(long count)
{
	call_function(plain, count);
	return kill(getpid(), SIGKILL);
}
COMMAND(then_die);

static long then_exec(long count)
{
	call_function(plain, count);
	execl("/proc/self/exe", "hot", "exit 0", NULL);
	err(1, "exec");
}
COMMAND(then_exec);

/* The thread is called "renamed" for N more calls. */
static long then_rename(long count)
{
	call_function(plain, count);
	prctl(PR_SET_NAME, "renamed");
	return call_function(plain, count);
}
COMMAND(then_rename);

/* The process makes N more calls in the cgroup to which the link ./cgroup leads. */
static long then_change_cgroup(long count)
{
	int procs = open("cgroup/cgroup.procs", O_WRONLY | O_CLOEXEC);

	call_function(plain, count);
	if (write(procs, "0", 1) != 1)
		err(1, "cgroup.procs");
	close(procs);
	return call_function(plain, count);
}
COMMAND(then_change_cgroup);

/* This child shares its parent's thread-local variables, so it numbers its calls itself. */
static int share_memory(void *count)
{
	long tid = gettid();

	for (long n = 0; n < (long)count; n++)
		if (plain(n, tid) != n)
			return 1;
	return 0;
}

/* The parent calls plain() N times before the clone and after it, and so does the child once. */
static long clone_with(int flags, long count)
{
	pid_t pid;

	call_function(plain, count);
	pid = clone(share_memory, stack + STACK_SIZE, flags | SIGCHLD, (void *)count);
	if (pid < 0)
		err(1, "clone");
	call_function(plain, count);
	return reap(pid);
}

/* These three answer with the child's PID. */

static long clone_vm(long count)
{
	return clone_with(CLONE_VM, count);
}
COMMAND(clone_vm);

static long clone_vfork(long count)
{
	return clone_with(CLONE_VM | CLONE_VFORK, count);
}
COMMAND(clone_vfork);

static long clone_copy(long count)
{
	return clone_with(0, count);
}
COMMAND(clone_copy);

static int gate[2];

/* Forks N children, 1 ms apart. Each waits for release_brood, and then makes numbered calls. */
static long brood(long count)
{
	char byte;

	if (!gate[1] && pipe(gate))
		err(1, "pipe");
	for (long i = 0; i < count; i++) {
		pid_t pid = fork();

		if (pid < 0)
			err(1, "fork");
		if (!pid) {
			close(gate[1]);
			become_new_task();
			if (read(gate[0], &byte, 1))
				_exit(1);
			call_numbered(3);
			_exit(0);
		}
		usleep(1000);
	}
	return count;
}
COMMAND(brood);

/* Answers with the number of children, all of which must succeed. */
static long release_brood(long count)
{
	int status;

	close(gate[1]);
	for (count = 0; wait(&status) > 0; count++)
		if (status)
			errx(1, "a child ended with status %#x", status);
	return count;
}
COMMAND(release_brood);

static ucontext_t fiber, carriers[2];
static atomic_long moves;
static long last_move;
static bool travelling;

static char *change_threads(void)
{
	if (travelling)
		swapcontext(&fiber, &carriers[moves % 2]);
	return NULL;
}

/* Returns its argument. Within travel, it does so on the other thread. */
static TRACED long crossing(long n)
{
	calls_indirect(change_threads);
	return n;
}

static long call_crossing(long count)
{
	static long n;

	while (count--)
		crossing(n++);
	return n;
}
COMMAND(call_crossing);

static void run_fiber(void)
{
	call_crossing(last_move);
	setcontext(&carriers[moves % 2]);
}

/* Neither carrier ever sleeps, so nothing drains its buffer while the fiber is with the other. */
static void *carry(void *cpu)
{
	static atomic_long ready;

	pin((long)cpu);
	for (ready++; ready % 2;)
		;
	for (long move = (long)cpu; move <= last_move; move += 2) {
		while (moves != move)
			;
		swapcontext(&carriers[move % 2], &fiber);
		moves++;
	}
	while (moves <= last_move)
		;
	return NULL;
}

/* A fiber calls crossing() N times. Answers with the calls of that function so far. */
static long travel(long count)
{
	pthread_t thread;

	getcontext(&fiber);
	fiber.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = STACK_SIZE };
	makecontext(&fiber, run_fiber, 0);
	moves = 0;
	last_move = count;
	travelling = true;
	thread = new_thread(carry, 1);
	carry((void *)0);
	pthread_join(thread, NULL);
	travelling = false;
	return call_crossing(0);
}
COMMAND(travel);
