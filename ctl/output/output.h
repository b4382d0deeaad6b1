/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Events and statistics, as text for people and as files for other tools. This is what
 * the commands use of output/.
 *
 * The formats see the library through tracectl.h alone, as any other program would.
 * Functions that can fail return a negative errno, and print nothing. Colour is used
 * where the descriptor is a terminal and NO_COLOR is not set.
 */
#ifndef OUTPUT_OUTPUT_H
#define OUTPUT_OUTPUT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/types.h>

struct tctl_event;
struct tctl_probe;
struct output_format;
struct output;
struct stat_group;

/* Returns NULL if there is no format of that name. */
const struct output_format *output_format(const char *name);
/* Returns whether the format prints events as they come, as text, tree and json do. */
bool output_format_is_live(const struct output_format *format);

/*
 * Writes to @path, which is created private and replaces an existing file only
 * in output_flush() or output_close(); with no @path, to @fd, which stays the
 * caller's. A format that is a directory needs a @path (-EDESTADDRREQ).
 */
int output_open(struct output **out, const struct output_format *format,
		int fd, const char *path);
/* The events of each thread come in time order, and their probes and frames outlive @out. */
int output_event(struct output *out, const struct tctl_event *event);
/* Ends the calls that are open, because the next events are from another recording. */
int output_restart(struct output *out);
/* Writes what is buffered: call it before waiting for more events. */
int output_flush(struct output *out);
/* Returns the milliseconds until output_flush() may have more to write, or -1 for never. */
int output_timeout(const struct output *out);
/* Writes the rest, and frees @out even if that fails. */
int output_close(struct output *out);
/* Frees @out, and leaves @path as it was. */
void output_discard(struct output *out);

enum summary_order {
	SUMMARY_BY_TOTAL,
	SUMMARY_BY_SELF,
	SUMMARY_BY_CALLS,
	SUMMARY_BY_MAX,
	SUMMARY_BY_NAME,
	SUMMARY_BY_ON_CPU,
	SUMMARY_BY_ASLEEP,
	SUMMARY_BY_RUNNABLE,
};

/* What the width of a path stands for, in folded and flamegraph. */
enum path_weight {
	WEIGHT_TIME,		/* or calls, if there are no times */
	WEIGHT_CALLS,
	/* These are parts of the time, and need exits with TCTL_EVENT_HAS_SCHED. */
	WEIGHT_OFF_CPU,
	WEIGHT_ON_CPU,
	WEIGHT_ASLEEP,
	WEIGHT_RUNNABLE,
};

/* A zeroed structure gives the defaults. */
struct output_options {
	enum summary_order order;
	enum path_weight weight;
	bool expects_sched;	/* tree: have the columns of --sched from the first line on */
	const char *title;	/* of a flame graph; stays the caller's */
	int64_t clock_offset;	/* ctf: as in struct tctl_reader_info */
	/* text and tree: show forks, execs and exits only of processes that have had a hit */
	bool hides_idle;
	bool expects_whole_calls;	/* tree: calls come at their end, whatever their probes say */
	bool folds;		/* tree: show a run of like calls once, with their count */
	/* If set, this is called when a signal interrupts a write that waits. */
	void (*interrupted)(void *context);
	void *context;
};

/* This must be called before the first event. */
void output_set_options(struct output *out, const struct output_options *options);

/* The number of buckets in a histogram; tctl_stat_bucket_start() gives their bounds. */
#define STAT_BUCKETS 288

/* One function of a stat table. The members mean what they do in struct tctl_stat. */
struct stat_row {
	const char *probe;	/* spelled as a rule */
	const char *name;
	uint64_t count;		/* calls, timed or not */
	uint64_t total;
	uint64_t min;
	uint64_t max;
	const uint64_t *buckets;	/* STAT_BUCKETS, or NULL */
	uint64_t unfinished;	/* calls of @count that should have been timed, and were not */
	bool has_sched;		/* its rule splits @total, so that the next two mean something */
	uint64_t asleep;
	uint64_t runnable;
	bool lacks_split;	/* they are unknown, because some call could not be split */
	const struct stat_group *group;	/* its key and its figures, if it is a group */
};

enum stat_order {
	STAT_BY_COUNT,
	STAT_BY_TOTAL,
	STAT_BY_MAX,
	STAT_BY_P99,
	STAT_BY_NAME,
};

struct stat_options {
	bool json;
	enum stat_order order;
	size_t top;		/* the most rows to print; 0 for all */
	size_t histograms;	/* so many of the first rows get bars */
	uint64_t time;		/* "ts" in JSON, unless 0 */
	uint64_t interval;	/* nanoseconds that the rows cover, or 0 */
	uint64_t lost;		/* calls that could not be timed */
	uint32_t gaps;		/* as in struct tctl_session */
	const char *heading;	/* text that goes before the table, or NULL */
	struct output_options output;
};

/* Reorders @rows, and leaves out those without a call. */
int stat_print(int fd, struct stat_row *rows, size_t nr_rows,
	       const struct stat_options *options);

bool output_has_colour(int fd);

/* Control characters and invalid UTF-8 become \n, \x1b and the like. */
void fputs_terminal(const char *text, FILE *file);
/* A JSON string with its quotes; invalid UTF-8 becomes U+FFFD. */
void fputs_json(const char *text, FILE *file);

#define DURATION_SIZE 32

/* "0.750 us", "1.250 ms", "3.000 s"; returns @text. */
const char *format_duration(char text[DURATION_SIZE], uint64_t ns);

/* A name has up to 4,095 bytes, and escaping may make six of each. */
#define GAP_SIZE	25000
#define GAP_CAUSES_SIZE	512

/* Returns the bit of @cause in a set of gaps. Causes that have none share the last. */
static inline uint32_t gap_bit(unsigned int cause)
{
	return 1U << (cause < 31 ? cause : 31);
}

/* Says what a gap hides, why, and what helps. @probe and @pid may be 0. Returns @text. */
const char *format_gap(char text[GAP_SIZE], unsigned int cause, const struct tctl_probe *probe,
		       pid_t pid);
/* "ftrace, debugger", or with @json the items of a list; returns @text. */
const char *format_gap_causes(char text[GAP_CAUSES_SIZE], uint32_t gaps, bool json);

#endif /* OUTPUT_OUTPUT_H */
