# SPDX-License-Identifier: GPL-2.0-only
"""The tables of the benchmark, and tracectl's target in each row."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Target:
    """At most `limit` times another figure: that of `tool` in `row`.

    The tool is by default tracectl, and the row this one. With neither, `limit` is the
    figure itself. A target with a `kernel` holds only there.
    """

    limit: float
    tool: str = ""
    row: str = ""
    at_least: bool = False
    kernel: str = ""


# These two stand in the place of a tool.
BEST = "best peer"
FIRST_RELEASE = "release 0.1"

# What release 0.1.0 measured, by kernel. It had no jumps.
FIRST_RELEASE_FIGURES = {
    "6.12": {"user-no-jumps": 2406, "on-1000": 39, "on-10000": 196},
    "newest": {"user-no-jumps": 2620, "on-1000": 21, "on-10000": 118},
}

ENTRY = Target(0.15, "bpftrace")
ENTRY_AND_EXIT = Target(0.6, "xray", "compiled-in")
LAUNCH = Target(1.1, FIRST_RELEASE)


class Row:
    """With `fractions`, a figure below a half is shown instead of being rounded to 0."""

    def __init__(self, name: str, title: str, *targets: Target, fractions: bool = False) -> None:
        self.name, self.title, self.targets, self.fractions = name, title, targets, fractions


@dataclass(frozen=True)
class Table:
    """In `unit`, {cost} stands for instructions or nanoseconds."""

    name: str
    unit: str
    rows: list[Row]


TABLES = [
    Table("calls", "{cost} added to a call (traps)", [
        Row("kernel-entry", "Kernel entry", Target(0.5, BEST)),
        Row("kernel-exit", "Kernel entry and exit",
            Target(0.9, BEST, kernel="6.12"), Target(1, "bpftrace", kernel="newest")),
        Row("kernel-bystander", "Kernel entry, process out of scope", Target(0.5, "bpftrace")),
        Row("syscall", "System call, entry and exit", Target(0.8, "bpftrace")),
        Row("syscall-bystander", "System call, process out of scope", Target(0.5, "bpftrace")),
        Row("tracepoint", "Tracepoint", Target(0.8, "bpftrace")),
        Row("user-entry", "User entry, `push`", ENTRY),
        Row("user-endbr", "User entry, `endbr64; push`", ENTRY),
        Row("user-entry-low", "User entry, at a low address", ENTRY),
        Row("user-exit", "User entry and exit", ENTRY_AND_EXIT),
        Row("user-exit-endbr", "User entry and exit, `endbr64`", ENTRY_AND_EXIT),
        Row("user-exit-low", "User entry and exit, at a low address", ENTRY_AND_EXIT),
        Row("user-no-jumps", "User entry and exit, `--no-jumps`", Target(1.05, FIRST_RELEASE)),
        Row("user-marker", "SDT marker", Target(0.2, "bpftrace")),
        Row("user-bystander", "User entry, process out of scope", Target(0)),
        Row("stat-kernel", "Latency histogram, kernel", Target(1, "bpftrace")),
        Row("stat-user", "Latency histogram, user", Target(0.15, "bpftrace")),
        Row("user-traps", "Traps alone, for a user entry and exit", Target(0.02), fractions=True),
    ]),
    Table("values", "{cost} added to an entry (traps)", [
        Row("kernel-reject", "Kernel, a predicate that rejects", Target(0.8, "bpftrace")),
        Row("kernel-string", "Kernel, a string", Target(0.8, "bpftrace")),
        Row("kernel-members", "Kernel, three members deep", Target(0.8, "bpftrace")),
        Row("user-reject", "User, a predicate that rejects", Target(0.8, "bpftrace")),
        Row("user-string", "User, a string", Target(0.8, "bpftrace")),
        Row("user-members", "User, three members deep", Target(0.8, "bpftrace")),
    ]),
    Table("questions", "{cost} added to a kernel call", [
        Row("stat-by-integer", "Latency histograms by an integer", Target(0.8, "bpftrace")),
        Row("stat-by-string", "Latency histograms by a string", Target(0.8, "bpftrace")),
        Row("count-by-integer", "Counts of entries by an integer", Target(0.8, "bpftrace")),
        Row("count-by-string", "Counts of entries by a string", Target(0.8, "bpftrace")),
        Row("outside-entry", "Entry, outside `--under`", Target(0.6, row="kernel-entry")),
        Row("outside-exit", "Entry and exit, outside `--under`", Target(0.6, row="kernel-exit")),
    ]),
    Table("sched", "{cost} for a context switch and its wake-up", [
        Row("sched-untraced", "Untraced"),
        Row("sched-switch", "Added by `--sched`, both threads in scope"),
        Row("sched-bystander", "Added by `--sched`, process out of scope"),
    ]),
    Table("compiled-in", "{cost} added to a call", [
        Row("compiled-in", "Entry and exit; one event for LTTng"),
    ]),
    Table("readers", "{cost} for a call (the reader's part)", [
        Row("reader-kernel", "Kernel entry, to a file", Target(0.6, BEST)),
        Row("reader-user", "User entry and exit, to a file", Target(0.16, "trace-cmd")),
        Row("reader-text", "Reader alone, one event as text", Target(0.25, BEST)),
    ]),
    Table("switching", "Milliseconds", [
        Row("on-1", "Launch until live: 1 user function"),
        Row("on-1000", "Launch until live: 1,000", Target(0.25, "bpftrace"), LAUNCH),
        Row("on-10000", "Launch until live: 10,000", Target(0.5, "bpftrace"), LAUNCH),
        Row("off-1", "Signal until exit: 1 user function"),
        Row("off-1000", "Signal until exit: 1,000", Target(0.5, "bpftrace")),
        Row("off-10000", "Signal until exit: 10,000"),
        Row("on-kernel", "Launch until live: kernel functions `pc*`", Target(0.6, "bpftrace")),
        Row("hooked", "How many functions that hooks"),
    ]),
    Table("live", "Milliseconds", [
        Row("enable-1", "One more rule: the 1st"),
        Row("enable-100", "One more rule: the 100th"),
        Row("enable-300", "One more rule: the 300th", Target(1.2, row="enable-1")),
        Row("enable-1000", "One more rule: the 1,000th", Target(1.2, row="enable-1")),
        Row("enable-total", "The first 300 together", Target(0.2, "lttng")),
        Row("more-user-0", "One more user entry and exit, 2 in place"),
        Row("more-user-10000", "The same, 10,000 in place", Target(1.2, row="more-user-0")),
        Row("more-kernel-0", "One more kernel entry and exit, 2 in place"),
        Row("more-kernel-10000", "The same, 10,000 in place", Target(1.2, row="more-kernel-0")),
        Row("apply-user-glob", "`apply` of a glob for 4,000 user entries"),
        Row("apply-user-names", "The same by exact names", Target(2, row="apply-user-glob")),
        Row("apply-kernel-glob", "`apply` of a glob for 4,000 kernel entries"),
        Row("apply-kernel-names", "The same by exact names", Target(2, row="apply-kernel-glob")),
        Row("arm-registers", "A rule with registers, in a program of 100 units"),
        Row("arm-registers-10x", "The same, with ten times the debug information"),
        Row("arm-names", "A rule with parameters and members, in that program"),
        Row("arm-names-10x", "The same, with ten times the debug information"),
        Row("batch", "One batch of 10,000 user entries", Target(1.5, "floor")),
        Row("processes-on-1", "10 user entries in 1 process"),
        Row("processes-on-1000", "10 user entries in 1,000 processes"),
    ]),
    Table("growth", "{cost} for an event (traps)", [
        Row("call-1", "User entry, 1 site"),
        Row("call-1000", "User entry, 1,000 sites, one hot"),
        Row("call-10000", "User entry, 10,000 sites, one hot"),
        Row("call-hot-1000", "User entry, 1,000 sites, all hot"),
        Row("processes-call-1", "User entry, 1 process"),
        Row("processes-call-1000", "User entry, 1,000 processes"),
        Row("sessions-user-1", "User, 1 session"),
        Row("sessions-user-1000", "User, 1,001 sessions", Target(1.1, row="sessions-user-1")),
        Row("sessions-kernel-1", "Kernel, 1 session"),
        Row("sessions-kernel-1000", "Kernel, 1,001 sessions", Target(1.1, row="sessions-kernel-1")),
        Row("merge-2", "Merging 2 rings"),
        Row("merge-256", "Merging 256 rings"),
    ]),
    Table("sustained", "Events a second", [
        Row("sustained", "Kernel entries on two CPUs, to a file, none lost"),
    ]),
    Table("redis", "Requests a second", [
        Row("redis-untraced", "Module not loaded"),
        Row("redis-idle", "Module loaded and idle"),
        Row("redis-traced", "100 functions, entry and exit",
            Target(0.75, row="redis-untraced", at_least=True)),
        Row("redis-events", "Events for each of those requests"),
        Row("redis-traps", "Traps for each of those requests", fractions=True),
        Row("redis-under", "The same functions under a slow command, with the reader (without)",
            Target(0.7, row="redis-untraced", at_least=True)),
    ]),
    Table("memory", "Memory", [
        Row("memory-idle", "Idle module, KiB", Target(1024)),
        Row("memory-entry", "Kernel, bytes a site: user entries", Target(1024)),
        Row("memory-exit", "Kernel, bytes a site: user entries and exits", Target(1024)),
        Row("memory-reader", "Reader of the redis-server run, MiB"),
        Row("memory-report-1m", "`report` of 1 million events, MiB"),
        Row("memory-report-10m", "`report` of 10 million events, MiB", Target(100)),
    ]),
    Table("list", "Milliseconds (peak MiB)", [
        Row("list-postgres", "postgres", Target(1, "binutils")),
        Row("list-libstdc++", "libstdc++", Target(1, "binutils")),
    ]),
]  # fmt: skip
