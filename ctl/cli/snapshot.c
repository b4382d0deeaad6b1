// SPDX-License-Identifier: GPL-2.0-only
/*
 * tracectl snapshot copies what the rings of a session hold to a trace file, and
 * leaves it there. With --wait, it takes what led up to each trigger instead.
 */
#include "cli/closing.h"
#include "cli/help.h"
#include "cli/recorder.h"
#include "cli/stop.h"

const char help_snapshot[] =
"Usage: tracectl snapshot NAME -o FILE [OPTION...]\n"
"\n"
"Copies what a session holds to a trace file, without stopping or emptying it.\n"
"With --on-full overwrite, that is the recent past: a flight recorder. If a rule\n"
"of 'enable --snapshot-on' has fired, the file ends at its event, and the session\n"
"stays frozen until --wait takes that snapshot.\n"
"\n"
"Options:\n"
HELP_FILE
"      --wait                 wait for the trigger, take what led up to it, and\n"
"                             let the session record again\n"
HELP_COUNT
"  -d, --duration TIME        wait for no longer than TIME\n"
"\n"
"Examples:\n"
"  tracectl snapshot blackbox -o incident.trace\n"
"  tracectl snapshot blackbox -o - | tracectl report - --format tree\n"
"  tracectl snapshot blackbox -o slow.trace --wait --count 10\n";

static int copy_session(struct tctl *tctl, const struct request *request)
{
	struct sink sink;
	int status;

	if (sink_open(&sink, tctl, request, TCTL_READ_SNAPSHOT))
		return EXIT_FAILURE;
	status = sink_connect(&sink, request);
	stop_catch_signals(0);
	if (!status)
		sink_drain(&sink);
	sink_read_session(&sink, tctl, request->names[0]);
	if (!status && tctl_reader_info(sink.reader)->triggers)
		cli_note("the trigger has fired, and the snapshot ends there; the session stays frozen until 'tracectl snapshot --wait'");
	status |= sink_close(&sink, !status);
	if (!status)
		closing_print(&sink);
	return status;
}

static int is_trigger(void *unused, const struct tctl_probe_status *status)
{
	(void)unused;
	return status->probe->flags & TCTL_RULE_TRIGGER && status->state == TCTL_STATE_ENABLED;
}

/* The first look comes before the check, as a trigger may have been disabled since it fired. */
static void follow_triggers(struct tctl *tctl, struct recorder *recorder)
{
	const char *name = recorder->request->names[0];
	struct sink *sink = recorder->sink;

	if (!recorder_take(recorder))
		return;
	if (!tctl_query_probes(tctl, name, 0, is_trigger, NULL)) {
		sink->failed = cli_error("session '%s' has no trigger to wait for; add one with 'tracectl enable %s --snapshot-on RULE'",
					 name, name);
		return;
	}
	cli_note("waiting for a trigger of session %s", name);
	for (bool last = false; !last;) {
		if (!stop_signal)
			recorder_wait(recorder);
		last = stop_signal || tctl_reader_state(sink->reader) >= TCTL_READER_DESTROYED;
		if (!sink_works(sink) || !recorder_take(recorder))
			break;
	}
}

static int await_triggers(struct tctl *tctl, const struct request *request)
{
	struct recorder recorder;
	struct sink sink;

	if (sink_open(&sink, tctl, request, TCTL_READ_TRIGGERED))
		return EXIT_FAILURE;
	if (recorder_start(&recorder, &sink, request)) {
		sink_close(&sink, false);
		return EXIT_FAILURE;
	}
	stop_catch_signals(0);
	stop_after(request->duration);
	follow_triggers(tctl, &recorder);
	if (tctl_reader_state(sink.reader) == TCTL_READER_DESTROYED)
		cli_note("another command destroyed the session");
	sink_read_session(&sink, tctl, request->names[0]);
	sink_close(&sink, true);
	if (sink_works(&sink))
		recorder_note_shortfall(&recorder);
	closing_print(&sink);
	return sink.failed;
}

static int snapshot(struct tctl *tctl, const struct request *request)
{
	return request->wait ? await_triggers(tctl, request) : copy_session(tctl, request);
}

int cmd_snapshot(int argc, char **argv)
{
	static const struct syntax syntax = {
		.takes = TAKES_FILE | TAKES_WAIT | TAKES_COUNT | TAKES_DURATION,
		.names = { "a session" },
		.needs_file = true,
	};

	return request_run(&syntax, argc, argv, snapshot);
}
