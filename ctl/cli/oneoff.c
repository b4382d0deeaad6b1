// SPDX-License-Identifier: GPL-2.0-only
/*
 * Runs trace, record and stat from start to end.
 *
 * One batch creates a session, attaches the scope and enables the rules. The session
 * is owned by the connection, so it goes away even if tracectl is killed. Events are
 * read until a signal comes, the time is up, or the scope is empty. The session is
 * then destroyed before its rings are drained, so that the closing counts are exact.
 * If the end comes while a write waits, the session is destroyed from within that write.
 *
 * With a trigger, the rings are read only when it has fired, and the run also ends when
 * it has all its snapshots.
 */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "cli/closing.h"
#include "cli/oneoff.h"
#include "cli/rule_text.h"
#include "cli/stop.h"
#include "uapi/netlink.h"

#define BUFFER_MOST	(8 << 20)
#define BUFFER_LEAST	TRACECTL_MIN_BLOCK_BUFFER
#define BUFFERS_TOTAL	(128 << 20)
#define SHARE_OF_RAM	32

/* So many probes are named in a warning; the rest are counted. */
#define MAX_NAMED	5

static uint64_t default_buffer(void)
{
	uint64_t total = (uint64_t)sysconf(_SC_PHYS_PAGES) * getpagesize() / SHARE_OF_RAM;
	uint64_t cpus = sysconf(_SC_NPROCESSORS_CONF), size = BUFFER_MOST;

	if (total > BUFFERS_TOTAL)
		total = BUFFERS_TOTAL;
	while (size > BUFFER_LEAST && size * cpus > total)
		size /= 2;
	return size;
}

/* Fills in what a named session would have been told by several commands. */
static void complete_request(struct oneoff *run)
{
	struct request *request = &run->request;
	struct tctl_scope_opts scope = { .kind = TCTL_SCOPE_ALL };

	/* A PID alone is not unique: there are namespaces. */
	snprintf(run->session, sizeof(run->session), "%s-%d-%06x", request->verb, getpid(),
		 (unsigned int)cli_now() & 0xffffff);
	request->names[0] = run->session;
	request->create.flags = TCTL_SESSION_OWNED;
	if (request->nr_triggers)
		request->create.on_full = TCTL_FULL_OVERWRITE;
	if (run->mode->report && !rules_have_span(request))
		request->create.buffer = TRACECTL_MIN_BUFFER;
	else if (!request->create.buffer)
		request->create.buffer = default_buffer();

	run->child_is_timer = request->command && request->nr_scopes;
	if (request->command)
		scope = (struct tctl_scope_opts){
			.kind = TCTL_SCOPE_PROCESS,
			.pid = run->child.pid,
			.path = run->child.path,
			.flags = TCTL_SCOPE_ON_EXEC,
		};
	if (!request->nr_scopes)
		request_add_scope(request, scope, NULL);
}

static int open_session(struct oneoff *run)
{
	struct request *request = &run->request;
	struct change *change = &run->change;

	return verb_create.stage(change, request) ?: verb_attach.stage(change, request) ?:
	       verb_enable.stage(change, request) ?: change_commit(change, 0) ?:
	       sink_open(&run->sink, change->tctl, request,
			 request->nr_triggers ? TCTL_READ_TRIGGERED : TCTL_READ_LIVE);
}

struct troubles {
	FILE *lines;
	size_t throttled;
	size_t missing;
};

static int find_trouble(void *context, const struct tctl_probe_status *status)
{
	struct troubles *troubles = context;

	if (status->state == TCTL_STATE_THROTTLED && ++troubles->throttled <= MAX_NAMED)
		fprintf(troubles->lines,
			"%s was switched off: it was hit over %u times a second (--max-rate)\n",
			status->probe->spec, status->probe->max_rate);
	if (status->missed && ++troubles->missing <= MAX_NAMED)
		fprintf(troubles->lines, "the kernel's hook for %s missed up to %s\n",
			status->probe->spec, COUNT(status->missed, "call"));
	return 0;
}

/*
 * Listing the probes takes time, so it is left out where none can be in trouble. The
 * lines are printed later, because stderr may be a full pipe too.
 */
static void find_troubles(struct oneoff *run)
{
	bool possible = run->request.rule.max_rate || run->sink.lost[TCTL_LOST_MISSED];
	struct troubles troubles = {};
	size_t size;

	for (size_t i = 0; i < run->change.nr_ops; i++)
		possible |= run->change.ops[i].kernel_exits;
	if (!possible)
		return;
	troubles.lines = cli_need(open_memstream(&run->troubles, &size));
	if (tctl_query_probes(run->change.tctl, run->session, 0, find_trouble, &troubles))
		fprintf(troubles.lines, "%s\n", tctl_last_error()->message);
	if (troubles.throttled > MAX_NAMED)
		fprintf(troubles.lines, "%zu probes in all were switched off\n", troubles.throttled);
	if (troubles.missing > MAX_NAMED)
		fprintf(troubles.lines, "the hooks of %zu probes in all missed calls\n",
			troubles.missing);
	fclose(troubles.lines);
}

