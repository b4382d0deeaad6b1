/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What every command shares. A command NAME is one file that defines
 * cmd_NAME(), which gets its own name as argv[0] and returns the exit status,
 * and help_NAME, the whole text of "tracectl NAME --help". main() flushes
 * stdout afterwards, and fails if it could not be written.
 */
#ifndef TRACECTL_CLI_H
#define TRACECTL_CLI_H

#include <getopt.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <tracectl.h>

#ifndef ARRAY_SIZE
#define ARRAY_SIZE(a) (sizeof(a) / sizeof((a)[0]))
#endif
#ifndef __printf
#define __printf(a, b) __attribute__((__format__(printf, a, b)))
#endif

#define EXIT_USAGE 2

#define NS_PER_MS	1000000ULL
#define NS_PER_SECOND	1000000000ULL

#define DECLARE_COMMAND(name) \
	int cmd_##name(int argc, char **argv); \
	extern const char help_##name[]

DECLARE_COMMAND(trace);
DECLARE_COMMAND(record);
DECLARE_COMMAND(stat);
DECLARE_COMMAND(report);
DECLARE_COMMAND(list);
DECLARE_COMMAND(doctor);
DECLARE_COMMAND(create);
DECLARE_COMMAND(enable);
DECLARE_COMMAND(disable);
DECLARE_COMMAND(attach);
DECLARE_COMMAND(detach);
DECLARE_COMMAND(handover);
DECLARE_COMMAND(destroy);
DECLARE_COMMAND(apply);
DECLARE_COMMAND(stream);
DECLARE_COMMAND(snapshot);
DECLARE_COMMAND(status);

/* message.c: lines on stderr, with what could upset a terminal escaped. */

/* The command being run, and its help; NULL before one is chosen. */
extern const char *cli_command, *cli_help;

/*
 * While there is a source, a message begins with its name and with the line and
 * column of cli_at, which points into the word at issue.
 */
struct lexer;
void cli_set_source(const char *name, struct lexer *lexer);
extern const char *cli_at;

void cli_note(const char *fmt, ...) __printf(1, 2);
/* Returns EXIT_FAILURE. */
int cli_error(const char *fmt, ...) __printf(1, 2);
/* Returns EXIT_USAGE, and points to --help. */
int cli_usage(const char *fmt, ...) __printf(1, 2);
/* Reports tctl_last_error(), and marks its column in @rule. Returns EXIT_FAILURE. */
int cli_library_error(const char *rule);

/* A tctl_message_fn that prints the library's notes and warnings. */
void cli_library_message(void *unused, enum tctl_level level, int op, const char *message);
/* Says how much a reader has skipped because it is from a later release, if anything. */
void cli_note_unknown(const struct tctl_reader_info *info);

/* Warns of a gap with its reason and remedy; see format_gap(). */
void cli_note_gap(unsigned int cause, const struct tctl_probe *probe, pid_t pid);

/* "1 probe", "2 probes"; it lasts to the end of the enclosing block. */
#define COUNT(n, noun) cli_count((char[COUNT_SIZE]) {}, n, noun)
#define COUNT_SIZE 48
const char *cli_count(char text[COUNT_SIZE], uint64_t n, const char *noun);

/* Ends the program if @pointer is NULL. */
void *cli_need(void *pointer);
/* Returns @array, which holds @count items, with room for one more. */
void *cli_grow(void *array, size_t count, size_t size);

/*
 * Shows one line of progress if stderr is a terminal and the work has lasted a
 * moment. It limits its own rate, but reads the clock. @total is 0 if unknown.
 */
void cli_progress(const char *what, uint64_t done, uint64_t total);
/* The same by the clock, for a call that blocks; @estimate is in nanoseconds, or 0. */
void cli_progress_timed(const char *what, uint64_t estimate);
void cli_progress_end(void);

/* CLOCK_MONOTONIC, in nanoseconds. */
uint64_t cli_now(void);

/* value.c: each returns 0, or EXIT_USAGE after a message that names @option. */

/* 4096, 64k, 4M, 4MiB, 1.5G: always powers of 1024. */
int cli_parse_size(const char *option, const char *text, uint64_t *bytes);
/* 250ns, 10us, 5ms, 1.5s, 2m, 1h, 7d. A bare number is seconds. */
int cli_parse_time(const char *option, const char *text, uint64_t *ns);
int cli_parse_number(const char *option, const char *text, uint64_t min, uint64_t max,
		     uint64_t *number);
/* One of @names, which ends with NULL: for --format and its like. */
int cli_parse_choice(const char *option, const char *text, const char *const *names, int *index);

/*
 * getopt_long(), which also answers -h and --help (and exits). After a wrong
 * option it prints the message and returns '?': return EXIT_USAGE. Begin
 * @shorts with ':'.
 */
int cli_getopt(int argc, char **argv, const char *shorts, const struct option *longs);

#endif /* TRACECTL_CLI_H */
