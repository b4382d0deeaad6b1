# SPDX-License-Identifier: GPL-2.0-only
"""The tables of the benchmark, and tracectl's target in each row."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Target:
    """At most `limit` times a tool's figure, the best peer's, or tracectl's in another row.

    With none of these, `limit` is the figure itself.
    """

    limit: float
    tool: str = ""
    row: str = ""


BEST = "best peer"


@dataclass(frozen=True)
class Row:
    name: str
    title: str
    target: Target | None = None


@dataclass(frozen=True)
class Table:
    """In `unit`, {cost} stands for instructions or nanoseconds."""

    name: str
    unit: str
    rows: list[Row]


TABLES = [
    Table("calls", "{cost} added to a call (traps)", [
        Row("kernel-entry", "Kernel entry", Target(0.5, BEST)),
        Row("kernel-exit", "Kernel entry and exit", Target(0.9, BEST)),
        Row("kernel-bystander", "Kernel entry, process out of scope", Target(0.5, "bpftrace")),
        Row("user-entry", "User entry, `push`", Target(0.8, BEST)),
        Row("user-endbr", "User entry, `endbr64; push`", Target(0.55, BEST)),
        Row("user-exit", "User entry and exit", Target(0.8, BEST)),
        Row("user-marker", "SDT marker", Target(0.85, BEST)),
        Row("user-bystander", "User entry, process out of scope", Target(0)),
        Row("stat-kernel", "Latency histogram, kernel", Target(1, "bpftrace")),
        Row("stat-user", "Latency histogram, user", Target(1, "bpftrace")),
    ]),
    Table("compiled-in", "{cost} added to a call", [
        Row("compiled-in", "Entry and exit; one event for LTTng"),
    ]),
    Table("readers", "{cost} for a call (the reader's part)", [
        Row("reader-kernel", "Kernel entry, to a file", Target(0.6, BEST)),
        Row("reader-user", "User entry and exit, to a file", Target(0.6, BEST)),
        Row("reader-text", "Reader alone, one event as text", Target(0.25, BEST)),
    ]),
    Table("switching", "Milliseconds", [
        Row("on-1", "Launch until live: 1 user function"),
        Row("on-1000", "Launch until live: 1,000", Target(0.25, "bpftrace")),
        Row("on-10000", "Launch until live: 10,000", Target(0.5, "bpftrace")),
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
        Row("batch", "One batch of 10,000 user entries", Target(1.5, "floor")),
        Row("processes-on-1", "10 user entries in 1 process"),
        Row("processes-on-1000", "10 user entries in 1,000 processes"),
    ]),
    Table("growth", "{cost} for an event", [
        Row("call-1", "User entry, 1 site"),
        Row("call-1000", "User entry, 1,000 sites"),
        Row("call-10000", "User entry, 10,000 sites"),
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
        Row("redis-traced", "100 functions, entry and exit"),
        Row("redis-events", "Events for each of those requests"),
        Row("redis-traps", "Traps for each of those requests"),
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
