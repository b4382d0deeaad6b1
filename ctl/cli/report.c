// SPDX-License-Identifier: GPL-2.0-only
/*
 * tracectl report reads trace files, cuts and filters their events, and hands them to a
 * format. It needs neither the module nor the traced binaries.
 */
#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <tracectl.h>
#include <unistd.h>

#include "cli/cli.h"
#include "output/cut.h"
#include "output/output.h"
#include "util/kinds.h"
#include "util/table.h"

#define PROGRESS_EVENTS 16384	/* between looks at the clock */

const char help_report[] =
	"Usage: tracectl report [OPTION]... FILE...\n"
	"\n"
	"Reads a trace file (- for standard input), or several as one, in the order of\n"
	"their events. Needs no root, no module and none of the traced binaries.\n"
	"\n"
	"      --format FORMAT  text (default), tree, json, summary, chrome, folded,\n"
	"                       flamegraph or ctf\n"
	"  -o, --output PATH    write there; for ctf, a new directory\n"
	"      --sort KEY       summary: total (default), self, calls, max or name;\n"
	"                       after --sched also on-cpu, asleep or runnable\n"
	"      --weight WHAT    folded and flamegraph: time (default) or calls; after\n"
	"                       --sched also off-cpu, on-cpu, asleep or runnable\n"
	"      --title TEXT     flamegraph: its title\n"
	"      --fold           tree: show a run of like calls once, with their count\n"
	"      --open           only what was unfinished at the end\n"
	"\n"
	"Cuts, which come before the filters:\n"
	"      --slower-than TIME  only calls and spans that took longer\n"
	"      --under GLOB     only these calls, and what ran under them; can be repeated\n"
	"      --depth N        only N levels of calls, counted from those of --under\n"
	"\n"
	"Filters; all but the times can be repeated:\n"
	"  -p, --pid PID        only this process\n"
	"      --tid TID        only this thread\n"
	"      --comm GLOB      only threads of this name\n"
	"      --name GLOB      only these functions and markers; with a prefix, such as\n"
	"                       k:GLOB or sys:GLOB, only those of that kind\n"
	"      --exclude GLOB   not these\n"
	"      --from TIME      from so long after the first event, such as 1.5s;\n"
	"                       or from @SECONDS, a time as the text format prints it\n"
	"      --to TIME        likewise, until then\n"
	"\n"
	"Examples:\n"
	"  tracectl report --format summary app.trace\n"
	"  tracectl report --format tree --tid 4243 --from 2s --to 2.1s app.trace\n"
	"  tracectl report --format tree --under handle --slower-than 250ms app.*.trace\n"
	"  tracectl report --format flamegraph -o app.svg app.trace\n"
	"  tracectl report --format flamegraph --weight off-cpu -o waits.svg app.trace\n"
	"  tracectl report --format chrome -o app.json app.trace\n";

enum option_code {
	OPTION_OUTPUT = 'o',
	OPTION_PID = 'p',
	OPTION_TID = 256,
	OPTION_COMM,
	OPTION_NAME,
	OPTION_EXCLUDE,
	OPTION_FROM,
	OPTION_TO,
	OPTION_FORMAT,
	OPTION_SORT,
	OPTION_WEIGHT,
	OPTION_TITLE,
	OPTION_FOLD,
	OPTION_OPEN,
	OPTION_SLOWER_THAN,
	OPTION_UNDER,
	OPTION_DEPTH,
};

struct filter {
	enum option_code kind;
	const char *glob;
	uint64_t id;
};

struct moment {
	uint64_t ns;
	bool relative;		/* to the first event */
};

/* What the globs say of a probe, which is worked out once for each. */
struct verdict {
	bool wanted;
	bool is_root;
};

struct report {
	char **inputs;		/* ends with NULL */
	const char *output, *format;
	struct output_options options;
	bool sorted, weighted, open_only;
	struct output *out;

	struct cut_options cuts;
	struct cut *cut;	/* NULL if there are none */
	const char **roots;	/* the globs of --under */
	size_t nr_roots;
	bool has_root;		/* some call has matched one */

	struct filter *filters;
	size_t nr_filters;
	bool by_task, by_name;
	struct moment from, to;
	struct table verdicts;

