// SPDX-License-Identifier: GPL-2.0-only
/*
 * Everything that goes to stderr: notes, errors and the line of progress. Messages may
 * hold names from traced programs, so they are escaped. While a call blocks, a second
 * thread draws the progress, and the lock of stderr keeps the two apart.
 */
#include <pthread.h>
#include <stdarg.h>
#include <string.h>
#include <time.h>
#include <tracectl.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/lexer.h"
#include "output/output.h"

#define PROGRESS_DELAY	(300 * NS_PER_MS)
#define PROGRESS_PERIOD	(100 * NS_PER_MS)

const char *cli_command, *cli_help, *cli_at;

static const char *source_name;
static struct lexer *source;

static uint64_t progress_due;
static bool progress_shown;	/* under the lock of stderr */

static struct {
	const char *what;	/* NULL unless the thread runs */
	uint64_t estimate;
	pthread_t thread;
} ticker;

uint64_t cli_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

static bool wants_progress(void)
{
	const char *term = getenv("TERM");

	return !(term && !strcmp(term, "dumb")) && isatty(STDERR_FILENO);
}

static void progress_clear(void)
{
	if (progress_shown)
		fputs("\r\033[K", stderr);
	progress_shown = false;
}

void cli_progress(const char *what, uint64_t done, uint64_t total)
{
	uint64_t now = cli_now();

	if (!progress_due)
		progress_due = wants_progress() ? now + PROGRESS_DELAY : UINT64_MAX;
	if (now < progress_due)
		return;
	progress_due = now + PROGRESS_PERIOD;
	progress_shown = true;
	if (total)
		fprintf(stderr, "\r%s: %.0f%%\033[K", what, 100.0 * done / total);
	else
		fprintf(stderr, "\r%s: %" PRIu64 "\033[K", what, done);
	fflush(stderr);
}

static void *draw_progress(void *unused)
{
	uint64_t start = cli_now();

	for (usleep(PROGRESS_DELAY / 1000);; usleep(PROGRESS_PERIOD / 1000)) {
		uint64_t elapsed = cli_now() - start;

		pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
		flockfile(stderr);
		fprintf(stderr, "\r%s: %.1f s", ticker.what, elapsed / 1e9);
		if (ticker.estimate > elapsed)
			fprintf(stderr, " of about %.1f", ticker.estimate / 1e9);
		fputs("\033[K", stderr);
		fflush(stderr);
		progress_shown = true;
		funlockfile(stderr);
		pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, NULL);
	}
	return unused;
}

void cli_progress_timed(const char *what, uint64_t estimate)
{
	if (!wants_progress())
		return;
	ticker.what = what;
	ticker.estimate = estimate;
	if (pthread_create(&ticker.thread, NULL, draw_progress, NULL))
		ticker.what = NULL;
}

void cli_progress_end(void)
{
	if (ticker.what) {
		pthread_cancel(ticker.thread);
		pthread_join(ticker.thread, NULL);
		ticker.what = NULL;
	}
	progress_clear();
	fflush(stderr);
	progress_due = 0;
}

void cli_set_source(const char *name, struct lexer *lexer)
{
	source_name = name;
	source = lexer;
	cli_at = NULL;
}

static void put_location(void)
{
	long offset = source->error ? (long)source->position : lexer_offset(source, cli_at);

	fputs_terminal(source_name, stderr);
	if (offset >= 0) {
		lexer_locate(source, offset);
		fprintf(stderr, ":%u:%u", source->line, source->column);
	}
	fputs(": ", stderr);
}

static __printf(1, 0) void print_line(const char *fmt, va_list args, bool usage)
{
	char text[8192];

	vsnprintf(text, sizeof(text), fmt, args);
	flockfile(stderr);
	progress_clear();
	fputs("tracectl: ", stderr);
	if (source)
		put_location();
	fputs_terminal(text, stderr);
	if (usage && !source)
		fprintf(stderr, " (see 'tracectl %s%s--help')", cli_command ?: "",
			cli_command ? " " : "");
	fputc('\n', stderr);
	funlockfile(stderr);
}

void cli_note(const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	print_line(fmt, args, false);
	va_end(args);
}

int cli_error(const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	print_line(fmt, args, false);
	va_end(args);
	return EXIT_FAILURE;
}

int cli_usage(const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	print_line(fmt, args, true);
	va_end(args);
	return EXIT_USAGE;
}

/* Shows @rule with a caret under the byte at @offset. */
static void mark_column(const char *rule, size_t offset)
{
	char *before = cli_need(strndup(rule, offset));
	char *shown;
	size_t size;
	FILE *memory = cli_need(open_memstream(&shown, &size));
	int width = 0;

	/* What is escaped is wider than it was typed. */
	fputs_terminal(before, memory);
	fclose(memory);
	for (size_t i = 0; i < size; i++)
		width += (shown[i] & 0xc0) != 0x80;
	fputs("    ", stderr);
	fputs_terminal(rule, stderr);
	fprintf(stderr, "\n    %*s^\n", width, "");
	free(shown);
	free(before);
}

int cli_library_error(const char *rule)
{
	const struct tctl_error *error = tctl_last_error();
	size_t offset;

	cli_at = rule;
	if (!rule || !error->column)
		return cli_error("%s", error->message);
	offset = strnlen(rule, error->column - 1);
	cli_at += offset;
	if (source)
		return cli_error("%s", error->message);
	cli_error("column %u of the rule: %s", error->column, error->message);
	mark_column(rule, offset);
	return EXIT_FAILURE;
}

void cli_library_message(void *unused, enum tctl_level level, int op, const char *message)
{
	(void)unused;
	(void)op;
	cli_note("%s%s", level == TCTL_WARNING ? "warning: " : "", message);
}

void cli_note_unknown(const struct tctl_reader_info *info)
{
	if (info->unknown_events)
		cli_note("warning: skipped %s that only a newer tracectl can read",
			 COUNT(info->unknown_events, "event"));
	if (info->unknown_fields)
		cli_note("warning: skipped %s that only a newer tracectl can read",
			 COUNT(info->unknown_fields, "field"));
}

void cli_note_gap(unsigned int cause, const struct tctl_probe *probe, pid_t pid)
{
	char text[GAP_SIZE];

	cli_note("warning: %s", format_gap(text, cause, probe, pid));
}

const char *cli_count(char text[COUNT_SIZE], uint64_t n, const char *noun)
{
	const char *plural = noun[strlen(noun) - 1] == 's' ? "es" : "s";

	snprintf(text, COUNT_SIZE, "%" PRIu64 " %s%s", n, noun, n == 1 ? "" : plural);
	return text;
}

void *cli_need(void *pointer)
{
	if (!pointer)
		exit(cli_error("out of memory"));
	return pointer;
}

void *cli_grow(void *array, size_t count, size_t size)
{
	/* The capacity is the next power of two. */
	if (count & (count - 1))
		return array;
	return cli_need(reallocarray(array, count ? count * 2 : 1, size));
}