static void note_troubles(struct oneoff *run)
{
	for (char *rest = run->troubles; rest && *rest;)
		cli_note("%s", strsep(&rest, "\n"));
}

static void check_report(struct oneoff *run, int err)
{
	if (err == -EPIPE)
		run->sink.closed = true;
	else if (err)
		run->sink.failed = true;
}

static void collect_counts(struct oneoff *run)
{
	uint64_t now = cli_now();

	run->period = now - run->collected;
	run->collected = now;
	check_report(run, run->mode->collect(run));
}

static void print_report(struct oneoff *run)
{
	if (sink_works(&run->sink))
		check_report(run, run->mode->report(run));
}

static void destroy_session(struct oneoff *run)
{
	struct tctl_batch *batch = cli_need(tctl_batch_new(run->change.tctl));
	bool failed;

	cli_progress_timed("removing probes", run->change.switch_time);
	failed = tctl_batch_destroy(batch, run->session) < 0 || tctl_batch_commit(batch, 0);
	cli_progress_end();
	if (failed)
		run->sink.failed = cli_library_error(NULL);
	tctl_batch_free(batch);
}

/* Takes from the session what goes with it, and destroys it. This writes no output. */
static void remove_probes(struct oneoff *run)
{
	struct sink *sink = &run->sink;

	stop_interrupts_end();
	run->removed = true;
	/* The reader counts spans, so it must have seen all their hits. */
	if (sink_works(sink) && sink->counts_only)
		sink_catch_up(sink);
	if (sink_works(sink) && sink->counts_only)
		collect_counts(run);
	else if (sink_works(sink))
		sink_read_session(sink, run->change.tctl, run->session);
	if (sink_works(sink))
		find_troubles(run);
	if (!sink->counts_only && !sink->triggered)
		sink_finish(sink);
	destroy_session(run);
}

static bool is_over(const struct oneoff *run)
{
	return stop_signal || (run->child_is_timer && child_has_exited(&run->child));
}

/* The probes go on time even while a write waits for a consumer that has stopped reading. */
static void on_interrupted_write(void *context)
{
	struct pollfd messages = { .fd = STDERR_FILENO, .events = POLLOUT };
	struct oneoff *run = context;

	if (run->removed || run->ended_elsewhere || !is_over(run))
		return;
	remove_probes(run);
	if (run->request.command && stop_signal == SIGALRM)
		child_terminate(&run->child);
	if (poll(&messages, 1, 0) > 0)
		cli_note("the probes are removed; the rest of the output waits to be read");
}

static int start_run(struct oneoff *run)
{
	const struct request *request = &run->request;
	const struct tctl_changes *changes = tctl_batch_changes(run->change.batch, TCTL_ALL_OPS);

	if (!request->file && !request_wants_json(request))
		run->sink.own_generation = changes->generation;
	run->sink.overwrites = request->create.on_full == TCTL_FULL_OVERWRITE;
	run->sink.counts_only = run->mode->report;
	run->sink.interrupted = on_interrupted_write;
	run->sink.context = run;
	if (run->sink.triggered ? recorder_start(&run->recorder, &run->sink, request) :
				  sink_connect(&run->sink, request))
		return EXIT_FAILURE;
	stop_interrupts_begin(run->child_is_timer);
	stop_catch_signals(run->child.pid);
	run->collected = cli_now();
	stop_after(request->duration);
	cli_note("tracing %s%s", COUNT(changes->enabled, "probe"),
		 !request->command && !request->duration && isatty(STDERR_FILENO) ?
		 "; Ctrl-C ends it" : "");
	return request->command ? child_exec(&run->child) : 0;
}

/* Returns the state of the session when the run ended. */
static enum tctl_reader_state follow_session(struct oneoff *run)
{
	uint64_t interval = run->request.interval, due = interval ? cli_now() + interval : 0;
	struct sink *sink = &run->sink;

	while (!stop_signal && sink_works(sink) && sink_round(sink, true) && !run->removed) {
		enum tctl_reader_state state = tctl_reader_state(sink->reader);

		if (state != TCTL_READER_LIVE)
			return state;
		if (is_over(run))
			break;
		if (due && cli_now() >= due) {
			collect_counts(run);
			print_report(run);
			due += ((cli_now() - due) / interval + 1) * interval;
		}
		if (sink_works(sink))
			sink_wait(sink, due);
	}
	return TCTL_READER_LIVE;
}

