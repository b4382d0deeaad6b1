# SPDX-License-Identifier: GPL-2.0-only
"""What is unfinished at the end of a trace: hung calls, and spans such as leaks."""

import signal
import time

from harness import Tracer, apply, equal, only, parse, test, tracectl, wait_until
from machine import wait_for_state
from unfinished import JOB, Jobs, result_of

HUNG = ["u:request(n=arg1:s64)", "u:stuck(n=arg1:s64)", "sys:read(fd)", "k:ksys_read(fd=arg1:u32)"]
CALLS = [("request", {"n": 5}), ("stuck", {"n": 6}), ("read", {"fd": 0}), ("ksys_read", {"fd": 0})]


def calls(events):
    return [(event["name"], event.get("args")) for event in only(events, "open")]


def hang_twice(jobs):
    """Lets one request end, and leaves the next one hanging."""
    jobs.hang("hang 1")
    jobs.do("go on")
    jobs.hang("hang 5")


@test
def a_trace_ends_with_its_running_calls():
    jobs = Jobs()
    tracer = Tracer("record", "-o", "hang.trace", "-p", jobs.pid, *HUNG)
    hang_twice(jobs)
    tracer.stop()
    events = parse(tracectl("report", "--format", "json", "hang.trace").out)

    equal([(event["type"], event["name"]) for event in events[-4:]],
          [("open", name) for name, _ in CALLS])
    equal(len(only(events, "open")), 4)
    for event in events[-4:]:
        equal(event["ts"] - event["age"], only(events, "entry", name=event["name"])[-1]["ts"])
    equal(calls(parse(tracectl("report", "--open", "--format", "json", "hang.trace").out)), CALLS)


@test
def calls_have_their_fields_and_stacks():
    jobs = Jobs()
    tracer = jobs.trace("--open", "--stack", *HUNG)
    hang_twice(jobs)
    events = result_of(tracer)
    equal((calls(events), len(events)), (CALLS, 4))
    for event in events:
        assert "main" in str(event["stack"]) and "inexact" not in event, event


@test(each={"reached": ("20ms", CALLS), "too_young": ("1000s", [])})
def a_hang_under_slower_than(case):
    threshold, expected = case
    jobs = Jobs()
    tracer = jobs.trace("--slower-than", threshold, *HUNG)
    jobs.hang("hang 5")
    began = time.monotonic()
    wait_until(lambda: time.monotonic() - began > 0.02, "the calls to be old enough")
    equal(calls(result_of(tracer)), expected)


@test
def a_call_left_by_an_exception_is_not_open():
    """No later hit shows that fail() has been left."""
    jobs = Jobs()
    tracer = jobs.trace("--open", "u:request(n=arg1:s64)", "u:fail")
    jobs.hang("throw 5")
    equal(calls(result_of(tracer)), CALLS[:1])


@test
def calls_in_which_a_process_was_killed():
    jobs = Jobs()
    tracer = jobs.trace("--open", *HUNG[:2])
    hang_twice(jobs)
    jobs.kill()
    tracer.wait()
    equal(calls(tracer.events()), CALLS[:2])


@test
def a_hung_tree_is_kept_when_its_process_is_killed():
    jobs = Jobs()
    tracer = jobs.trace("--under", "u:request if $duration > 100ms", "u:stuck")
    jobs.hang("hang 5")
    began = time.monotonic()
    wait_until(lambda: time.monotonic() - began > 0.1, "the tree to be old enough")
    jobs.kill()
    tracer.wait()
    equal([event["name"] for event in only(tracer.events(), "entry")], ["request", "stuck"])


@test
def leaks_are_grouped_by_stack():
    jobs = Jobs()
    tracer = jobs.trace("--open", "--stack",
                        "u:malloc(size=arg1:u64, p=ret) until u:free(p=arg1) on p")
    jobs.do("leak 100")
    leaks = result_of(tracer)
    equal([(leak["count"], leak["total"]) for leak in leaks], [(2, 10000), (100, 2400)])
    for leak, caller in zip(leaks, ("leak_large", "leak_small"), strict=True):
        assert caller in str(leak["stack"][0]) and "inexact" not in leak, leak
    assert "not exact" not in tracer.err, tracer.err


@test
def a_loss_makes_the_result_inexact():
    jobs = Jobs()
    tracer = jobs.trace("--open", "--buffer", "64K", JOB)
    jobs.do("submit 10")
    tracer.send_signal(signal.SIGSTOP)
    wait_for_state(tracer.pid, "T")
    jobs.do("complete 6000")
    tracer.send_signal(signal.SIGCONT)
    events = result_of(tracer)

    assert only(events, "lost") and only(events, "open"), events
    assert all(event["inexact"] for event in only(events, "open")), events
    assert "not exact" in tracer.err, tracer.err


@test
def in_a_named_session():
    jobs = Jobs()
    apply("create left", f"attach left -p {jobs.pid}", f"enable left '{JOB}' '{HUNG[1]}'")
    jobs.do("submit 3", "complete 2")
    jobs.hang("hang 5")
    stream = ("stream", "left", "--drain", "--open", "--format", "json")
    equal(calls(parse(tracectl(*stream).out)), [("submit", {"id": 2}), CALLS[1]])
    # The first reader has taken the entry, but the module still knows of the call.
    equal([name for name, _ in calls(parse(tracectl(*stream).out))], ["stuck"])
