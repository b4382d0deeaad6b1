/* SPDX-License-Identifier: GPL-2.0-only */
/* A one-off run is a session that lasts only as long as its command: trace, record or stat. */
#ifndef TRACECTL_ONEOFF_H
#define TRACECTL_ONEOFF_H

#include "cli/change.h"
#include "cli/child.h"
#include "cli/recorder.h"

struct oneoff {
	struct request request;
	struct change change;
	struct sink sink;
	struct recorder recorder;	/* if the request has a trigger */
	struct child child;	/* if the request has a command */
	bool child_is_timer;	/* it is not traced, and its end is that of the run */
	bool ended_elsewhere;	/* its scope became empty, or it was destroyed */
	bool removed;		/* the run has destroyed its session */
	char session[32];
	char *troubles;		/* lines about probes, to be printed at the end */
	uint64_t collected;	/* when the counts were last read, or the run began */
	uint64_t period;	/* the time from the reading before to that one */
	const struct oneoff_mode *mode;
};

struct oneoff_mode {
	struct syntax syntax;
	/*
	 * If these are set, calls are counted instead of recorded. The first reads the
	 * counts from the module. The second prints those of the last period, and adds
	 * them to the sink's; the first may be called while it writes. Both return 0,
	 * -EPIPE, or another negative errno after a message.
	 */
	int (*collect)(struct oneoff *run);
	int (*report)(struct oneoff *run);
	/* With --session there is no run, and this is called instead. It returns the status. */
	int (*show_session)(struct tctl *tctl, const struct request *request);
};

/* Returns the exit status. */
int oneoff_run(const struct oneoff_mode *mode, int argc, char **argv);

#endif /* TRACECTL_ONEOFF_H */