	uint64_t events, matched, lost;
	uint32_t gaps;
	uint32_t flags;		/* that any event has had */
};

/* This is the number of the signal, once one has come. */
static sig_atomic_t interrupted;

static int parse_moment(const char *option, const char *text, struct moment *moment)
{
	moment->relative = *text != '@';
	return cli_parse_time(option, text + !moment->relative, &moment->ns);
}

static int parse_threshold(const char *text, uint64_t *ns)
{
	int status = cli_parse_time("--slower-than", text, ns);

	if (!status && *ns && !text[strspn(text, "0123456789.")])
		return cli_usage("--slower-than needs a unit, as in 200us or 5ms");
	return status;
}

static int add_filter(struct report *report, enum option_code kind, const char *text)
{
	struct filter *filter = &report->filters[report->nr_filters++];

	*filter = (struct filter){ .kind = kind, .glob = text };
	report->by_name |= kind == OPTION_NAME;
	report->by_task |= kind != OPTION_NAME && kind != OPTION_EXCLUDE;
	if (kind != OPTION_PID && kind != OPTION_TID)
		return 0;
	return cli_parse_number(kind == OPTION_PID ? "--pid" : "--tid", text, 0, INT_MAX,
				&filter->id);
}

static int parse_option(struct report *report, int option)
{
	static const char *const formats[] = {
		"text", "tree", "json", "summary", "chrome", "folded", "flamegraph", "ctf", NULL,
	};
	static const char *const orders[] = {
		"total", "self", "calls", "max", "name", "on-cpu", "asleep", "runnable", NULL,
	};
	static const char *const weights[] = {
		"time", "calls", "off-cpu", "on-cpu", "asleep", "runnable", NULL,
	};
	int choice = 0, status;

	switch (option) {
	case OPTION_FORMAT:
		status = cli_parse_choice("--format", optarg, formats, &choice);
		report->format = formats[choice];
		return status;
	case OPTION_SORT:
		status = cli_parse_choice("--sort", optarg, orders, &choice);
		report->options.order = choice;
		report->sorted = true;
		return status;
	case OPTION_WEIGHT:
		status = cli_parse_choice("--weight", optarg, weights, &choice);
		report->options.weight = choice;
		report->weighted = true;
		return status;
	case OPTION_TITLE:
		report->options.title = optarg;
		return 0;
	case OPTION_FOLD:
		report->options.folds = true;
		return 0;
	case OPTION_OPEN:
		report->open_only = true;
		return 0;
	case OPTION_SLOWER_THAN:
		return parse_threshold(optarg, &report->cuts.slower_than);
	case OPTION_UNDER:
		report->roots[report->nr_roots++] = optarg;
		return 0;
	case OPTION_DEPTH:
		return cli_parse_number("--depth", optarg, 1, INT_MAX, &report->cuts.depth);
	case OPTION_FROM:
		return parse_moment("--from", optarg, &report->from);
	case OPTION_TO:
		return parse_moment("--to", optarg, &report->to);
	case OPTION_OUTPUT:
		report->output = strcmp(optarg, "-") ? optarg : NULL;
		return 0;
	case '?':
		return EXIT_USAGE;
	default:
		return add_filter(report, option, optarg);
	}
}

static bool is_format(const struct report *report, const char *name)
{
	return !strcmp(report->format, name);
}

static int check_output(const struct report *report)
{
	struct stat input, output;

	if (!report->output || stat(report->output, &output))
		return 0;
	for (char **path = report->inputs; *path; path++)
		if (!stat(*path, &input) && input.st_dev == output.st_dev &&
		    input.st_ino == output.st_ino)
			return cli_error("%s is the trace itself; give -o another name", report->output);
	return 0;
}

