/* SPDX-License-Identifier: GPL-2.0-only */
/* What workload.c offers to the files that are linked with it to add commands. */
#ifndef WORKLOAD_H
#define WORKLOAD_H

#include <stdbool.h>
#include <stddef.h>

#define ARRAY_SIZE(a)	(sizeof(a) / sizeof(*(a)))

struct command {
	const char *name;
	long (*function)(long n);
};

/* Makes the function, which takes the command's number and returns its answer, a command. */
#define COMMAND(function)					\
	static const struct command command_##function		\
	__attribute__((__used__, __section__("more_commands"))) = { #function, function }

/* The linker defines these if some file has a COMMAND(). */
extern const struct command __start_more_commands[] __attribute__((__weak__));
extern const struct command __stop_more_commands[] __attribute__((__weak__));

/* Takes a call's number and the caller's thread id, and returns the number. */
typedef long numbered_fn(long n, long tid);

/* These two make numbered calls, and return how many the process has made. */
long call_numbered(long count);
long call_function(numbered_fn *function, long count);

/* A new thread or child starts with this, to number its calls from 0. */
void become_new_task(void);

long pin(long cpu);
long reap(long pid);
void answer(long value);
bool read_line(char *line, size_t size);

#endif
