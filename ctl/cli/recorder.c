// SPDX-License-Identifier: GPL-2.0-only
/*
 * Waits for the triggers of a session, and writes what led up to each.
 *
 * The module freezes the rings at a trigger, so nothing is read meanwhile, and it does
 * not matter how late this process wakes. The reader then copies the rings and lets the
 * session record again, and the round that it gives becomes one file.
 */
#include <poll.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/recorder.h"
#include "cli/stop.h"

#define EMPTY_SCOPE_POLL (200 * NS_PER_MS)

static uint32_t files_wanted(const struct recorder *recorder)
{
	return recorder->request->count ?: 1;
}

static char *next_path(const struct recorder *recorder)
{
	const char *path = recorder->request->file;

	if (files_wanted(recorder) == 1)
		return cli_need(strdup(path));
	return cli_need(tctl_numbered_path(path, recorder->taken + 1));
}

static bool is_written_in_place(const char *path)
{
	struct stat st;

	return !strcmp(path, "-") || (!lstat(path, &st) && !S_ISREG(st.st_mode));
}

/*
 * Numbered files of an earlier run would be overwritten, or pass for files of this one. A
 * writer that rotates names its files alike, and refuses to open if any is there.
 */
static int check_numbered_files(struct sink *sink, struct request request)
{
	int status;

	request.max_size = INT64_MAX;
	status = sink_begin_file(sink, &request, request.file);
	sink_end_file(sink, false);
	return status;
}

/*
 * The wait may take days and end in SIGKILL, so no temporary file is kept meanwhile. A pipe
 * does stay open, because its reader would take the closing for the end.
 */
int recorder_start(struct recorder *recorder, struct sink *sink, const struct request *request)
{
	*recorder = (struct recorder){ .sink = sink, .request = request };
	if (files_wanted(recorder) > 1)
		return check_numbered_files(sink, *request);
	if (sink_begin_file(sink, request, request->file))
		return EXIT_FAILURE;
	if (!is_written_in_place(request->file))
		sink_end_file(sink, false);
	return 0;
}

static void write_snapshot(struct recorder *recorder, const struct tctl_event *first)
{
	struct sink *sink = recorder->sink;
	uint64_t before = sink->events;
	char *path = next_path(recorder);

	if (!sink->writer && sink_begin_file(sink, recorder->request, path))
		sink->failed = true;
	else
		sink_end_file(sink, sink_round_from(sink, first, false));
	if (sink_works(sink)) {
		recorder->taken++;
		cli_note("the trigger fired: wrote %s to %s", COUNT(sink->events - before, "event"),
			 strcmp(path, "-") ? path : "standard output");
	}
	free(path);
}

bool recorder_take(struct recorder *recorder)
{
	struct sink *sink = recorder->sink;
	const struct tctl_event *event;
	int got = tctl_reader_next(sink->reader, &event);

	if (got < 0)
		sink->failed = cli_library_error(NULL);
	else if (got)
		write_snapshot(recorder, event);
	return sink_works(sink) && recorder->taken < files_wanted(recorder);
}

/* The descriptor stays ready for as long as the scope is empty, so then only the clock serves. */
void recorder_wait(struct recorder *recorder)
{
	struct sink *sink = recorder->sink;
	bool empty = tctl_reader_state(sink->reader) == TCTL_READER_EMPTY;

	if (stop_wait(empty ? -1 : tctl_reader_fd(sink->reader), POLLIN, sink->stdout_fd,
		      empty ? cli_now() + EMPTY_SCOPE_POLL : 0))
		sink->closed = true;
}

void recorder_note_shortfall(const struct recorder *recorder)
{
	if (!recorder->taken)
		cli_note("the trigger did not fire, so no file was written");
	else if (recorder->taken < files_wanted(recorder))
		cli_note("only %u of the %u snapshots were taken", recorder->taken,
			 files_wanted(recorder));
}
