# SPDX-License-Identifier: GPL-2.0-only
"""--sched: each part of a call's duration is in the right column, and the parts add up."""

import re
import time
from pathlib import Path

from harness import (
    MODULE,
    Process,
    Tracer,
    apply,
    change,
    drain,
    equal,
    only,
    program,
    sessions,
    test,
    tracectl,
    wait_until,
)
from hot import repeat_until
from machine import wait_for_read
from workload import Task, Workload, probe

SPAN = 20_000_000  # as in programs/offcpu.c
PARTS = ("on_cpu", "asleep", "runnable")


class OffCpu(Task):
    def __init__(self):
        self.process = Process(program("offcpu"))
        super().__init__(self.process.popen.stdin.fileno(), self.process.popen.stdout.fileno())

    def time(self, *commands):
        """Returns when each command began and ended."""
        spans = {}
        for command in commands:
            start = time.monotonic_ns()
            self.do(command)
            spans[command] = range(start, time.monotonic_ns())
        return spans


def assert_adds_up(exits):
    assert exits
    for event in exits:
        assert min(event[part] for part in PARTS) >= 0, event
        equal(sum(event[part] for part in PARTS), event["duration"])


def last_call(exits, span, **keys):
    """The last call of handle() in the span, and then the calls that it made."""
    handle = [event for event in only(exits, name="handle", **keys) if event["ts"] in span][-1]
    within = range(handle["ts"] - handle["duration"], handle["ts"])
    return [handle, *(event for event in only(exits, tid=handle["tid"]) if event["ts"] in within)]


def set_limit(name, value):
    change(MODULE / "parameters" / name, value)


def has_table():
    """The table of threads exists for exactly as long as the scheduler is hooked for it."""
    return "alloc_thread_array" in Path("/proc/vmallocinfo").read_text()


def wait_for_table_to_go():
    wait_until(lambda: not has_table(), "the table of threads to be freed")


@test(each={"traps": "--no-jumps"}, jumps="forced")
@test(each={"jumps": ""}, jumps="forced")
def time_is_in_the_right_column(option):
    """Without another rule, only the switch itself drains the entry that a stub has logged."""
    task = OffCpu()
    names = ["handle", "vfs_read", "read"] if option else ["handle"]
    apply("create s", f"attach s -p {task.pid} --follow",
          f"enable s --sched {option} u:handle {'k:vfs_read sys:read' if option else ''}")

    def jumps():
        return only(sessions()["s"]["probes"], name="handle")[0]["jumps"]

    if not option:
        repeat_until(lambda: task.do("warm", "warm", "warm"), jumps, "handle")
    before = 0 if option else jumps()
    spans = task.time("sleep", "compute", "starve", "preempt", "migrate", "fork")
    assert option or jumps() >= before + 6
    exits = only(drain("s"), "exit")
    assert_adds_up(exits)

    calls = {command: last_call(exits, span, pid=task.pid) for command, span in spans.items()}
    for command in "sleep", "compute", "starve":
        equal(sorted(call["name"] for call in calls[command]), sorted(names))
    for call in calls["sleep"]:
        assert call["asleep"] >= SPAN, call
    for call in calls["compute"]:
        equal(call["on_cpu"], call["duration"])
    for call in calls["starve"]:
        assert call["runnable"] >= SPAN and call["asleep"], call
    assert calls["preempt"][0]["runnable"] >= SPAN, calls["preempt"]
    assert calls["migrate"][0]["runnable"], calls["migrate"]
    [child] = [event for event in only(exits, name="handle") if event["pid"] != task.pid]
    assert child["runnable"], child


@test(jumps="forced")
def tree_and_stat():
    task = OffCpu()
    tree = Tracer("trace", "-p", task.pid, "--sched", "--format", "tree", "u:handle", "sys:*")
    stat = Tracer("stat", "--tid", task.pid, "--sched", "--format", "json", "u:handle", "sys:read",
                  "k:vfs_read")
    task.do("sleep", "starve")
    tree.stop()
    stat.stop()
    rows = stat.events()
    equal(sorted(row["name"] for row in rows), ["handle", "read", "vfs_read"])
    for row in rows:
        equal(sum(row[part] for part in PARTS), row["total"])
        assert row["asleep"] >= SPAN and row["runnable"] >= SPAN, row
    assert re.match(r"# DURATION +ON_CPU +ASLEEP +RUNNABLE ", tree.out), tree.out
    times = r"^(?: *[\d.]+ +[mu]?s){4} \[ *\d+\] \| "
    for line in r"  sys:read\(fd=", r"} = 2; /\* handle":
        equal(len(re.findall(times + line, tree.out, re.M)), 2)


@test(jumps="off")
def split_survives_a_hand_over_and_is_never_guessed():
    kept, late = Workload(), Workload()
    held = probe("held")
    apply("create a", f"attach a -p {kept.pid}", f"enable a --sched {held}", "create b --like a",
          "create plain", f"attach plain -p {late.pid}", f"enable plain {held}")
    for task in kept, late:
        task.do("hold 1")
        wait_for_read(task.pid)
    start = time.monotonic_ns()
    apply(f"handover a b -p {kept.pid}", f"handover plain b -p {late.pid}")
    slept = time.monotonic_ns() - start
    for task in kept, late:
        task.do("go")
    exits = only(drain("b"), "exit")
    equal([event["pid"] for event in exits], [kept.pid, late.pid])
    assert_adds_up(exits[:1])
    assert exits[0]["asleep"] >= slept, exits[0]
    equal([exits[1][part] for part in PARTS], [None] * 3)


@test(jumps="off")
def exec_from_a_thread_keeps_its_totals():
    workload = Workload()
    thread = workload.start("thread")
    apply("create s", f"attach s -p {workload.pid}", "enable s --sched k:begin_new_exec")
    thread.do("exec")
    exits = only(drain("s"), "exit")
    equal([event["tid"] for event in exits], [workload.pid])
    assert_adds_up(exits)


@test(jumps="off")
def table_of_threads_is_bounded_and_reused():
    wait_for_table_to_go()
    workload = Workload()
    batch = "create s", f"attach s -p {workload.pid} -f", f"enable s --sched {probe()}"
    set_limit("max_threads", 1 << 22)
    set_limit("max_memory_mb", 32)
    assert "max_memory_mb" in apply(*batch, status=1).err
    set_limit("max_threads", 16)
    apply(*batch)
    assert has_table()

    crowd = [workload.start("fork") for _ in range(20)]
    for task in crowd:
        task.do("call 1")
    exits = only(drain("s"), "exit")
    equal([event["asleep"] is not None for event in exits], [True] * 16 + [False] * 4)
    for task in crowd[:16]:
        task.send("exit 0")
        workload.do(f"reap {task.pid}")

    def has_a_slot():
        crowd[-1].do("call 1")
        return only(drain("s"), "exit")[0]["asleep"] is not None

    wait_until(has_a_slot, "a slot to be freed")
    tracectl("disable", "s", probe())
    wait_for_table_to_go()