/* One more look follows the end, for a trigger that fired just before it. */
static enum tctl_reader_state follow_triggers(struct oneoff *run)
{
	enum tctl_reader_state state = TCTL_READER_LIVE;

	for (bool last = false, more = true; more && !last && sink_works(&run->sink);) {
		last = is_over(run) || state != TCTL_READER_LIVE;
		more = recorder_take(&run->recorder);
		state = tctl_reader_state(run->sink.reader);
		if (more && !is_over(run) && state == TCTL_READER_LIVE)
			recorder_wait(&run->recorder);
	}
	return state;
}

static bool has_predicate(const char *rule)
{
	return strstr(rule, " if");
}

static const char *likely_silence(const struct request *request)
{
	bool filtered = request->rule.slower_than || request->rule.sample > 1;

	for (size_t i = 0; i < request->nr_roots; i++)
		filtered |= has_predicate(request->roots[i]);
	if (request->nr_roots && filtered)
		return "no call of --under's rule passed the filters, and the other rules count only within one that does";
	if (request->nr_roots)
		return "no call of --under's rule began while it was traced, and the other rules count only within one";
	if (filtered || rules_any(request, has_predicate))
		return "no call passed the filters";
	if (rules_have_span(request) && !request->open && !request->nr_triggers)
		return "no span both began and ended while it was traced";
	return "nothing in the scope reached a probe";
}

/* That nothing is open is an answer. So is a trigger that stays quiet while other rules fire. */
static void explain_silence(struct oneoff *run)
{
	const struct request *request = &run->request;
	const struct sink *sink = &run->sink;
	bool expects_events = !sink->only_open && !sink->triggered;

	if (sink->events || sink->open_calls || sink->open_spans || sink_lost(sink) || sink->gaps ||
	    (!expects_events && sink->session_hits))
		return;
	if (tctl_batch_explain(run->change.batch) <= 0)
		cli_note("%s%s", expects_events ? "no events: " : "", likely_silence(request));
	if (sink->forks && !request->follow &&
	    (request->scopes[0].opts.pid || request->scopes[0].opts.kind == TCTL_SCOPE_COMM))
		cli_note("the children that were started were not traced; add --follow");
}

/* The events stop before the rings are emptied, so that recorded plus lost is exact. */
static void finish_run(struct oneoff *run, enum tctl_reader_state state)
{
	struct sink *sink = &run->sink;

	run->ended_elsewhere = state != TCTL_READER_LIVE && !run->removed;
	if (state == TCTL_READER_DESTROYED && !run->removed) {
		stop_interrupts_end();
		cli_note("another command destroyed the session");
		if (sink->only_open) {
			sink_finish(sink);
			sink_drain(sink);
		}
		return;
	}
	if (!run->removed)
		remove_probes(run);
	if (sink->counts_only)
		print_report(run);
	note_troubles(run);
	if (!sink->triggered)
		sink_drain(sink);
}

static int run_session(struct oneoff *run)
{
	int status;

	complete_request(run);
	if (change_open(&run->change))
		return EXIT_FAILURE;
	status = open_session(run);
	if (status)
		goto disconnect;
	status = start_run(run);
	if (status) {
		stop_interrupts_end();
		sink_close(&run->sink, false);
		goto disconnect;
	}
	finish_run(run, run->sink.triggered ? follow_triggers(run) : follow_session(run));
	status = sink_close(&run->sink, true);
	if (sink_works(&run->sink))
		explain_silence(run);
	if (sink_works(&run->sink) && run->sink.triggered)
		recorder_note_shortfall(&run->recorder);
	closing_print(&run->sink);
disconnect:
	change_close(&run->change);
	return status;
}

/* The fork comes before the connection, which the command must not inherit. */
static int trace_command(struct oneoff *run)
{
	int status = child_fork(&run->child, run->request.command), own;

	if (status)
		return status;
	status = run_session(run);
	/* A signal has reached the command too, and what it does then is up to it. */
	if (!run->ended_elsewhere && (!stop_signal || stop_signal == SIGALRM))
		child_terminate(&run->child);
	own = child_wait(&run->child);
	return status == EXIT_FAILURE ? EXIT_CANCELED : status ?: own;
}

static bool has_command(int argc, char **argv)
{
	for (int i = 1; i < argc - 1; i++)
		if (!strcmp(argv[i], "--"))
			return true;
	return false;
}

int oneoff_run(const struct oneoff_mode *mode, int argc, char **argv)
{
	struct oneoff run = { .mode = mode };
	int status = request_parse(&run.request, &mode->syntax, argc, argv);

	if (!status && run.request.session)
		status = request_connect(&run.request, mode->show_session);
	else if (!status)
		status = run.request.command ? trace_command(&run) : run_session(&run);
	else if (has_command(argc, argv))
		status = EXIT_CANCELED;
	free(run.troubles);
	request_free(&run.request);
	return status;
}
