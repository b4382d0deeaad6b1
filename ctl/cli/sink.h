/* SPDX-License-Identifier: GPL-2.0-only */
/* Carries the events of a session to the terminal or to a trace file, and counts them. */
#ifndef TRACECTL_SINK_H
#define TRACECTL_SINK_H

#include "cli/request.h"
#include "uapi/record.h"
#include "util/newfile.h"

struct sink {
	struct tctl_reader *reader;
	struct output *output;		/* with neither of these two, events are dropped */
	struct tctl_writer *writer;
	struct newfile table;		/* where the counts go, if @counts_only */
	/* If set before sink_connect(), this is called when a signal interrupts a write. */
	void (*interrupted)(void *context);
	void *context;
	int stdout_fd;			/* -1 if the events go elsewhere */
	bool overwrites;		/* a session that overwrites wakes no reader */
	uint64_t own_generation;	/* of the run's own batch, which is not shown */
	bool counts_only;		/* the module counts the calls, and writes no hits */
	bool shows_gaps;		/* the output words them, on the terminal of the messages */
	bool closed;			/* nobody reads the pipe any more */
	bool failed;			/* the failure has been reported */
	uint64_t events;		/* entries, exits and markers */
	uint64_t forks;
	uint64_t lost[__TRACECTL_LOST_MAX];
	uint32_t gaps;			/* the gap_bit() of each cause that is known */
	uint32_t gaps_told;		/* those that the user has been warned of */
};

/* These return 0, or EXIT_FAILURE after a message. */
int sink_open(struct sink *sink, struct tctl *tctl, const struct request *request,
	      enum tctl_read_mode mode);
/* Chooses the destination: @request's trace file, or else its format on its output. */
int sink_connect(struct sink *sink, const struct request *request);
/* Finishes the output; unless @started, it leaves an existing file as it was. */
int sink_close(struct sink *sink, bool started);

/*
 * Passes on one round of events. Returns true at its end; false on failure, on
 * a closed pipe and, if @interruptible, as soon as there is a stop_signal.
 */
bool sink_round(struct sink *sink, bool interruptible);
/*
 * Sleeps as stop_wait() does, until the next round is due. @deadline is for a sink
 * that drops its events, as that of stat does.
 */
void sink_wait(struct sink *sink, uint64_t deadline);

static inline bool sink_works(const struct sink *sink)
{
	return !sink->closed && !sink->failed;
}

/* Returns how many hits were lost, for whatever cause. */
uint64_t sink_lost(const struct sink *sink);
/* Takes the gaps of @session, and its losses too if the events are dropped. */
int sink_read_session(struct sink *sink, struct tctl *tctl, const char *session);
/* Prints the closing line on stderr. */
void sink_summarise(const struct sink *sink);

#endif /* TRACECTL_SINK_H */
