// SPDX-License-Identifier: GPL-2.0-only
/*
 * tracectl stat has the module count and time calls, and prints the counts, at the end
 * or at intervals. oneoff.c runs the session, counts.c reads it, and output/stat.c draws
 * the table. With --session, it only looks at a session that is there already.
 */
#include <errno.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

#include "cli/counts.h"
#include "cli/help.h"
#include "cli/oneoff.h"
#include "cli/rule_text.h"
#include "cli/stop.h"
#include "output/stat.h"

const char help_stat[] =
"Usage: tracectl stat [SCOPE] [OPTION...] RULE... [-- COMMAND...]\n"
"       tracectl stat --session NAME [OPTION...]\n"
"\n"
"Counts and times calls in the kernel, with no event traffic, and prints a table\n"
"and histograms when it is interrupted, its time is up or the last traced process\n"
"exits.\n"
"\n"
"With --session it prints the counts since the rules were enabled, or with -d or\n"
"-i those from now on. It cannot show spans, which only a session's reader\n"
"counts, nor name the stacks of processes that had gone before it began.\n"
"\n"
HELP_RULES
"\n"
HELP_ONE_OFF_SCOPE
"\n"
"Options:\n"
HELP_DURATION
"  -i, --interval TIME        print the calls of each TIME, again and again\n"
HELP_GROUPS
HELP_GROUP_STACK
HELP_SESSION
"      --format FORMAT        text (default) or json\n"
"      --sort KEY             count (default), total, max, p99 or name\n"
"      --top N                only the first N rows (20 on a terminal)\n"
"      --histograms N         bars for the first N rows (default 3)\n"
HELP_OUTPUT
HELP_SPAN_BUFFER
HELP_FILTERS
"\n"
"Examples:\n"
"  tracectl stat -i 1s 'k:ext4:*'\n"
"  tracectl stat -d 10s --sort total --top 20 -p $(pidof redis-server) 'u:*'\n"
"  tracectl stat --sched -p $(pidof redis-server) 'sys:*'\n"
"  tracectl stat --by ret sys:openat -- ls -l\n"
"  tracectl stat --by '$comm' --value size 'k:vfs_write(size=count)'\n"
"  tracectl stat --by '$stack' u:libc:malloc -- ls -l\n";

#define TERMINAL_ROWS 20

/* A named session is read at least so often, to meet new stacks while their processes live. */
#define WATCH_PERIOD (500 * NS_PER_MS)

static struct {
	struct counts counts;
	size_t reports;
	uint64_t lost;		/* by the last report */
	bool told_of_bound, told_of_sample;
} table;

/* What a report says besides its rows. */
struct period {
	uint64_t end;
	uint64_t length;	/* 0 if it is not known */
	uint64_t lost;		/* since the session began */
	uint32_t gaps;
};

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

/* Says, once, how a group's count is to be read where that is not plain. */
static void explain_group(const struct tctl_group *key)
{
	if (key->flags & TCTL_GROUP_OTHER && !table.told_of_bound) {
		cli_note("not all keys fit, and the rest are counted together as \"other\"; use fewer keys or a predicate, or raise the module parameter max_groups");
		table.told_of_bound = true;
	}
	if (key->probe->sample > 1 && !table.told_of_sample) {
		cli_note("with --by or --value, only the calls that --sample keeps are counted");
		table.told_of_sample = true;
	}
}

/* Prints what the latest reading has gained, and adds its calls to *@calls. */
static int print_counts(const struct request *request, struct newfile *file, struct period period,
			struct output_options output, uint64_t *calls)
{
	struct stat_options options = request->stat;
	struct stat_row *rows;
	size_t nr_rows;
	int err;

	rows = counts_take_rows(&table.counts, &nr_rows);
	for (size_t i = 0; i < nr_rows; i++)
		*calls += rows[i].count;
	options.json = request_wants_json(request);
	if (!options.top && !options.json && isatty(file->fd))
		options.top = TERMINAL_ROWS;
	options.time = request->interval ? period.end : 0;
	options.interval = period.length;
	options.lost = period.lost - table.lost;
	table.lost = period.lost;
	options.gaps = period.gaps;
	if (request->interval)
		options.heading = interval_heading(!table.reports++, period.length);
	options.output = output;

	err = newfile_publish(file) ?: stat_print(file->fd, rows, nr_rows, &options);
	if (err && err != -EPIPE)
		cli_error("cannot write the output: %s", strerror(-err));
	for (size_t i = 0; !err && i < nr_rows; i++) {
		if (rows[i].group && rows[i].count)
			explain_group(&rows[i].group->key);
	}
	free(rows);
	return err;
}

static int collect_counts(struct oneoff *run)
{
	struct tctl *tctl = run->change.tctl;
	int err = counts_read(&table.counts, tctl, run->session, run->sink.reader) ?:
		  sink_read_session(&run->sink, tctl, run->session);

	if (err)
		cli_library_error(NULL);
	return err;
}

static int report_counts(struct oneoff *run)
{
	struct sink *sink = &run->sink;
	struct period period = { run->collected, run->period, sink_lost(sink), sink->gaps };
	struct output_options output = { .interrupted = sink->interrupted, .context = sink->context };

	return print_counts(&run->request, &sink->table, period, output, &sink->events);
}

