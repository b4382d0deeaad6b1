// SPDX-License-Identifier: GPL-2.0-only
/*
 * tracectl trace prints calls as they happen. This file has its help and options;
 * oneoff.c runs it.
 */
#include "cli/help.h"
#include "cli/oneoff.h"

const char help_trace[] =
"Usage: tracectl trace [SCOPE] [OPTION...] RULE... [-- COMMAND...]\n"
"\n"
"Prints calls as they happen, until it is interrupted, its time is up or the last\n"
"traced process exits. Nothing is left behind, even after kill -9.\n"
"\n"
HELP_RULES
"\n"
HELP_ONE_OFF_SCOPE
"\n"
"Options:\n"
HELP_DURATION
HELP_EVENT_FORMAT
HELP_OUTPUT
HELP_OPEN
HELP_FILTERS
HELP_STACK
HELP_BUFFER
"\n"
"Examples:\n"
"  tracectl trace -p $(pidof redis-server) u:setCommand 'k:vfs_*'\n"
"  tracectl trace 'u:libc:open*(path=arg1:str, ret:s32)' -- cat /etc/passwd\n"
"  tracectl trace -d 10s --stack 'k:vfs_read(*) if arg3 > 1048576'\n"
"  tracectl trace -p 4242 --format tree --slower-than 5ms 'u:*'\n"
"  tracectl trace -p 4242 --under 'u:handle if $duration > 250ms' 'u:*' 'sys:*'\n"
"  tracectl trace -p 4242 --open 'u:get(p=ret) until u:put(p=arg1) on p'\n";

int cmd_trace(int argc, char **argv)
{
	static const struct oneoff_mode mode = {
		.syntax = {
			.takes = TAKES_ONE_OFF | TAKES_STACK | TAKES_BUFFER | TAKES_EVENTS |
				 TAKES_OUTPUT | TAKES_OPEN,
			.rules = NEEDS_RULE,
		},
	};

	return oneoff_run(&mode, argc, argv);
}
