/* SPDX-License-Identifier: GPL-2.0-only */
/* Carries the events of a session to the terminal or to a trace file, and counts them. */
#ifndef TRACECTL_SINK_H
#define TRACECTL_SINK_H

#include "cli/request.h"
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
	bool only_open;			/* the reader gives only what is unfinished at the end */
	bool triggered;			/* it gives only what led up to a trigger */
	bool interrupted_round;		/* the reader has more of the round that was left */
	bool closed;			/* nobody reads the pipe any more */
	bool failed;			/* the failure has been reported */
	uint64_t events;		/* entries, exits, markers and spans */
	uint64_t open_calls;
	uint64_t open_spans;
	uint64_t open_inexact;		/* those of both whose end may have been lost */
	uint64_t session_hits;		/* known only if the reader withholds hits */
	uint64_t forks;
	bool throttled;			/* a probe was switched off */
	uint64_t lost[TCTL_LOST_SPAN + 1];
	/* These three are the reader's, and sink_close() takes them. */
	uint64_t missed_triggers;
	uint64_t undecided_trees;
	uint64_t superseded_spans;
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

/* For a sink that writes one trace file after another; it needs no sink_connect(). */
int sink_begin_file(struct sink *sink, const struct request *request, const char *path);
/* Unless @keep, a file that has had no event is not made, and an older one stays. */
void sink_end_file(struct sink *sink, bool keep);

/*
 * Passes on one round of events. Returns true at its end; false on failure, on
 * a closed pipe and, if @interruptible, as soon as there is a stop_signal.
 */
bool sink_round(struct sink *sink, bool interruptible);
/* The same, for a round whose first event the caller has taken from the reader. */
bool sink_round_from(struct sink *sink, const struct tctl_event *event, bool interruptible);
/* Passes on every event that has happened so far. */
void sink_catch_up(struct sink *sink);
/* Passes on all that is left of a session that is destroyed, of a drain or of a snapshot. */
void sink_drain(struct sink *sink);
/* Makes the next round the last, which ends with the calls that are running now. */
void sink_finish(struct sink *sink);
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

#endif /* TRACECTL_SINK_H */
