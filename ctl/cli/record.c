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
HELP_ROTATION
"      --snapshot-on RULE     keep only the latest events; when RULE fires, write\n"
"                             what led up to it, and end; repeatable\n"
HELP_COUNT
HELP_DURATION
HELP_OPEN
HELP_FILTERS
HELP_STACK
HELP_BUFFER
"\n"
"Examples:\n"
"  tracectl record -o redis.trace -d 10s -p $(pidof redis-server) 'u:*Command'\n"
"  tracectl record -o make.trace --zstd -f 'k:vfs_*' -- make\n"
"  tracectl record -o week.trace --max-size 100M --max-files 20 -p 4242 'u:*'\n"
"  tracectl record -o bad.trace -p 4242 --snapshot-on 'u:handle if ret < 0' 'u:*'\n";

int cmd_record(int argc, char **argv)
{
	static const struct oneoff_mode mode = {
		.syntax = {
			.takes = TAKES_ONE_OFF | TAKES_STACK | TAKES_BUFFER | TAKES_FILE |
				 TAKES_OPEN | TAKES_TRIGGER | TAKES_COUNT | TAKES_ROTATION,
			.rules = NEEDS_RULE,
			.needs_file = true,
		},
	};

	return oneoff_run(&mode, argc, argv);
}