static int check_options(const struct report *report)
{
	if (report->options.folds && !is_format(report, "tree"))
		return cli_usage("--fold is for --format tree");
	if (report->open_only && (report->from.ns || report->to.ns != UINT64_MAX))
		return cli_usage("--open is about the end of the trace, so it takes no --from or --to");
	if (report->sorted && !is_format(report, "summary"))
		return cli_usage("--sort is for --format summary");
	if (report->weighted && !is_format(report, "folded") && !is_format(report, "flamegraph"))
		return cli_usage("--weight is for --format folded and flamegraph");
	if (report->options.title && !is_format(report, "flamegraph"))
		return cli_usage("--title is for --format flamegraph");
	if (!report->output && is_format(report, "ctf"))
		return cli_usage("--format ctf makes a directory: name it with -o");
	if (report->from.relative == report->to.relative && report->from.ns > report->to.ns)
		return cli_usage("--from is later than --to");
	return check_output(report);
}

static int parse_arguments(struct report *report, int argc, char **argv)
{
	static const struct option options[] = {
		{ "format", required_argument, NULL, OPTION_FORMAT },
		{ "output", required_argument, NULL, OPTION_OUTPUT },
		{ "sort", required_argument, NULL, OPTION_SORT },
		{ "weight", required_argument, NULL, OPTION_WEIGHT },
		{ "title", required_argument, NULL, OPTION_TITLE },
		{ "fold", no_argument, NULL, OPTION_FOLD },
		{ "open", no_argument, NULL, OPTION_OPEN },
		{ "slower-than", required_argument, NULL, OPTION_SLOWER_THAN },
		{ "under", required_argument, NULL, OPTION_UNDER },
		{ "depth", required_argument, NULL, OPTION_DEPTH },
		{ "pid", required_argument, NULL, OPTION_PID },
		{ "tid", required_argument, NULL, OPTION_TID },
		{ "comm", required_argument, NULL, OPTION_COMM },
		{ "name", required_argument, NULL, OPTION_NAME },
		{ "exclude", required_argument, NULL, OPTION_EXCLUDE },
		{ "from", required_argument, NULL, OPTION_FROM },
		{ "to", required_argument, NULL, OPTION_TO },
		{},
	};
	int option;

	while ((option = cli_getopt(argc, argv, ":o:p:", options)) != -1) {
		if (parse_option(report, option))
			return EXIT_USAGE;
	}
	if (optind == argc)
		return cli_usage("name the trace file to read");
	report->inputs = argv + optind;
	return check_options(report);
}

static bool wants_task(const struct report *report, const struct tctl_event *event)
{
	for (size_t i = 0; i < report->nr_filters; i++) {
		const struct filter *filter = &report->filters[i];

		if ((filter->kind == OPTION_PID && filter->id == (uint64_t)event->pid) ||
		    (filter->kind == OPTION_TID && filter->id == (uint64_t)event->tid) ||
		    (filter->kind == OPTION_COMM && !fnmatch(filter->glob, event->comm, 0)))
			return true;
	}
	return false;
}

static bool names_probe(const char *glob, const struct tctl_probe *probe)
{
	const char *prefix = kind_prefix(probe->kind);
	size_t length = strlen(prefix);

	if (!fnmatch(glob, probe->name, 0) || !strcmp(glob, probe->name) ||
	    !strcmp(glob, probe->spec))
		return true;
	return !strncmp(glob, prefix, length) && !fnmatch(glob + length, probe->name, 0);
}

static const struct verdict *verdict_on(struct report *report, const struct tctl_probe *probe)
{
	struct verdict *verdict = table_find(&report->verdicts, probe->index);
	bool named = !report->by_name, excluded = false;

	if (verdict)
		return verdict;
	for (size_t i = 0; i < report->nr_filters; i++) {
		const struct filter *filter = &report->filters[i];

		named |= filter->kind == OPTION_NAME && names_probe(filter->glob, probe);
		excluded |= filter->kind == OPTION_EXCLUDE && names_probe(filter->glob, probe);
	}
	verdict = cli_need(table_get(&report->verdicts, probe->index, sizeof(*verdict)));
	verdict->wanted = named && !excluded;
	for (size_t i = 0; i < report->nr_roots; i++)
		verdict->is_root |= names_probe(report->roots[i], probe);
	return verdict;
}

static bool is_root(void *context, const struct tctl_probe *probe)
{
	struct report *report = context;
	bool root = verdict_on(report, probe)->is_root;

	report->has_root |= root;
	return root;
}

/*
 * Nobody knows whose events were lost, unless they were those of a tree, so only the times
 * filter losses. A gap has no end, so one from before --from still counts.
 */
