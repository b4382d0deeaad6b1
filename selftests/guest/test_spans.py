# SPDX-License-Identifier: GPL-2.0-only
"""RULE until RULE: each pair of hits gives one span, and nothing else does."""

import signal

from debugger import PTRACE_ATTACH, PTRACE_DETACH, ptrace, run_through_syscall, stop_signal
from harness import Tracer, apply, drain, equal, only, parse, sessions, test, tracectl
from machine import wait_for_syscall
from unfinished import JOB, QUERY, Jobs, result_of

IOCTL, PPOLL = 16, 271


def values(events, field):
    return [event["args"][field] for event in only(events, "span")]


@test
def between_markers():
    """The file is written in runs, which must not take hits past the pairing."""
    jobs = Jobs()
    tracer = Tracer("record", "-o", "spans.trace", "-p", jobs.pid, QUERY, "u:query")
    jobs.do("queries 200")
    tracer.stop()
    events = parse(tracectl("report", "--format", "json", "spans.trace").out)

    equal(values(events, "sql"), [f"select {number}" for number in range(200)])
    hits = only(events, "entry", "exit", "span", "marker", "open")
    equal([event["type"] for event in hits], ["entry", "span", "exit"] * 200)
    for entry, span, leave in zip(hits[::3], hits[1::3], hits[2::3], strict=True):
        assert entry["ts"] <= span["ts"] - span["duration"] <= span["ts"] <= leave["ts"], span


@test
def slower_than():
    jobs = Jobs()
    tracer = jobs.trace("--slower-than", "200ms", QUERY)
    jobs.do("queries 20", "slow 210000", "queries 20")
    spans = only(result_of(tracer), "span")
    assert "select -1" in values(spans, "sql") and len(spans) < 41, spans
    assert all(span["duration"] > 200_000_000 for span in spans), spans


@test
def keyed_across_threads():
    jobs = Jobs()
    tracer = jobs.trace("--stack", JOB)
    jobs.do("submit 2", "submit 50", "complete 60")
    events = result_of(tracer)

    equal(values(events, "id"), list(reversed(range(50))))
    for span in only(events, "span"):
        equal((span["name"], span["tid"]), ("submit", jobs.pid))
        assert "main" in str(span["stack"]), span
    assert "2 spans superseded" in tracer.err, tracer.err


@test
def counted_by_stat():
    jobs = Jobs()
    tracer = Tracer("stat", "--format", "json", "-p", jobs.pid, "--by", "sql", QUERY)
    jobs.do("queries 3", "queries 2")
    equal({row["by"]["sql"]: row["count"] for row in result_of(tracer)},
          {"select 0": 2, "select 1": 2, "select 2": 1})


@test
def counted_after_an_interrupted_round():
    """The signal comes when stat has begun a round, and the spans are too late for that one."""
    jobs = Jobs()
    tracer = Tracer("stat", "--format", "json", "-p", jobs.pid, QUERY)
    wait_for_syscall(tracer.pid, PPOLL, "stat to wait for events")
    ptrace(PTRACE_ATTACH, tracer.pid)
    stop_signal(tracer.pid)
    # The change of scope gives the round an event, after which stat looks for a signal.
    tracectl("attach", *sessions(), "-p", Jobs().pid)
    run_through_syscall(tracer.pid, IOCTL)
    jobs.do("queries 5")
    ptrace(PTRACE_DETACH, tracer.pid, data=signal.SIGINT)
    tracer.wait()
    equal([row["count"] for row in tracer.events()], [5])


@test
def only_those_of_kept_trees():
    jobs = Jobs()
    tracer = jobs.trace("--under", "u:batch(ret:s64) if ret < 0", JOB)
    jobs.do("batches 4")
    events = only(result_of(tracer), "entry", "exit", "span")
    equal([event["type"] for event in events], ["entry", "span", "exit"])
    equal(values(events, "id"), [2])


@test
def in_a_named_session():
    jobs = Jobs()
    apply("create spans", f"attach spans -p {jobs.pid}", f"enable spans '{JOB}'")
    jobs.do("submit 5", "complete 3")
    equal(values(drain("spans"), "id"), [2, 1, 0])
