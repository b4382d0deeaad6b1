// SPDX-License-Identifier: GPL-2.0-only
/*
 * tracectl snapshot copies what the rings of a session hold to a trace file, and
 * leaves it there.
 */
#include "cli/help.h"
#include "cli/sink.h"
#include "cli/stop.h"

const char help_snapshot[] =
"Usage: tracectl snapshot NAME -o FILE [--zstd]\n"
"\n"
"Copies what a session holds to a trace file, without stopping or emptying it.\n"
"With --on-full overwrite, that is the recent past: a flight recorder.\n"
"\n"
"Options:\n"
HELP_FILE
"\n"
"Examples:\n"
"  tracectl snapshot blackbox -o incident.trace\n"
"  tracectl snapshot blackbox -o - | tracectl report - --format tree\n";

static int snapshot(struct tctl *tctl, const struct request *request)
{
	struct sink sink;
	int status;

	if (sink_open(&sink, tctl, request, TCTL_READ_SNAPSHOT))
		return EXIT_FAILURE;
	status = sink_connect(&sink, request);
	stop_catch_signals(0);
	while (!status && sink_round(&sink, false))
		if (tctl_reader_state(sink.reader) >= TCTL_READER_DESTROYED)
			break;
	sink_read_session(&sink, tctl, request->names[0]);
	status |= sink_close(&sink, !status);
	if (!status)
		sink_summarise(&sink);
	return status;
}

int cmd_snapshot(int argc, char **argv)
{
	static const struct syntax syntax = {
		.takes = TAKES_FILE,
		.names = { "a session" },
		.needs_file = true,
	};

	return request_run(&syntax, argc, argv, snapshot);
}
