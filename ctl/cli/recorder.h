/* SPDX-License-Identifier: GPL-2.0-only */
/* Writes a trace file for each trigger of a session: record --snapshot-on and snapshot --wait. */
#ifndef TRACECTL_RECORDER_H
#define TRACECTL_RECORDER_H

#include "cli/sink.h"

struct recorder {
	struct sink *sink;		/* opened with TCTL_READ_TRIGGERED */
	const struct request *request;
	uint32_t taken;			/* the files that are written */
};

/* Checks that the first file can be made. Returns 0, or EXIT_FAILURE after a message. */
int recorder_start(struct recorder *recorder, struct sink *sink, const struct request *request);
/* Writes a file if a trigger has fired. Returns whether more files are wanted and possible. */
bool recorder_take(struct recorder *recorder);
/* Sleeps as stop_wait() does, until a trigger fires or the state of the session changes. */
void recorder_wait(struct recorder *recorder);
/* Says so if there are fewer files than were asked for. */
void recorder_note_shortfall(const struct recorder *recorder);

#endif /* TRACECTL_RECORDER_H */
