// SPDX-License-Identifier: GPL-2.0-only
/*
 * The signal handlers and the timer that end a live command. A handler sets a flag,
 * and the main loop finishes the output in order. Only a second request, for a command
 * that is stuck, ends it at once.
 *
 * The main loop does not see the flag while a write waits for a full pipe. One signal
 * cannot be relied on to end that wait, for it may come just before the write. So a
 * timer goes on interrupting until the command has dealt with the request.
 */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/stop.h"

/* This one is ignored by default, so it does no harm if it comes late. */
#define INTERRUPT_SIGNAL	SIGURG
#define INTERRUPT_PERIOD	(100 * NS_PER_MS)

atomic_int stop_signal;

static atomic_bool woken;
static sigset_t caught;
static pid_t child_pid;

static timer_t interrupter;
static atomic_bool may_interrupt;
static bool child_interrupts;

static void start_interrupts(void)
{
	struct itimerspec often = { { 0, INTERRUPT_PERIOD }, { 0, INTERRUPT_PERIOD } };

	if (may_interrupt)
		timer_settime(interrupter, 0, &often, NULL);
}

static void on_interrupt(int number)
{
	(void)number;
}

static void on_stop(int number, siginfo_t *info, void *unused)
{
	static uint64_t first;
	uint64_t now = cli_now();
	int saved = errno;

	(void)unused;
	/* What a terminal sends has reached the child already. */
	if (child_pid && info->si_code != SI_KERNEL)
		kill(child_pid, number);
	/* The terminal has echoed ^C, and the output goes on below it. */
	if (number == SIGINT && info->si_code == SI_KERNEL && isatty(STDERR_FILENO))
		TEMP_FAILURE_RETRY(write(STDERR_FILENO, "\n", 1));
	/* timeout(1) and sudo can deliver one request twice, so a quick repeat is no escalation. */
	first = first ?: now;
	if (now - first > NS_PER_SECOND) {
		signal(number, SIG_DFL);
		raise(number);
	}
	stop_signal = number;
	woken = true;
	start_interrupts();
	errno = saved;
}

static void on_wake(int number, siginfo_t *info, void *unused)
{
	(void)unused;
	if (number == SIGALRM && !stop_signal)
		stop_signal = number;
	if (number == SIGALRM || (child_interrupts && info->si_code <= CLD_DUMPED))
		start_interrupts();
	woken = true;
}

static void catch_signal(int number, void (*handler)(int, siginfo_t *, void *))
{
	struct sigaction action = { .sa_sigaction = handler, .sa_flags = SA_SIGINFO | SA_RESTART };

	sigfillset(&action.sa_mask);
	sigaction(number, &action, NULL);
	sigaddset(&caught, number);
}

void stop_catch_signals(pid_t child)
{
	child_pid = child;
	sigemptyset(&caught);
	/* A script starts its background jobs with SIGINT ignored, and still sends it. */
	catch_signal(SIGINT, on_stop);
	catch_signal(SIGTERM, on_stop);
	if (signal(SIGHUP, SIG_IGN) != SIG_IGN)
		catch_signal(SIGHUP, on_stop);
	catch_signal(SIGALRM, on_wake);
	if (child)
		catch_signal(SIGCHLD, on_wake);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	sigprocmask(SIG_UNBLOCK, &caught, NULL);
}

void stop_after(uint64_t ns)
{
	struct itimerval timer = { .it_value = { ns / NS_PER_SECOND, ns % NS_PER_SECOND / 1000 } };

	if (ns)
		setitimer(ITIMER_REAL, &timer, NULL);
}

void stop_interrupts_begin(bool child_too)
{
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = INTERRUPT_SIGNAL };
	struct sigaction action = { .sa_handler = on_interrupt };

	sigaction(INTERRUPT_SIGNAL, &action, NULL);
	sigaddset(&action.sa_mask, INTERRUPT_SIGNAL);
	sigprocmask(SIG_UNBLOCK, &action.sa_mask, NULL);
	child_interrupts = child_too;
	may_interrupt = !timer_create(CLOCK_MONOTONIC, &event, &interrupter);
}

void stop_interrupts_end(void)
{
	if (atomic_exchange(&may_interrupt, false))
		timer_delete(interrupter);
}

int stop_wait(int fd, short events, int output, uint64_t deadline)
{
	struct pollfd fds[] = { { .fd = fd, .events = events }, { .fd = output } };
	uint64_t now = cli_now(), left = deadline > now ? deadline - now : 0;
	struct timespec timeout = { left / NS_PER_SECOND, left % NS_PER_SECOND };
	sigset_t usual;

	sigprocmask(SIG_BLOCK, &caught, &usual);
	if (!woken)
		ppoll(fds, ARRAY_SIZE(fds), deadline ? &timeout : NULL, &usual);
	woken = false;
	sigprocmask(SIG_SETMASK, &usual, NULL);
	return fds[1].revents & (POLLERR | POLLHUP) ? -EPIPE : 0;
}
