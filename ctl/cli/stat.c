// SPDX-License-Identifier: GPL-2.0-only
/*
 * tracectl stat has the module count and time calls, and prints the counts, at the end
 * or at intervals. oneoff.c runs the session, and output/stat.c draws the table.
 *
 * The module's counts only grow, and are never reset. An interval shows the difference
 * from the reading before, so no call is dropped or counted twice between the two.
 */
#include <errno.h>
#include <search.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

#include "cli/help.h"
#include "cli/oneoff.h"
#include "uapi/rule.h"
#include "util/kinds.h"

_Static_assert(STAT_BUCKETS == TRACECTL_STAT_BUCKETS, "a row has as many buckets as a probe");

const char help_stat[] =
"Usage: tracectl stat [SCOPE] [OPTION...] RULE... [-- COMMAND...]\n"
"\n"
"Counts and times calls in the kernel, with no event traffic, and prints a table\n"
"and histograms when it is interrupted, its time is up or the last traced process\n"
"exits.\n"
"\n"
HELP_RULES
"\n"
HELP_ONE_OFF_SCOPE
"\n"
"Options:\n"
HELP_DURATION
"  -i, --interval TIME        print the calls of each TIME, again and again\n"
"      --format FORMAT        text (default) or json\n"
"      --sort KEY             count (default), total, max, p99 or name\n"
"      --top N                only the first N functions (20 on a terminal)\n"
"      --histograms N         bars for the first N functions (default 3)\n"
HELP_OUTPUT
HELP_FILTERS
"\n"
"Examples:\n"
"  tracectl stat -i 1s 'k:ext4:*'\n"
"  tracectl stat -d 10s --sort total --top 20 -p $(pidof redis-server) 'u:*'\n"
"  tracectl stat --sched -p $(pidof redis-server) 'sys:*'\n"
"  tracectl stat u:libc:malloc -- ls -l\n";

#define TERMINAL_ROWS 20

struct reading {
	uint64_t calls;
	uint64_t total;
	uint64_t min;
	uint64_t max;
	uint64_t asleep;
	uint64_t runnable;
	bool lacks_split;	/* some timed call is in neither of those */
	uint64_t buckets[TRACECTL_STAT_BUCKETS];
};

/*
 * A row adds up the sites that share a spec, as those of a marker do. It is made at
 * the first hit.
 */
struct function {
	char *spec;
	char *name;
	struct reading now;
	struct reading before;
	bool times_all;		/* each call that returns is in the histogram */
	bool has_sched;
	uint64_t shown[TRACECTL_STAT_BUCKETS];	/* the buckets of its row */
};

static struct {
	void *by_spec;
	struct function **functions;
	size_t nr_functions;
	size_t reports;
	uint64_t lost;		/* by the last reading */
} table;

