// SPDX-License-Identifier: GPL-2.0-only
/*
 * tracectl record writes calls to a trace file. This file has its help and options;
 * oneoff.c runs it.
 */
#include "cli/help.h"
#include "cli/oneoff.h"

const char help_record[] =
"Usage: tracectl record -o FILE [SCOPE] [OPTION...] RULE... [-- COMMAND...]\n"
"\n"
"Writes calls to a trace file, until it is interrupted, its time is up or the\n"
"last traced process exits. 'tracectl report' reads the file, on any machine.\n"
"\n"
HELP_RULES
"\n"
HELP_ONE_OFF_SCOPE
"\n"
"Options:\n"
HELP_FILE
HELP_DURATION
HELP_FILTERS
HELP_STACK
HELP_BUFFER
"\n"
"Examples:\n"
"  tracectl record -o redis.trace -d 10s -p $(pidof redis-server) 'u:*Command'\n"
"  tracectl record -o make.trace --zstd -f 'k:vfs_*' -- make\n";

int cmd_record(int argc, char **argv)
{
	static const struct oneoff_mode mode = {
		.syntax = {
			.takes = TAKES_ONE_OFF | TAKES_STACK | TAKES_BUFFER | TAKES_FILE,
			.rules = NEEDS_RULE,
			.needs_file = true,
		},
	};

	return oneoff_run(&mode, argc, argv);
}
