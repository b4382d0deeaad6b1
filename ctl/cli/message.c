// SPDX-License-Identifier: GPL-2.0-only
/* Everything that goes to stderr. */
#include <stdarg.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "cli.h"

#define PROGRESS_DELAY	300000000
#define PROGRESS_PERIOD	100000000

const char *cli_command, *cli_help;

static uint64_t progress_due;
static bool progress_shown;

uint64_t cli_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

static bool is_terminal(FILE *stream)
{
	const char *term = getenv("TERM");

	return !(term && !strcmp(term, "dumb")) && isatty(fileno(stream));
}

bool cli_colour(FILE *stream)
{
	const char *no_colour = getenv("NO_COLOR");

	return !(no_colour && *no_colour) && is_terminal(stream);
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
		progress_due = is_terminal(stderr) ? now + PROGRESS_DELAY : UINT64_MAX;
	if (now < progress_due)
		return;
	progress_due = now + PROGRESS_PERIOD;
	progress_shown = true;
	if (total)
		fprintf(stderr, "\r%s: %.0f%%\033[K", what, 100.0 * done / total);
	else
		fprintf(stderr, "\r%s: %llu\033[K", what, (unsigned long long)done);
}

void cli_progress_end(void)
{
	progress_clear();
	progress_due = 0;
}

static __printf(1, 0) void say(const char *fmt, va_list args, bool hint)
{
	char text[8192];

	vsnprintf(text, sizeof(text), fmt, args);
	for (char *c = text; *c; c++)
		if ((unsigned char)*c < ' ' && *c != '\n')
			*c = '?';
	progress_clear();
	if (hint)
		fprintf(stderr, "tracectl: %s (see 'tracectl %s%s--help')\n", text,
			cli_command ?: "", cli_command ? " " : "");
	else
		fprintf(stderr, "tracectl: %s\n", text);
}

void cli_note(const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	say(fmt, args, false);
	va_end(args);
}

int cli_error(const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	say(fmt, args, false);
	va_end(args);
	return EXIT_FAILURE;
}

int cli_usage(const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	say(fmt, args, true);
	va_end(args);
	return EXIT_USAGE;
}
