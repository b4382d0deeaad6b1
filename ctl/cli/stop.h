/* SPDX-License-Identifier: GPL-2.0-only */
/* What ends a live command: a signal, or its time. */
#ifndef TRACECTL_STOP_H
#define TRACECTL_STOP_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* The signal that asked for the end, or 0. SIGALRM means that the time is up. */
extern atomic_int stop_signal;

/*
 * From now on SIGINT, SIGTERM and SIGHUP set stop_signal and are passed on to
 * @child, unless that is 0. One that comes over a second after the first is
 * fatal. A closed pipe gives EPIPE, and a file that is too large EFBIG.
 */
void stop_catch_signals(pid_t child);
void stop_after(uint64_t ns);

/*
 * From the moment that there is a stop_signal, or that the child ends if @child_too,
 * a system call that waits is interrupted ten times a second. That lets a command
 * act while nobody takes its output. stop_interrupts_end() ends that for good.
 */
void stop_interrupts_begin(bool child_too);
void stop_interrupts_end(void);

/*
 * Sleeps until @fd has one of the poll() @events, a signal comes, the child ends
 * or cli_now() reaches @deadline (0 for never). Returns -EPIPE if @output has lost
 * its reader; otherwise 0. Either descriptor may be -1.
 */
int stop_wait(int fd, short events, int output, uint64_t deadline);

#endif /* TRACECTL_STOP_H */