static int compare_specs(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

static struct function *function_of(const struct tctl_probe *probe)
{
	struct function **found = tfind(&probe->spec, &table.by_spec, compare_specs);
	struct function *function;

	if (found)
		return *found;
	function = cli_need(calloc(1, sizeof(*function)));
	function->spec = cli_need(strdup(probe->spec));
	function->name = cli_need(strdup(probe->name));
	function->now.min = UINT64_MAX;
	function->times_all = !(probe->flags & TCTL_RULE_ENTRY_ONLY) && probe->sample <= 1 &&
			      !kind_has(probe->kind, KIND_NO_EXIT);
	function->has_sched = probe->flags & TCTL_RULE_SCHED;
	cli_need(tsearch(function, &table.by_spec, compare_specs));
	table.functions = cli_grow(table.functions, table.nr_functions, sizeof(*table.functions));
	table.functions[table.nr_functions++] = function;
	return function;
}

static void free_function(void *item)
{
	struct function *function = item;

	free(function->spec);
	free(function->name);
	free(function);
}

static int read_probe(void *unused, const struct tctl_probe_status *status)
{
	const struct tctl_stat *stat = status->stat;
	struct reading *now;

	(void)unused;
	if (!status->hits)
		return 0;
	now = &function_of(status->probe)->now;
	now->calls += status->hits;
	if (!stat || !stat->count)
		return 0;
	now->total += stat->total;
	now->lacks_split |= !(stat->flags & TCTL_STAT_HAS_SCHED);
	now->asleep += stat->asleep;
	now->runnable += stat->runnable;
	now->min = MIN(now->min, stat->min);
	now->max = MAX(now->max, stat->max);
	for (size_t i = 0; i < MIN(stat->nr_buckets, ARRAY_SIZE(now->buckets)); i++)
		now->buckets[i] += stat->buckets[i];
	return 0;
}

/* A count shrinks when a kernel module takes its functions away. */
static uint64_t growth(uint64_t now, uint64_t before)
{
	return now > before ? now - before : 0;
}

static uint64_t untimed_calls(const struct reading *reading)
{
	uint64_t timed = 0;

	for (size_t i = 0; i < ARRAY_SIZE(reading->buckets); i++)
		timed += reading->buckets[i];
	return growth(reading->calls, timed);
}

/*
 * Makes a row of the latest reading, and readies @function for the next. An extreme is
 * exact in the first reading; later it may be the bound of its bucket.
 */
static struct stat_row take_row(struct function *function)
{
	struct reading *now = &function->now, *before = &function->before;
	struct stat_row row = {
		.probe = function->spec,
		.name = function->name,
		.count = growth(now->calls, before->calls),
		.total = growth(now->total, before->total),
		.has_sched = function->has_sched,
		.lacks_split = now->lacks_split,
		.asleep = growth(now->asleep, before->asleep),
		.runnable = growth(now->runnable, before->runnable),
	};

	if (function->times_all)
		row.unfinished = growth(untimed_calls(now), untimed_calls(before));
	for (size_t i = 0; i < ARRAY_SIZE(now->buckets); i++) {
		function->shown[i] = growth(now->buckets[i], before->buckets[i]);
		if (!function->shown[i])
			continue;
		if (!row.buckets)
			row.min = MAX(now->min, tctl_stat_bucket_start(i));
		row.max = i + 1 < ARRAY_SIZE(now->buckets) ?
			  MIN(now->max, tctl_stat_bucket_start(i + 1) - 1) : now->max;
		row.buckets = function->shown;
	}
	*before = *now;
	*now = (struct reading){ .min = UINT64_MAX };
	return row;
}

static const char *interval_heading(bool first, uint64_t period)
{
	static char heading[64];
	time_t now = time(NULL);
	char clock[16];

	strftime(clock, sizeof(clock), "%T", localtime(&now));
	snprintf(heading, sizeof(heading), "%s%s, the last %.3f s\n", first ? "" : "\n", clock,
		 period / 1e9);
	return heading;
}

static int collect_counts(struct oneoff *run)
{
	struct tctl *tctl = run->change.tctl;
	int err = tctl_query_probes(tctl, run->session, TCTL_QUERY_HITS | TCTL_QUERY_STAT,
				    read_probe, NULL) ?:
		  sink_read_session(&run->sink, tctl, run->session);

	if (err)
		cli_library_error(NULL);
	return err;
}

static int report_counts(struct oneoff *run)
{
	struct stat_row *rows = cli_need(calloc(table.nr_functions + 1, sizeof(*rows)));
	struct stat_options options = run->request.stat;
	struct sink *sink = &run->sink;
	int err;

	for (size_t i = 0; i < table.nr_functions; i++) {
		rows[i] = take_row(table.functions[i]);
		sink->events += rows[i].count;
	}
	options.json = request_wants_json(&run->request);
	if (!options.top && !options.json && isatty(sink->table.fd))
		options.top = TERMINAL_ROWS;
	options.time = run->request.interval ? run->collected : 0;
	options.interval = run->period;
	options.lost = sink_lost(sink) - table.lost;
	table.lost += options.lost;
	options.gaps = sink->gaps;
	if (run->request.interval)
		options.heading = interval_heading(!table.reports++, run->period);
	options.output.interrupted = sink->interrupted;
	options.output.context = sink->context;

	err = newfile_publish(&sink->table) ?:
	      stat_print(sink->table.fd, rows, table.nr_functions, &options);
	if (err && err != -EPIPE)
		cli_error("cannot write the output: %s", strerror(-err));
	free(rows);
	return err;
}

int cmd_stat(int argc, char **argv)
{
	static const struct oneoff_mode mode = {
		.syntax = {
			.takes = TAKES_ONE_OFF | TAKES_TABLE | TAKES_STAT | TAKES_OUTPUT,
			.rules = NEEDS_RULE,
		},
		.collect = collect_counts,
		.report = report_counts,
	};
	int status = oneoff_run(&mode, argc, argv);

	tdestroy(table.by_spec, free_function);
	free(table.functions);
	return status;
}
