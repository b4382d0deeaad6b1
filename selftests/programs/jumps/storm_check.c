// SPDX-License-Identifier: GPL-2.0-only
/*
 * Usage: storm_check SESSION [eager]
 *
 * Reads the events of storm.c until the session is destroyed, and fails at the
 * first that is out of place. plain() and other() must have the fields n and who,
 * and exits; tiny() and pipe_fcntl() the field n, and no exits. The rule for tiny()
 * may come and go. Events of any other function are only counted.
 *
 * An eager reader never sleeps, so it has the buffers drained under running threads.
 * Prints "ready", and at the end the totals as JSON.
 */
#include <poll.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <tracectl.h>

#include "storm.h"

#define require(condition) ((condition) ? (void)0 : fail(#condition, thread, event))

enum function { UNKNOWN, PLAIN, OTHER, TINY, KERNEL, ELSE };

struct calls {
	long next;
	uint64_t entered;	/* 0 unless a call is open */
};

struct thread {
	pid_t tid;
	struct calls plain, other;
	long kernel;		/* the calls of plain() before the last system call */
	long tiny;		/* the calls of plain() before the last call of tiny() */
	long tiny_batch;	/* the value of batches at that call */
};

static long totals[ELSE + 1], batches = 1;

static void fail(const char *condition, const struct thread *thread,
		 const struct tctl_event *event)
{
	const struct tctl_value *value = tctl_event_arg(event, 0) ?: tctl_event_ret(event);

	errx(1, "not so: %s\n  type %u of %s(%ld), thread %d, CPU %u, time %lu; next are %ld and %ld",
	     condition, event->type, event->probe ? event->probe->name : "", value ? value->s : -1,
	     event->tid, event->cpu, event->time, thread ? thread->plain.next : -1,
	     thread ? thread->other.next : -1);
}

static enum function function_of(const struct tctl_probe *probe)
{
	static const char *const names[] = {
		[PLAIN] = "plain", [OTHER] = "other", [TINY] = "tiny", [KERNEL] = "pipe_fcntl",
	};
	static enum function known[4096];
	enum function function = probe->index < 4096 ? known[probe->index] : UNKNOWN;

	if (function)
		return function;
	for (function = PLAIN; function < ELSE && strcmp(probe->name, names[function]);)
		function++;
	if (probe->index < 4096)
		known[probe->index] = function;
	return function;
}

static struct thread *thread_of(pid_t tid)
{
	static struct thread threads[THREADS];

	for (struct thread *thread = threads; thread < threads + THREADS; thread++) {
		thread->tid = thread->tid ?: tid;
		if (thread->tid == tid)
			return thread;
	}
	errx(1, "thread %d is one too many", tid);
}

static void check_call(struct thread *thread, struct calls *calls, const struct tctl_event *event)
{
	if (event->type == TCTL_EVENT_ENTRY) {
		require(!calls->entered);
		require(tctl_event_arg(event, 0)->s == calls->next);
		require(tctl_event_arg(event, 1)->s == event->tid);
		calls->entered = event->time;
	} else {
		require(calls->entered);
		require(tctl_event_ret(event)->s == calls->next);
		require(event->exit.duration == event->time - calls->entered);
		calls->entered = 0;
		calls->next++;
	}
}

static void check_hit(enum function function, const struct tctl_event *event)
{
	struct thread *thread = thread_of(event->tid);

	if (function == OTHER) {
		check_call(thread, &thread->other, event);
		return;
	}
	require(!thread->other.entered);
	if (function == PLAIN) {
		require(thread->plain.next < thread->kernel + KERNEL_PERIOD);
		check_call(thread, &thread->plain, event);
		return;
	}
	require(!thread->plain.entered);
	require(tctl_event_arg(event, 0)->s == thread->plain.next - 1);
	if (function == KERNEL) {
		require(thread->plain.next == thread->kernel + KERNEL_PERIOD);
		thread->kernel = thread->plain.next;
	} else {
		/* Only a batch can explain a gap. */
		require(thread->plain.next > thread->tiny);
		require(thread->plain.next == thread->tiny + 1 || thread->tiny_batch != batches);
		thread->tiny = thread->plain.next;
		thread->tiny_batch = batches;
	}
}

static void check(const struct tctl_event *event)
{
	const struct thread *thread = NULL;
	static uint64_t last_time;
	enum function function;

	require(event->time >= last_time);
	require(event->type != TCTL_EVENT_LOST);
	last_time = event->time;
	batches += event->type == TCTL_EVENT_RULES;
	if (!event->probe)
		return;
	function = function_of(event->probe);
	if (function != ELSE)
		check_hit(function, event);
	totals[function]++;
}

int main(int argc, char **argv)
{
	struct progress *progress = map_progress();
	struct tctl *tctl = tctl_connect(NULL);
	const struct tctl_event *event;
	struct tctl_reader *reader;
	long rounds = 0;
	int result;

	if (argc < 2)
		errx(2, "usage: storm_check SESSION [eager]");
	reader = tctl ? tctl_reader_open(tctl, argv[1], NULL) : NULL;
	if (!reader)
		errx(1, "%s", tctl_last_error()->message);
	dprintf(1, "ready\n");

	do {
		if (argc == 2)
			poll(&(struct pollfd){ tctl_reader_fd(reader), POLLIN, 0 }, 1, -1);
		while ((result = tctl_reader_next(reader, &event)) > 0)
			check(event);
		if (result)
			errx(1, "%s", tctl_last_error()->message);
		progress->checked = totals[PLAIN] / 2;
		rounds++;
	} while (tctl_reader_state(reader) != TCTL_READER_DESTROYED);

	printf("{\"plain\":%ld,\"other\":%ld,\"tiny\":%ld,\"kernel\":%ld,\"else\":%ld,\"rounds\":%ld}\n",
	       totals[PLAIN], totals[OTHER], totals[TINY], totals[KERNEL], totals[ELSE], rounds);
	return 0;
}
