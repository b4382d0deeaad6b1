/* SPDX-License-Identifier: GPL-2.0-only */
/* A one-off run is a session that lasts only as long as its command: trace, record or stat. */
#ifndef TRACECTL_ONEOFF_H
#define TRACECTL_ONEOFF_H

#include "cli/change.h"
#include "cli/child.h"
#include "cli/sink.h"

struct oneoff {
	struct request request;
	struct change change;
	struct sink sink;
	struct child child;	/* if the request has a command */
	bool child_is_timer;	/* it is not traced, and its end is that of the run */
	bool ended_elsewhere;	/* its scope became empty, or it was destroyed */
	char session[32];
	uint64_t reported;	/* when the last report was made, or the run began */
	const struct oneoff_mode *mode;
};

struct oneoff_mode {
	struct syntax syntax;
	/*
	 * If it is set, calls are counted instead of recorded. It prints the
	 * counts of the last @period, and adds them to those of the sink. Returns
	 * 0, -EPIPE, or another negative errno after a message.
	 */
	int (*report)(struct oneoff *run, uint64_t period);
};

/* Returns the exit status. */
int oneoff_run(const struct oneoff_mode *mode, int argc, char **argv);

#endif /* TRACECTL_ONEOFF_H */
