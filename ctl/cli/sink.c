// SPDX-License-Identifier: GPL-2.0-only
/*
 * The loop that takes events from a session's reader and gives them to a format or to
 * a trace file. It counts events and losses on the way, for the closing line. trace,
 * record, stat, stream and snapshot all use it.
 */
#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "cli/rule_text.h"
#include "cli/sink.h"
#include "cli/stop.h"

#define OVERWRITE_POLL_MS 100

static int probe_names_code(void *unused, const struct tctl_probe_status *status)
{
	(void)unused;
	return status->probe->flags & TCTL_RULE_STACK || rule_names_code(status->probe->text);
}

/* A reader that expects addresses of code from the start can name those of a brief process. */
static bool expects_code(struct tctl *tctl, const struct request *request)
{
	if (!request_has_rules(request))
		return tctl_query_probes(tctl, request->names[0], 0, probe_names_code, NULL) > 0;
	for (size_t i = 0; i < request->nr_keys; i++)
		if (rule_names_code(request->keys[i]))
			return true;
	return request->rule.flags & TCTL_RULE_STACK || rules_any(request, rule_names_code);
}

static uint32_t reader_flags(struct tctl *tctl, const struct request *request,
			     enum tctl_read_mode mode)
{
	bool waits = mode == TCTL_READ_LIVE || mode == TCTL_READ_TRIGGERED;
	bool counts = request->rule.flags & TCTL_RULE_STAT;
	uint32_t flags = waits && expects_code(tctl, request) ? TCTL_READER_STACKS : 0;

	if (request->open)
		flags |= TCTL_READER_OPEN;
	if (request->open || (mode == TCTL_READ_LIVE && !counts))
		flags |= TCTL_READER_FINISHES;
	return flags;
}

int sink_open(struct sink *sink, struct tctl *tctl, const struct request *request,
	      enum tctl_read_mode mode)
{
	struct tctl_reader_opts opts = {
		.size = sizeof(opts),
		.mode = mode,
		.flags = reader_flags(tctl, request, mode),
	};

	*sink = (struct sink){
		.stdout_fd = -1,
		.table.fd = STDOUT_FILENO,
		.only_open = request->open,
		.triggered = mode == TCTL_READ_TRIGGERED,
	};
	sink->reader = tctl_reader_open(tctl, request->names[0], &opts);
	return sink->reader ? 0 : cli_library_error(NULL);
}

/* Takes the result of writing, and returns whether to go on. */
static bool check_write(struct sink *sink, int err)
{
	if (err == -EPIPE)
		sink->closed = true;
	else if (err && !sink->failed && sink->writer)
		sink->failed = cli_library_error(NULL);
	else if (err && !sink->failed)
		sink->failed = cli_error("cannot write the output: %s", strerror(-err));
	return !err;
}

int sink_begin_file(struct sink *sink, const struct request *request, const char *path)
{
	struct tctl_writer_opts opts = {
		.size = sizeof(opts),
		.flags = request->zstd ? TCTL_WRITER_ZSTD : 0,
		.max_size = request->max_size,
		.max_files = request->max_files,
	};

	if (!strcmp(path, "-"))
		sink->stdout_fd = STDOUT_FILENO;
	sink->writer = tctl_writer_open(path, sink->reader, &opts);
	if (!sink->writer)
		return cli_library_error(NULL);
	tctl_writer_on_interrupt(sink->writer, sink->interrupted, sink->context);
	return 0;
}

void sink_end_file(struct sink *sink, bool keep)
{
	if (sink->writer && keep)
		check_write(sink, tctl_writer_close(sink->writer));
	else if (sink->writer)
		tctl_writer_abort(sink->writer);
	sink->writer = NULL;
}

static int connect_format(struct sink *sink, const struct request *request)
{
	struct output_options options = {
		.hides_idle = tctl_reader_info(sink->reader)->flags & TCTL_INFO_ALL_PROCESSES,
		.expects_sched = tctl_reader_info(sink->reader)->flags & TCTL_INFO_SCHED,
		.folds = request->fold,
		.interrupted = sink->interrupted,
		.context = sink->context,
	};
	int err = output_open(&sink->output, output_format(request->format ?: "text"),
			      STDOUT_FILENO, request->output);

	if (!err)
		output_set_options(sink->output, &options);
	sink->shows_gaps = !request->output && !request_wants_json(request) &&
			   isatty(STDOUT_FILENO) && isatty(STDERR_FILENO);
	return err;
}

int sink_connect(struct sink *sink, const struct request *request)
{
	int err = 0;

	if (request->file)
		return sink_begin_file(sink, request, request->file);
	if (!request->output)
		sink->stdout_fd = STDOUT_FILENO;
	if (!sink->counts_only)
		err = connect_format(sink, request);
	else if (request->output)
		err = newfile_open(&sink->table, request->output);
	if (err && request->output)
		return cli_error("cannot create %s: %s", request->output, strerror(-err));
	return !check_write(sink, err);
}

int sink_close(struct sink *sink, bool started)
{
	const struct tctl_reader_info *info = tctl_reader_info(sink->reader);
	bool finish = started && !sink->closed;

	if (sink->output && finish)
		check_write(sink, output_close(sink->output));
	else if (sink->output)
		output_discard(sink->output);
	sink_end_file(sink, finish && !sink->triggered);
	check_write(sink, newfile_close(&sink->table));
	if (finish)
		cli_note_unknown(info);
	sink->missed_triggers = info->missed_triggers;
	sink->undecided_trees = info->undecided_trees;
	sink->superseded_spans = info->superseded_spans;
	tctl_reader_close(sink->reader);
	return sink->failed ? EXIT_FAILURE : 0;
}

