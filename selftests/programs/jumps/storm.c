// SPDX-License-Identifier: GPL-2.0-only
/*
 * Usage: storm MICROSECONDS
 *
 * Prints "ready", starts its threads at the first line of input and stops them at
 * the second. Each thread calls plain(n) and tiny(n) for n from 0, and after every
 * KERNEL_PERIOD calls the kernel's pipe_fcntl() with the last n.
 *
 * Unless MICROSECONDS is 0, every thread gets a signal that often. The handler
 * makes numbered calls of other(), and ends the program if its context or its
 * backtrace is not what it could be untraced. The totals are printed as JSON.
 */
#include <execinfo.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <ucontext.h>

#include "sites.h"
#include "storm.h"

/* So many unchecked calls fit into a ring of 16 MiB. */
#define MAX_UNCHECKED	60000

static struct progress *progress;
static atomic_long signals, signals_in_plain;
static atomic_bool stopping;
static __thread long self, nr_handled;
static int a_pipe[2];

static bool within(const void *address, const void *start, const void *end)
{
	return address >= start && address < end;
}

static void check_backtrace(bool in_plain)
{
	void *frames[32];
	int depth = backtrace(frames, ARRAY_SIZE(frames));
	bool has_caller = false;

	for (int i = 0; i < depth; i++) {
		if (!is_loaded(frames[i]))
			errx(1, "frame %d of a backtrace is %p", i, frames[i]);
		has_caller |= within(frames[i], guarded, guarded_end);
	}
	if (in_plain && !has_caller)
		errx(1, "a backtrace from plain() lacks its caller");
}

static void handle(int signal, siginfo_t *info, void *context)
{
	static const int spare[] = { REG_RCX, REG_RDX, REG_R8, REG_R9, REG_R10, REG_R11 };
	const greg_t *regs = ((ucontext_t *)context)->uc_mcontext.gregs;
	void *ip = (void *)regs[REG_RIP];
	bool in_plain = within(ip, plain, plain_end);

	if (!is_loaded(ip))
		errx(1, "signal %d of code %d came at %p", signal, info->si_code, ip);
	for (size_t i = 0; in_plain && i < ARRAY_SIZE(spare); i++)
		if (regs[spare[i]] != CANARY)
			errx(1, "register %d is %#llx at %p", spare[i], regs[spare[i]], ip);
	if (in_plain || nr_handled % 16 == 0)
		check_backtrace(in_plain);
	other(nr_handled++, self);
	signals_in_plain += in_plain;
	signals++;
}

static void mask_signal(int how)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGUSR1);
	pthread_sigmask(how, &set, NULL);
}

static void *make_calls(void *unused)
{
	long n = 0;

	self = gettid();
	mask_signal(SIG_UNBLOCK);
	while (!stopping) {
		if (progress->made - progress->checked > MAX_UNCHECKED) {
			usleep(2000);
			continue;
		}
		for (int i = 0; i < KERNEL_PERIOD; i++, n++)
			if (guarded(n, self) != n || tiny(n, self) != n)
				errx(1, "call %ld changed a register, or returned another number", n);
		fcntl(a_pipe[0], F_GETPIPE_SZ, n - 1);
		progress->made += KERNEL_PERIOD;
	}
	mask_signal(SIG_BLOCK);
	return unused;
}

int main(int argc, char **argv)
{
	struct sigaction action = { .sa_sigaction = handle, .sa_flags = SA_SIGINFO };
	struct pollfd input = { .events = POLLIN };
	long pause = argc == 2 ? atol(argv[1]) : 0;
	pthread_t threads[THREADS];
	char line[16];

	progress = map_progress();
	/* The first backtrace loads a library, which a handler must not do. */
	check_backtrace(false);
	sigaction(SIGUSR1, &action, NULL);
	mask_signal(SIG_BLOCK);
	if (pipe(a_pipe) || write(1, "ready\n", 6) < 0 || read(0, line, sizeof(line)) < 0)
		err(1, "starting");

	for (int i = 0; i < THREADS; i++)
		if (pthread_create(&threads[i], NULL, make_calls, NULL))
			errx(1, "cannot create a thread");
	while (!ppoll(&input, 1, pause ? &(struct timespec){ 0, pause * 1000 } : NULL, NULL))
		for (int i = 0; i < THREADS; i++)
			pthread_kill(threads[i], SIGUSR1);
	stopping = true;
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);

	printf("{\"calls\":%ld,\"signals\":%ld,\"signals_in_plain\":%ld}\n",
	       (long)progress->made, (long)signals, (long)signals_in_plain);
	return 0;
}
