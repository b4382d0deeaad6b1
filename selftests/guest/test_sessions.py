# SPDX-License-Identifier: GPL-2.0-only
"""Named sessions: their readers, and their independence of each other."""

import signal

from harness import Tracer, apply, drain, equal, only, parse, program, run, test, tracectl
from machine import assert_untouched, changed_code, hooks, wait_for_state
from workload import (
    KERNEL_RULE,
    Workload,
    exactly_once,
    lost,
    numbers,
    probe,
    rule,
    save,
    stream,
    tally,
    trace_into,
)


@test
def life_of_a_session():
    workload = Workload()
    tracectl("create", "s")
    assert "in use" in run("rmmod", "tracectl", status=1).err
    tracectl("enable", "s", rule(), KERNEL_RULE)
    equal(changed_code(workload.pid), {})
    workload.do("call 1")
    tracectl("attach", "s", "-p", workload.pid)
    reader = stream("s")
    workload.do("call 1", "kernel 1")
    tracectl("disable", "s", probe())
    equal((changed_code(workload.pid), hooks()), ({}, ["pipe_fcntl"]))
    workload.do("call 1", "kernel 1")
    apply(f"enable s '{rule()}'", "disable s k:pipe_fcntl")
    equal(hooks(), [])
    workload.do("call 1", "kernel 1")
    tracectl("destroy", "s")
    equal(changed_code(workload.pid), {})
    reader.wait()
    with open("s") as events:
        equal(numbers(parse(events.read())), [1, 2, 4, 5])
    assert_untouched(workload.pid)


@test
def one_reader_at_a_time():
    """Each goes on where the last one stopped."""
    workload = Workload()
    apply(*trace_into("s", "-p", workload.pid))
    workload.do("spin 300", "busy -1", "await 10")
    reader = stream("s")
    assert "reader" in tracectl("stream", "s", "--drain", status=1).err
    reader.stop()
    save("s")
    calls = workload.do("await 10", "join 1")
    save("s")
    exactly_once(calls, "s")


@test
def late_reader_decodes_disabled_rules():
    workload = Workload()
    apply(*trace_into("s", "-p", workload.pid, rules=probe() + "(first=arg1)"))
    workload.do("call 1")
    apply(f"enable s '{probe()}(second=arg1:x8)'", f"enable s '{KERNEL_RULE}' --entry-only")
    workload.do("call 1", "kernel 1")
    apply(f"disable s {probe()} k:pipe_fcntl", f"enable s {probe('step_*')}")
    workload.process.wait()
    equal([(event["probe"], event["args"]) for event in only(drain("s"), "entry")],
          [(probe(), {"first": 0}), (probe(), {"second": "0x1"}), ("k:pipe_fcntl", {"n": 2})])


@test
def call_older_than_its_rule_has_no_exit():
    workload = Workload()
    apply(*trace_into("old", "-p", workload.pid, rules=probe("held")))
    workload.do("hold 1")
    apply("create new --like old", f"attach new -p {workload.pid}")
    workload.do("go", "hold 2", "go")
    equal([[event["ret"] for event in only(drain(name), "exit")] for name in ("old", "new")],
          [[1, 2], [2]])


@test
def each_has_its_own_rules():
    workload = Workload()
    apply(*trace_into("plain", "-p", workload.pid), f"enable plain '{KERNEL_RULE}'",
          *trace_into("odd", "-p", workload.pid, rules=probe() + "(n=arg1) if n & 1"),
          f"enable odd '{KERNEL_RULE} if n & 1'",
          "create entries", "attach entries -a",
          f"enable entries '{rule()}' '{KERNEL_RULE}' --entry-only")
    workload.do("call 2", "kernel 2")
    plain = drain("plain")
    tracectl("destroy", "plain")
    workload.do("call 2", "kernel 2")
    equal([(numbers(events), len(only(events, "exit")))
           for events in (plain, drain("odd"), drain("entries"))],
          [([0, 1, 2, 3], 4), ([1, 3, 5, 7], 4), (list(range(8)), 0)])


@test
def bad_readers_cost_the_others_nothing():
    workload = Workload()
    apply(*trace_into("good", "-p", workload.pid), "create stopped --like good --buffer 4K",
          f"attach stopped -p {workload.pid}")
    good, stopped = stream("good"), stream("stopped")
    killed = Tracer("trace", "-p", workload.pid, rule())
    stopped.send_signal(signal.SIGSTOP)
    wait_for_state(stopped.pid, "T")
    workload.do("spin 200", "busy -1", "busy -1", "await 300")
    killed.kill()
    stopped.kill()
    calls = workload.do("await 300", "join 1")
    good.stop()
    exactly_once(calls, "good")
    assert lost("stopped")["full"]
    save("stopped")
    assert tally("stopped", allow=("lost", "late", "gaps", "unpaired")).entries


@test
def rule_waits_for_processes_to_map_its_file():
    apply(*trace_into("s", "-a", rules=f"u:{program('nested-pie')}:branch(n=arg1)"))
    run(program("nested-pie"))
    run(program("nested-nopie"))
    equal(numbers(drain("s")), list(range(10)))
