// SPDX-License-Identifier: GPL-2.0-only
/*
 * The loop that takes events from a session's reader and gives them to a format or to
 * a trace file. It counts events and losses on the way, for the closing line. trace,
 * record, stat, stream and snapshot all use it.
 */
#include <errno.h>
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

int sink_open(struct sink *sink, struct tctl *tctl, const struct request *request,
	      enum tctl_read_mode mode)
{
	struct tctl_reader_opts opts = {
		.size = sizeof(opts),
		.mode = mode,
		.flags = mode == TCTL_READ_LIVE && expects_code(tctl, request) ?
			 TCTL_READER_STACKS : 0,
	};

	*sink = (struct sink){ .stdout_fd = -1, .table.fd = STDOUT_FILENO };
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

static int connect_writer(struct sink *sink, const struct request *request)
{
	struct tctl_writer_opts opts = {
		.size = sizeof(opts),
		.flags = request->zstd ? TCTL_WRITER_ZSTD : 0,
	};

	if (!strcmp(request->file, "-"))
		sink->stdout_fd = STDOUT_FILENO;
	sink->writer = tctl_writer_open(request->file, sink->reader, &opts);
	if (!sink->writer)
		return cli_library_error(NULL);
	tctl_writer_on_interrupt(sink->writer, sink->interrupted, sink->context);
	return 0;
}

static int connect_format(struct sink *sink, const struct request *request)
{
	struct output_options options = {
		.hides_idle = tctl_reader_info(sink->reader)->flags & TCTL_INFO_ALL_PROCESSES,
		.expects_sched = tctl_reader_info(sink->reader)->flags & TCTL_INFO_SCHED,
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
		return connect_writer(sink, request);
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
	bool finish = started && !sink->closed;

	if (sink->output && finish)
		check_write(sink, output_close(sink->output));
	else if (sink->output)
		output_discard(sink->output);
	if (sink->writer && finish)
		check_write(sink, tctl_writer_close(sink->writer));
	else if (sink->writer)
		tctl_writer_abort(sink->writer);
	check_write(sink, newfile_close(&sink->table));
	if (finish)
		cli_note_unknown(tctl_reader_info(sink->reader));
	tctl_reader_close(sink->reader);
	return sink->failed ? EXIT_FAILURE : 0;
}

/* Counts an event that is no hit. Returns whether to pass it on. */
static bool note_notice(struct sink *sink, const struct tctl_event *event)
{
	uint32_t cause;

	switch (event->type) {
	case TCTL_EVENT_RULES:
		return event->rules.generation != sink->own_generation;
	case TCTL_EVENT_FORK:
		sink->forks++;
		return true;
	case TCTL_EVENT_LOST:
		/* A cause that only a later module knows is a loss all the same. */
		cause = event->lost.cause < ARRAY_SIZE(sink->lost) ? event->lost.cause :
								     TCTL_LOST_FULL;
		if (!sink->counts_only)
			sink->lost[cause] += event->lost.count;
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

bool sink_round(struct sink *sink, bool interruptible)
{
	const struct tctl_event *event;
	int got, err = 0;

	while ((got = tctl_reader_next(sink->reader, &event)) > 0) {
		if (event->type <= TCTL_EVENT_MARKER)
			sink->events++;
		else if (!note_notice(sink, event))
			continue;
		if (sink->output)
			err = output_event(sink->output, event);
		else if (sink->writer)
			err = tctl_writer_add_run(sink->writer, event);
		if (err < 0)
			return check_write(sink, err);
		sink->events += err;
		if (stop_signal && interruptible)
			return false;
	}
	if (got < 0) {
		sink->failed = cli_library_error(NULL);
		return false;
	}
	if (sink->output)
		err = output_flush(sink->output);
	else if (sink->writer)
		err = tctl_writer_flush(sink->writer);
	return check_write(sink, err);
}

void sink_wait(struct sink *sink, uint64_t deadline)
{
	int ms = sink->output ? output_timeout(sink->output) : -1;

	if (sink->overwrites && (ms < 0 || ms > OVERWRITE_POLL_MS))
		ms = OVERWRITE_POLL_MS;
	if (ms >= 0)
		deadline = cli_now() + ms * NS_PER_MS;
	check_write(sink, stop_wait(tctl_reader_fd(sink->reader), sink->stdout_fd, deadline));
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
	if (sink->counts_only)
		memcpy(sink->lost, session->lost,
		       MIN(session->nr_lost, ARRAY_SIZE(sink->lost)) * sizeof(*sink->lost));
	return 0;
}

int sink_read_session(struct sink *sink, struct tctl *tctl, const char *session)
{
	return tctl_query_sessions(tctl, session, 0, keep_session, sink);
}

void sink_summarise(const struct sink *sink)
{
	char causes[ARRAY_SIZE(sink->lost) * 40] = "", gaps[GAP_CAUSES_SIZE];
	size_t used = 0;

	if (!sink_works(sink))
		return;
	if (sink->lost[TCTL_LOST_FULL])
		cli_note("the rings overflowed; try a larger --buffer, a predicate or --sample");
	if (sink->lost[TCTL_LOST_MISSED])
		cli_note("the kernel's hooks missed calls; trace fewer functions, use --entry-only, or raise the module parameter max_kernel_calls");
	for (uint32_t untold = sink->gaps & ~sink->gaps_told; untold; untold &= untold - 1)
		cli_note_gap(__builtin_ctz(untold), NULL, 0);
	if (sink->lost[TCTL_LOST_NOTICE] && !sink->counts_only)
		cli_note("%s such as fork and exec did not fit in the rings",
			 COUNT(sink->lost[TCTL_LOST_NOTICE], "event"));
	for (size_t cause = 0; cause < ARRAY_SIZE(sink->lost); cause++)
		if (sink->lost[cause] && cause != TCTL_LOST_NOTICE)
			used += snprintf(causes + used, sizeof(causes) - used, "%s%s: %" PRIu64,
					 used ? ", " : " (", tctl_lost_cause_name(cause),
					 sink->lost[cause]);
	cli_note("%s %s, %" PRIu64 " lost%s%s%s%s%s",
		 COUNT(sink->events, sink->counts_only ? "call" : "event"),
		 sink->counts_only ? "counted" : "recorded", sink_lost(sink), causes, used ? ")" : "",
		 sink->gaps ? ", and an unknown number unseen (gaps: " : "",
		 format_gap_causes(gaps, sink->gaps, false), sink->gaps ? ")" : "");
}
