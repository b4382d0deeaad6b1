/* SPDX-License-Identifier: GPL-2.0-only */
/* Carries the events of a session to the terminal or to a trace file, and counts them. */
#ifndef TRACECTL_SINK_H
#define TRACECTL_SINK_H

#include "request.h"
#include "uapi/record.h"

struct sink {
	struct tctl_reader *reader;
	struct output *output;		/* with neither of these two, events are dropped */
	struct tctl_writer *writer;
	int stdout_fd;			/* -1 if the events go elsewhere */
	bool overwrites;		/* the session does, and so wakes no reader */
	uint64_t own_generation;	/* of a batch that is not worth a line */
	bool closed;			/* nobody reads the pipe any more */
	bool failed;			/* and it has been reported */
	uint64_t events;		/* entries, exits and markers */
	uint64_t forks;
	uint64_t lost[__TRACECTL_LOST_MAX];
};

/* These return 0, or EXIT_FAILURE after a message. */
int sink_open(struct sink *sink, struct tctl *tctl, const struct request *request,
	      enum tctl_read_mode mode);
/* Chooses the destination: @request's file, or else its format on stdout. */
int sink_connect(struct sink *sink, const struct request *request);
/* Finishes the output; unless @started, it leaves an existing file as it was. */
int sink_close(struct sink *sink, bool started);

/*
 * Passes on one round of events. Returns true at its end; false on failure, on
 * a closed pipe and, if @interruptible, as soon as there is a stop_signal.
 */
bool sink_round(struct sink *sink, bool interruptible);
/* As stop_wait(), until the next round is due; @deadline is for one that drops events. */
void sink_wait(struct sink *sink, uint64_t deadline);

static inline bool sink_works(const struct sink *sink)
{
	return !sink->closed && !sink->failed;
}

/* Hits that were lost, for whatever cause. */
uint64_t sink_lost(const struct sink *sink);
/* The last line on stderr. */
void sink_summarise(const struct sink *sink);

#endif /* TRACECTL_SINK_H */