/* A look at a named session. Its reader takes no event away from the session's own. */
struct watch {
	struct tctl *tctl;
	const struct request *request;
	struct tctl_reader *reader;
	struct newfile file;
	uint32_t id;
	struct period period;
	uint64_t reported;	/* the time of the reading that the next report starts from */
	bool counts, names_code, has_spans;
};

static int examine_rule(void *context, const struct tctl_probe_status *status)
{
	const struct tctl_probe *probe = status->probe;
	struct watch *watch = context;

	if (probe->flags & (TCTL_RULE_BEGINS_SPAN | TCTL_RULE_ENDS_SPAN))
		watch->has_spans = true;
	else if (probe->flags & TCTL_RULE_STAT)
		watch->counts = true;
	if (probe->flags & TCTL_RULE_GROUPED)
		watch->names_code |= probe->flags & TCTL_RULE_STACK || rule_names_code(probe->text);
	return 0;
}

static int open_watch(struct watch *watch)
{
	struct tctl_reader_opts opts = { .size = sizeof(opts), .mode = TCTL_READ_SNAPSHOT };
	const struct request *request = watch->request;
	const struct tctl_event *event;
	int err;

	if (tctl_query_probes(watch->tctl, request->session, 0, examine_rule, watch))
		return cli_library_error(NULL);
	if (watch->has_spans)
		cli_note("spans are left out: only a reader that was there can count them, as stat does when it is given the rules");
	if (!watch->counts)
		return cli_error("session '%s' counts no calls: enable a rule with --stat, --by or --value",
				 request->session);

	opts.flags = watch->names_code ? TCTL_READER_STACKS : 0;
	watch->reader = tctl_reader_open(watch->tctl, request->session, &opts);
	if (!watch->reader)
		return cli_library_error(NULL);
	/* A reader keeps the history of all processes' mappings until it is past its events. */
	while ((request->duration || request->interval) && tctl_reader_next(watch->reader, &event) > 0)
		;
	table.counts.ignores_spans = true;

	err = request->output ? newfile_open(&watch->file, request->output) : 0;
	return err ? cli_error("cannot create %s: %s", request->output, strerror(-err)) : 0;
}

/* What the rings have lost is no concern of the counts. Returns -ENOENT for another session. */
static int examine_session(void *context, const struct tctl_session *session)
{
	static const unsigned int causes[] = { TCTL_LOST_DEPTH, TCTL_LOST_RECURSION, TCTL_LOST_MISSED };
	struct watch *watch = context;

	if (watch->id && watch->id != session->id)
		return -ENOENT;
	watch->id = session->id;
	watch->period.gaps = session->gaps;
	watch->period.lost = 0;
	for (size_t i = 0; i < ARRAY_SIZE(causes); i++)
		watch->period.lost += causes[i] < session->nr_lost ? session->lost[causes[i]] : 0;
	return 0;
}

/* Returns 0; 1 if the session has gone, and the reading before stands; or an error. */
static int read_session(struct watch *watch)
{
	const char *name = watch->request->session;
	int err = tctl_query_sessions(watch->tctl, name, 0, examine_session, watch);

	if (err == -ENOENT && watch->id)
		return 1;
	watch->period.end = cli_now();
	err = err ?: counts_read(&table.counts, watch->tctl, name, watch->reader);
	if (err)
		cli_library_error(NULL);
	return err;
}

static int report_session(struct watch *watch)
{
	uint64_t calls = 0;

	watch->period.length = watch->reported ? watch->period.end - watch->reported : 0;
	watch->reported = watch->period.end;
	return print_counts(watch->request, &watch->file, watch->period, (struct output_options){},
			    &calls);
}

/* Reports what is counted from the first reading on, until the time is up or a signal comes. */
static int follow_counts(struct watch *watch)
{
	const struct request *request = watch->request;
	uint64_t due = request->interval ? watch->period.end + request->interval : UINT64_MAX;
	size_t nr_rows;
	bool last;
	int err;

	free(counts_take_rows(&table.counts, &nr_rows));
	table.lost = watch->period.lost;
	watch->reported = watch->period.end;
	stop_catch_signals(0);
	stop_after(request->duration);
	do {
		err = stop_wait(-1, 0, watch->file.fd, MIN(due, cli_now() + WATCH_PERIOD));
		last = stop_signal;
		err = err ?: read_session(watch);
		if (err || last || watch->period.end < due)
			continue;
		due += ((watch->period.end - due) / request->interval + 1) * request->interval;
		err = report_session(watch);
	} while (!err && !last);

	if (err > 0)
		cli_note("another command destroyed the session, and its last counts with it");
	return err < 0 ? err : report_session(watch);
}

static int show_session(struct tctl *tctl, const struct request *request)
{
	struct watch watch = { .tctl = tctl, .request = request, .file.fd = STDOUT_FILENO };
	int status = open_watch(&watch), err = 0;

	if (!status)
		err = read_session(&watch);
	if (!status && !err)
		err = request->duration || request->interval ? follow_counts(&watch) :
							       report_session(&watch);
	if (err && err != -EPIPE)
		status = EXIT_FAILURE;
	err = newfile_close(&watch.file);
	if (err && !status)
		status = cli_error("cannot write the output: %s", strerror(-err));
	tctl_reader_close(watch.reader);
	return status;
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
		.show_session = show_session,
	};
	int status = oneoff_run(&mode, argc, argv);

	counts_free(&table.counts);
	return status;
}
