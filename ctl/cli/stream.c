// SPDX-License-Identifier: GPL-2.0-only
/*
 * tracectl stream becomes the one reader of a named session, and prints or records its
 * events. The session stays as it is when the command ends.
 */
#include "cli/closing.h"
#include "cli/help.h"
#include "cli/stop.h"

const char help_stream[] =
"Usage: tracectl stream NAME [OPTION...]\n"
"\n"
"Takes the events of a session as they come, beginning with those that it holds,\n"
"until it is interrupted or the session is destroyed. A session has one reader at\n"
"a time, and the next one goes on where this one stopped.\n"
"\n"
"Options:\n"
"      --drain                take what is there now, and stop\n"
HELP_DURATION
HELP_OPEN
HELP_EVENT_FORMAT
HELP_FILE
HELP_ROTATION
"\n"
"Examples:\n"
"  tracectl stream web --format tree\n"
"  tracectl stream web --drain --format json\n"
"  tracectl stream web -o web.trace --zstd\n"
"  tracectl stream web -o web.trace --max-size 100M --max-files 20\n";

static int note_policy(void *context, const struct tctl_session *session)
{
	struct sink *sink = context;

	sink->overwrites = session->on_full == TCTL_FULL_OVERWRITE;
	return 0;
}

/*
 * The last round begins after the signal, so all that came before it is written. Once the
 * session is destroyed, only the reader still knows what is open.
 */
static void follow_session(struct sink *sink)
{
	bool destroyed = false;

	while (!stop_signal && !destroyed && sink_works(sink) && sink_round(sink, false)) {
		destroyed = tctl_reader_state(sink->reader) >= TCTL_READER_DESTROYED;
		if (!destroyed && !stop_signal)
			sink_wait(sink, 0);
	}
	if (destroyed && !sink->only_open)
		return;
	sink_finish(sink);
	if (sink_works(sink))
		sink_round(sink, false);
}

static int read_session(struct tctl *tctl, const struct request *request)
{
	const char *name = request->names[0];
	struct sink sink;

	if (sink_open(&sink, tctl, request, request->drain ? TCTL_READ_DRAIN : TCTL_READ_LIVE))
		return EXIT_FAILURE;
	if (sink_connect(&sink, request)) {
		sink_close(&sink, false);
		return EXIT_FAILURE;
	}
	stop_catch_signals(0);
	stop_after(request->duration);
	if (request->drain) {
		if (request->open)
			sink_finish(&sink);
		sink_drain(&sink);
	} else {
		/* If the session has just gone, the reader will tell. */
		tctl_query_sessions(tctl, name, 0, note_policy, &sink);
		cli_note("reading session %s", name);
		follow_session(&sink);
	}
	/* An earlier reader may have taken the event of a gap that still lasts. */
	sink_read_session(&sink, tctl, name);
	sink_close(&sink, true);
	closing_print(&sink);
	return sink.failed;
}

int cmd_stream(int argc, char **argv)
{
	static const struct syntax syntax = {
		.takes = TAKES_DRAIN | TAKES_DURATION | TAKES_EVENTS | TAKES_FILE | TAKES_OPEN |
			 TAKES_ROTATION,
		.names = { "a session" },
	};

	return request_run(&syntax, argc, argv, read_session);
}
