// SPDX-License-Identifier: GPL-2.0-only
/*
 * Commands that call the functions of sites.S, and end the program if a call does
 * anything but what it does untraced. Unless one says otherwise, it makes N calls.
 */
#include <err.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <ucontext.h>

#include "sites.h"

/* The arithmetic flags, and the direction flag. */
#define FLAGS	0xcd5

/* "call_plain N" and so on make numbered calls. */
#define NUMBERED_COMMAND(function)			\
	static long call_##function(long count)		\
	{						\
		return call_function(function, count);	\
	}						\
	COMMAND(call_##function)

NUMBERED_COMMAND(plain);
NUMBERED_COMMAND(other);
NUMBERED_COMMAND(tiny);
NUMBERED_COMMAND(marked);
NUMBERED_COMMAND(with_endbr);
NUMBERED_COMMAND(relative);
NUMBERED_COMMAND(branching);
NUMBERED_COMMAND(at_page_end);
NUMBERED_COMMAND(into_plain);

static void *loop_in_marked(void *unused)
{
	for (;;)
		marked(0, 0);
	return unused;
}

/* Starts a thread that calls marked() without end. */
static long keep_calling_marked(long unused)
{
	pthread_t thread;

	(void)unused;
	return pthread_create(&thread, NULL, loop_in_marked, NULL);
}
COMMAND(keep_calling_marked);

static long nr_signals;

static void check_context(int signal, siginfo_t *info, void *context)
{
	void *ip = (void *)((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
	bool is_step = signal == SIGTRAP && info->si_code == TRAP_TRACE;

	if (!is_loaded(ip) || (is_step && info->si_addr != ip))
		errx(1, "signal %d came at %p, for %p", signal, ip, info->si_addr);
	nr_signals++;
}

static void catch(int signal)
{
	struct sigaction action = {
		.sa_sigaction = check_context, .sa_flags = SA_SIGINFO | SA_RESTART,
	};

	sigaction(signal, &action, NULL);
}

/* From now on a signal comes every N microseconds. Answers with the signals so far. */
static long alarms(long time)
{
	catch(SIGALRM);
	if (setitimer(ITIMER_REAL, &(struct itimerval){ { 0, time }, { 0, time } }, NULL))
		err(1, "setitimer");
	return nr_signals;
}
COMMAND(alarms);

/* The calls of plain() are single-stepped. Answers with the signals so far. */
static long single_step(long count)
{
	catch(SIGTRAP);
	call_function(stepped, count);
	return nr_signals;
}
COMMAND(single_step);

static void choose_state(void)
{
	static unsigned long seed = 1;
	unsigned long *words = (void *)&given;

	for (size_t i = 0; i < sizeof(given) / sizeof(*words); i++) {
		seed = seed * 6364136223846793005 + 1442695040888963407;
		words[i] = seed;
	}
	given.flags = given.flags >> 32 & FLAGS;
}

static void compare_state(size_t size)
{
	const unsigned long *before = (void *)&given, *after = (void *)&found;

	found.flags &= FLAGS;
	for (size_t i = 0; i < size / sizeof(*before); i++)
		if (before[i] != after[i])
			errx(1, "offset %zu of the state went from %#lx to %#lx",
			     i * sizeof(*before), before[i], after[i]);
}

static long state_at_marker(long count)
{
	for (long i = 0; i < count; i++) {
		choose_state();
		around_marker();
		compare_state(sizeof(given));
	}
	return count;
}
COMMAND(state_at_marker);

/* A call may change the red zone and the flags, but a compiler can rely on any register. */
static long state_at_call(long count)
{
	for (long i = 0; i < count; i++) {
		choose_state();
		given.flags = 0;
		around_call();
		compare_state(offsetof(struct state, red_zone));
	}
	return count;
}
COMMAND(state_at_call);

/* Each call takes 5 turns. */
static long state_at_loop(long count)
{
	for (long i = 0; i < count; i++) {
		long sum = loop_head(5, i, 0);

		if (sum != i + 16 * (5 + 4 + 3 + 2) + 2)
			errx(1, "call %ld of loop_head() returned %ld", i, sum);
	}
	return count;
}
COMMAND(state_at_loop);

static long return_addresses(long count)
{
	for (long i = 0; i < count; i++) {
		char *direct = calls_direct(), *indirect = calls_indirect(return_address);

		if (direct != (char *)calls_direct + 6 || indirect != (char *)calls_indirect + 5)
			errx(1, "the calls return to %p and %p", direct, indirect);
	}
	return count;
}
COMMAND(return_addresses);

static char *wait_for_line(void)
{
	char line[8];

	answer(0);
	read_line(line, sizeof(line));
	return __builtin_return_address(0);
}

/* Answers from below the call in the window of calls_indirect(), and again after one more line. */
static long park(long value)
{
	if (calls_indirect(wait_for_line) != (char *)calls_indirect + 5)
		errx(1, "the call has another return address");
	return value;
}
COMMAND(park);