static bool wants_event(struct report *report, const struct tctl_event *event)
{
	if (event->type == TCTL_EVENT_GAP)
		return event->time <= report->to.ns;
	if (event->time < report->from.ns || event->time > report->to.ns)
		return false;
	if ((event->type == TCTL_EVENT_LOST && event->lost.cause != TCTL_LOST_TREE) ||
	    !report->nr_filters)
		return true;
	if (report->by_task && !wants_task(report, event))
		return false;
	if (event->type == TCTL_EVENT_LOST)
		return true;
	if (event->probe)
		return verdict_on(report, event->probe)->wanted;
	/* The other formats follow calls, which an exec or an exit ends. */
	return !report->by_name || !(is_format(report, "text") || is_format(report, "json"));
}

static void make_absolute(struct moment *moment, uint64_t origin)
{
	if (moment->relative && __builtin_add_overflow(moment->ns, origin, &moment->ns))
		moment->ns = UINT64_MAX;
}

static int cannot_write(const struct report *report, int err)
{
	cli_progress_end();
	if (err == -ENOTEMPTY)
		return cli_error("%s is not empty; remove it, or give -o a new directory",
				 report->output);
	return cli_error("cannot write %s: %s", report->output ?: "standard output", strerror(-err));
}

/* Progress would garble lines that go to the same terminal, or to a pager. */
static bool can_show_progress(const struct report *report)
{
	struct stat st;

	return report->output || !output_format_is_live(output_format(report->format)) ||
	       (!fstat(STDOUT_FILENO, &st) && (S_ISREG(st.st_mode) ||
					       (S_ISCHR(st.st_mode) && !isatty(STDOUT_FILENO))));
}

static void note_trouble(struct report *report, const struct tctl_event *event)
{
	if (event->type == TCTL_EVENT_LOST)
		report->lost += event->lost.count;
	if (event->type != TCTL_EVENT_GAP)
		return;
	if (!(report->gaps & gap_bit(event->gap.cause)))
		cli_note_gap(event->gap.cause, event->probe, event->pid);
	report->gaps |= gap_bit(event->gap.cause);
}

static inline int show_event(struct report *report, const struct tctl_event *event)
{
	report->matched += event->probe && event->type != TCTL_EVENT_GAP;
	return output_event(report->out, event);
}

static int filter_event(void *report, const struct tctl_event *event)
{
	return wants_event(report, event) ? show_event(report, event) : 0;
}

static bool is_filtered(const struct report *report)
{
	return report->cut || report->nr_filters || report->from.ns || report->to.ns != UINT64_MAX;
}

static int end_cut(struct report *report)
{
	return report->cut ? cut_finish(report->cut) : 0;
}

static int convert_events(struct report *report, struct tctl_reader *reader)
{
	const struct tctl_reader_info *info = tctl_reader_info(reader);
	int64_t clock_offset = info->clock_offset;
	bool progress = can_show_progress(report), filtered = is_filtered(report);
	const struct tctl_event *event;
	int ret;

	while ((ret = tctl_reader_next(reader, &event)) > 0) {
		if (__atomic_load_n(&interrupted, __ATOMIC_RELAXED))
			return EXIT_FAILURE;
		if (!report->events++) {
			/* A tree that comes later may have begun before the first event. */
			if (report->from.ns)
				make_absolute(&report->from, event->time);
			make_absolute(&report->to, event->time);
		}
		if (report->events % PROGRESS_EVENTS == 0 && progress)
			cli_progress("reading", info->file_position, info->file_size);
		report->flags |= event->flags;
		if (event->type > TCTL_EVENT_MARKER)
			note_trouble(report, event);
		/* Each recording has an offset of its own, and no call goes on into the next. */
		ret = info->clock_offset == clock_offset ? 0 :
		      end_cut(report) ?: output_restart(report->out);
		clock_offset = info->clock_offset;
		if (!ret && !filtered)
			ret = show_event(report, event);
		else if (!ret)
			ret = report->cut ? cut_event(report->cut, event) : filter_event(report, event);
		if (ret)
			return cannot_write(report, ret);
	}
	if (ret)
		return cli_error("%s", tctl_last_error()->message);
	ret = end_cut(report);
	return ret ? cannot_write(report, ret) : 0;
}