static void count_loss(struct sink *sink, uint32_t cause, uint64_t count)
{
	bool is_readers = cause == TCTL_LOST_TREE || cause == TCTL_LOST_SPAN;

	/* A flight recorder is meant to overwrite, and its notices go the same way. */
	if (sink->triggered && (cause == TCTL_LOST_OVERWRITTEN || cause == TCTL_LOST_NOTICE))
		return;
	/* Where calls are counted, sink_read_session() takes the module's losses. */
	if (sink->counts_only && !is_readers)
		return;
	/* A cause that only a later module knows is a loss all the same. */
	sink->lost[is_readers || cause <= TCTL_LOST_FROZEN ? cause : TCTL_LOST_FULL] += count;
}

static void count_open(struct sink *sink, const struct tctl_event *event)
{
	if (event->probe->flags & TCTL_RULE_BEGINS_SPAN)
		sink->open_spans += event->open.count;
	else
		sink->open_calls += event->open.count;
	if (event->flags & TCTL_EVENT_INEXACT)
		sink->open_inexact += event->open.count;
}

/* Counts an event that is no entry, exit or marker. Returns whether to pass it on. */
static bool count_other_event(struct sink *sink, const struct tctl_event *event)
{
	switch (event->type) {
	case TCTL_EVENT_SPAN:
		sink->events++;
		return true;
	case TCTL_EVENT_OPEN:
		count_open(sink, event);
		return true;
	case TCTL_EVENT_THROTTLE:
		sink->throttled = true;
		return true;
	case TCTL_EVENT_RULES:
		return event->rules.generation != sink->own_generation;
	case TCTL_EVENT_FORK:
		sink->forks++;
		return true;
	case TCTL_EVENT_LOST:
		count_loss(sink, event->lost.cause, event->lost.count);
		return true;
	case TCTL_EVENT_GAP:
		if (!(sink->gaps_told & gap_bit(event->gap.cause)) && !sink->shows_gaps)
			cli_note_gap(event->gap.cause, event->probe, event->pid);
		sink->gaps_told |= gap_bit(event->gap.cause);
		sink->gaps |= sink->gaps_told;
		return true;
	default:
		return true;
	}
}

/* Ends a round, for which tctl_reader_next() has returned @result. */
static bool end_round(struct sink *sink, int result)
{
	int err = 0;

	sink->interrupted_round = false;
	if (result < 0) {
		sink->failed = cli_library_error(NULL);
		return false;
	}
	if (sink->output)
		err = output_flush(sink->output);
	else if (sink->writer)
		err = tctl_writer_flush(sink->writer);
	return check_write(sink, err);
}

bool sink_round_from(struct sink *sink, const struct tctl_event *event, bool interruptible)
{
	int got, err = 0;

	do {
		if (event->type <= TCTL_EVENT_MARKER)
			sink->events++;
		else if (!count_other_event(sink, event))
			continue;
		if (sink->output)
			err = output_event(sink->output, event);
		else if (sink->writer)
			err = tctl_writer_add_run(sink->writer, event);
		if (err < 0)
			return check_write(sink, err);
		sink->events += err;
		if (stop_signal && interruptible) {
			sink->interrupted_round = true;
			return false;
		}
	} while ((got = tctl_reader_next(sink->reader, &event)) > 0);
	return end_round(sink, got);
}

bool sink_round(struct sink *sink, bool interruptible)
{
	const struct tctl_event *event;
	int got = tctl_reader_next(sink->reader, &event);

	return got > 0 ? sink_round_from(sink, event, interruptible) : end_round(sink, got);
}

/* A round ends with the events that were there when it began, however late it is resumed. */
void sink_catch_up(struct sink *sink)
{
	if (!sink->interrupted_round || sink_round(sink, false))
		sink_round(sink, false);
}

void sink_drain(struct sink *sink)
{
	while (sink_works(sink) && sink_round(sink, false))
		if (tctl_reader_state(sink->reader) >= TCTL_READER_DESTROYED)
			break;
}

/* The events are complete without the open calls, so a failure ends only a run with --open. */
void sink_finish(struct sink *sink)
{
	if (!sink_works(sink) || !tctl_reader_finish(sink->reader))
		return;
	if (sink->only_open)
		sink->failed = cli_library_error(NULL);
	else
		cli_note("warning: calls that are still running are not shown: %s",
			 tctl_last_error()->message);
}

void sink_wait(struct sink *sink, uint64_t deadline)
{
	int ms = sink->output ? output_timeout(sink->output) : -1;

	if (sink->overwrites && (ms < 0 || ms > OVERWRITE_POLL_MS))
		ms = OVERWRITE_POLL_MS;
	if (ms >= 0)
		deadline = cli_now() + ms * NS_PER_MS;
	check_write(sink, stop_wait(tctl_reader_fd(sink->reader), POLLIN, sink->stdout_fd,
				    deadline));
}

uint64_t sink_lost(const struct sink *sink)
{
	uint64_t sum = 0;

	for (size_t cause = 0; cause < ARRAY_SIZE(sink->lost); cause++)
		if (cause != TCTL_LOST_NOTICE)
			sum += sink->lost[cause];
	return sum;
}

static int keep_session(void *context, const struct tctl_session *session)
{
	struct sink *sink = context;

	sink->gaps |= session->gaps;
	sink->session_hits = session->hits;
	if (sink->counts_only)
		memcpy(sink->lost, session->lost,
		       MIN(session->nr_lost, TCTL_LOST_TREE) * sizeof(*sink->lost));
	return 0;
}

int sink_read_session(struct sink *sink, struct tctl *tctl, const char *session)
{
	unsigned int flags = sink->only_open || sink->triggered ? TCTL_QUERY_HITS : 0;

	return tctl_query_sessions(tctl, session, flags, keep_session, sink);
}
