/* SPDX-License-Identifier: GPL-2.0-only */
/* The paragraphs of --help that several commands share. */
#ifndef TRACECTL_HELP_H
#define TRACECTL_HELP_H

#define HELP_RULES \
"Rules:\n" \
"  k:[MODULE:]GLOB            kernel functions\n" \
"  u:[FILE:]GLOB              functions of the traced executable, or of FILE\n" \
"  usdt:[FILE:]PROVIDER:NAME  SDT markers\n" \
"  line:[FILE:]SOURCE:LINE    a line of source code\n" \
"  sys:GLOB                   system calls\n" \
"  t:SYSTEM:NAME              the kernel's tracepoints\n" \
"  PROBE(name=arg1:TYPE, ...) with these fields; PROBE(*) takes the prototype's\n" \
"  PROBE if PREDICATE         only the calls for which it holds\n" \
"  RULE until RULE [on FIELD] a span, from one hit to the other in that thread,\n" \
"                             or to the one whose FIELD has the same value\n" \
"  TYPE is s8..s64, u8..u64, x8..x64, ptr, errno, f32, f64, str, bytesN,\n" \
"  str[LEN], bytes[LEN], be16..be64, ipv4, ipv6, sockaddr or sym.\n"

#define HELP_EXCLUDE \
"      --exclude GLOB         leave out these names; repeatable\n"

#define HELP_FILTERS \
"      --under RULE           trace RULE, and the other rules only within the\n" \
"                             calls that it keeps; repeatable\n" \
HELP_EXCLUDE \
"      --entry-only           no exits, and so no durations\n" \
"      --slower-than TIME     only the calls that last longer\n" \
"      --sched                split each duration into time on the CPU, asleep,\n" \
"                             and waiting for a CPU\n" \
"      --sample N             keep one call in N; with --under, one tree\n" \
"      --max-rate N           switch off a probe hit over N times a second\n" \
"      --no-jumps             keep user probes on traps, however hot they are\n" \
"      --uretprobe            catch user exits by replacing the return address;\n" \
"                             breaks programs that throw or switch stacks\n"

#define HELP_STACK \
"      --stack                record the callers\n" \
"      --stack-size SIZE      the same, from SIZE bytes of the user's stack\n"

#define HELP_GROUPS \
"      --by KEY,...           a row for each distinct key: a field, ret, a\n" \
"                             variable such as $comm, or $stack; repeatable\n" \
"      --value FIELD          add up that field instead of the duration\n"

#define HELP_GROUP_STACK \
"      --stack-size SIZE      find $stack in SIZE bytes of the user's stack\n"

#define HELP_SPAN_BUFFER \
"      --buffer SIZE          the ring of each CPU, which only spans need\n"

#define HELP_SESSION \
"      --session NAME         show the counts of a named session, whose rules\n" \
"                             were enabled with --stat; takes no rule or scope\n"

#define HELP_PLACES \
"  -p, --pid PID              a process, with all its threads; repeatable\n" \
"      --tid TID              one thread; repeatable\n" \
"      --comm GLOB            the processes of that name, now or later\n" \
"      --unit NAME            a systemd unit that is running\n" \
"      --cgroup PATH          a cgroup and those below it; PATH is its directory,\n" \
"                             or as in /proc/PID/cgroup\n" \
"  -a, --all                  everything but tracectl\n"

#define HELP_CHILDREN \
"      --children             with -p: its descendants too, present and future\n"

#define HELP_FOLLOW \
"  -f, --follow               also the children started from now on\n"

#define HELP_ONE_OFF_SCOPE \
"Scope (the default is -a):\n" \
HELP_PLACES \
"  -- COMMAND...              run COMMAND and trace it; with another scope,\n" \
"                             trace that scope for as long as COMMAND runs\n" \
HELP_CHILDREN \
HELP_FOLLOW

#define HELP_BUFFER \
"      --buffer SIZE          the ring of each CPU, such as 512K or 16M\n" \
"      --on-full POLICY       drop new events (default), overwrite old ones, or\n" \
"                             block the traced thread (not for k: and t: rules)\n" \
"      --block-timeout TIME   how long a thread is blocked before events are lost\n" \
"                             (default 10s)\n"

#define HELP_DURATION \
"  -d, --duration TIME        stop after TIME, such as 500ms, 10s or 5m\n"

#define HELP_EVENT_FORMAT \
"      --format FORMAT        text (default), tree or json\n" \
"      --fold                 in a tree, show a run of like calls as one line\n"

#define HELP_OPEN \
"      --open                 only the calls and spans that are unfinished at the\n" \
"                             end, with their age\n"

#define HELP_COUNT \
"      --count N              take N snapshots, in numbered files (default 1)\n"

#define HELP_ROTATION \
"      --max-size SIZE        begin the next numbered file at SIZE, such as 100M\n" \
"      --max-files N          keep only the last N of those files\n"

#define HELP_OUTPUT \
"  -o, --output PATH          print to PATH instead of standard output\n"

#define HELP_FILE \
"  -o, --output FILE          the trace file to write; - is standard output\n" \
"      --zstd                 compress it\n"

#endif /* TRACECTL_HELP_H */