/* Without the times, the result would look as if nothing had ever waited. */
static int check_sched(const struct report *report)
{
	bool weighs = report->options.weight > WEIGHT_CALLS;

	if (report->flags & TCTL_EVENT_HAS_SCHED ||
	    (!weighs && report->options.order <= SUMMARY_BY_NAME))
		return 0;
	return cli_error("%s has no times on and off the CPU, which this %s needs: record with --sched",
			 strcmp(*report->inputs, "-") && !report->inputs[1] ? *report->inputs : "the trace",
			 weighs ? "--weight" : "--sort");
}

static void note_signal(int number)
{
	__atomic_store_n(&interrupted, number, __ATOMIC_RELAXED);
}

/* Signals are caught so that no half-written output stays behind. A second one is fatal. */
static void catch_signals(void)
{
	struct sigaction action = { .sa_handler = note_signal, .sa_flags = SA_RESETHAND };

	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
}

static void print_notes(const struct report *report, const struct tctl_reader_info *info)
{
	cli_note_unknown(info);
	if (report->lost)
		cli_note("warning: the recording lost %s", COUNT(report->lost, "event"));
	if (report->cut && cut_guesses(report->cut))
		cli_note("warning: the cut is not exact under %s, where too many events came before a verdict",
			 COUNT(cut_guesses(report->cut), "call"));
	if (report->matched)
		return;
	if (report->nr_roots && !report->has_root)
		cli_note("no call matches --under");
	else if (is_filtered(report))
		cli_note("no call or marker passes the filters");
	else if (report->open_only)
		cli_note("nothing was unfinished at the end of the trace");
	else if (!info->unknown_events)
		cli_note("the trace holds no call or marker");
}

static int write_report(struct report *report, struct tctl_reader *reader)
{
	const struct tctl_reader_info *info = tctl_reader_info(reader);
	int status, err;

	if (report->cuts.slower_than || report->cuts.depth || report->nr_roots) {
		report->cuts.is_root = report->nr_roots ? is_root : NULL;
		report->cuts.give = filter_event;
		report->cuts.context = report;
		report->cut = cli_need(cut_new(&report->cuts));
	}
	if (report->output)
		catch_signals();
	err = output_open(&report->out, output_format(report->format), STDOUT_FILENO, report->output);
	if (err)
		return cannot_write(report, err);
	report->options.clock_offset = info->clock_offset;
	report->options.hides_idle = info->flags & TCTL_INFO_ALL_PROCESSES;
	report->options.expects_sched = info->flags & TCTL_INFO_SCHED;
	report->options.expects_whole_calls = report->cuts.slower_than;
	output_set_options(report->out, &report->options);

	status = convert_events(report, reader);
	cli_progress_end();
	status = status ?: check_sched(report);
	if (status) {
		output_discard(report->out);
		return status;
	}
	err = output_close(report->out);
	if (err)
		return cannot_write(report, err);
	print_notes(report, info);
	return 0;
}

static int read_files(struct report *report)
{
	struct tctl_file_opts opts = {
		.size = sizeof(opts),
		.message = cli_library_message,
		.more = (const char *const *)report->inputs + 1,
		.flags = report->open_only ? TCTL_READER_OPEN : 0,
	};
	struct tctl_reader *reader = tctl_reader_open_file(*report->inputs, &opts);
	int status;

	if (!reader)
		return cli_error("%s", tctl_last_error()->message);
	status = write_report(report, reader);
	cut_free(report->cut);
	tctl_reader_close(reader);
	return status;
}

int cmd_report(int argc, char **argv)
{
	struct report report = { .format = "text", .to.ns = UINT64_MAX };
	int status;

	report.filters = cli_need(calloc(argc, sizeof(*report.filters)));
	report.roots = cli_need(calloc(argc, sizeof(*report.roots)));
	status = parse_arguments(&report, argc, argv) ?: read_files(&report);
	table_free(&report.verdicts, free);
	free(report.roots);
	free(report.filters);
	if (interrupted)
		raise(interrupted);
	return status;
}
