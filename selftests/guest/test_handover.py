# SPDX-License-Identifier: GPL-2.0-only
"""Moving a process between sessions: every event lands in exactly one."""

import time

from harness import apply, drain, equal, only, sessions, test, tracectl, wait_until
from library import Connection
from machine import changed_code, move_to_cgroup, new_cgroup, wait_for_read
from workload import (
    KERNEL_RULE,
    Workload,
    exactly_once,
    numbers,
    probe,
    rule,
    save,
    tally,
    trace_into,
)

HANDOVERS = 1000


def story(events):
    return [(event["type"], event["pid"]) for event in only(events, "entry", "handover")]


@test
def moves_traced_descendants():
    root = Workload()
    untraced = root.start("fork")
    apply(*trace_into("a", "-p", root.pid, "-f"))
    moved, sibling = root.start("fork"), root.start("fork")
    below = moved.start("fork")
    moved.do("call 1")
    apply("create b --like a", f"handover a b -p {moved.pid}")
    later = moved.start("fork")
    for task in root, untraced, moved, sibling, below, later:
        task.do("call 1")

    a, b = drain("a"), drain("b")
    marks = [("handover", moved.pid), ("handover", below.pid)]
    equal(story(a)[0], ("entry", moved.pid))
    equal((sorted(story(a)[1:3]), sorted(story(b)[:2])), (marks, marks))
    equal(story(a)[3:], [("entry", root.pid), ("entry", sibling.pid)])
    equal(story(b)[2:], [("entry", task.pid) for task in (moved, below, later)])
    equal({(event["from"], event["to"]) for event in only(a + b, "handover")}, {("a", "b")})


@test
def to_a_session_with_other_rules():
    workload = Workload()
    apply(*trace_into("a", "-p", workload.pid), "create b",
          f"enable b '{KERNEL_RULE}' --entry-only")
    workload.do("call 1", "kernel 1")
    tracectl("handover", "a", "b", "-p", workload.pid)
    equal(changed_code(workload.pid), {})
    workload.do("call 1", "kernel 1")
    tracectl("handover", "b", "a", "-p", workload.pid)
    workload.do("call 1", "kernel 1")
    equal((numbers(drain("a")), numbers(drain("b"))), ([0, 4], [3]))


@test(each={"like": ["create b --like a"],
            "same_rules": ["create b", "enable b 'u:{0}:held' k:vfs_read"]})
def calls_in_progress(make_b):
    """held() sleeps in vfs_read() at the cut, and the first session is gone before they end."""
    workload = Workload()
    path = probe().split(":")[1]
    apply(*trace_into("a", "-p", workload.pid, rules=probe("held")), "enable a k:vfs_read")
    workload.do("hold 42")
    wait_for_read(workload.pid)
    apply(*(line.format(path) for line in make_b), f"handover a b -p {workload.pid}")
    before = only(drain("a"), "entry", "exit")
    tracectl("destroy", "a")
    released = time.monotonic_ns()
    equal(workload.do("go"), 42)
    after = only(drain("b"), "entry", "exit")

    equal([(event["type"], event["name"]) for event in before + after[:2]],
          [("entry", "held"), ("entry", "vfs_read"), ("exit", "vfs_read"), ("exit", "held")])
    for entry, leave, value in (before[0], after[1], 42), (before[1], after[0], len("go\n")):
        equal((leave["ret"], leave["duration"]), (value, leave["ts"] - entry["ts"]))
        assert leave["ts"] > released


@test
def giver_attaches_again_in_the_same_batch():
    workload = Workload()
    apply(*trace_into("a", "-p", workload.pid))
    apply("create b --like a", f"handover a b -p {workload.pid}", f"attach a -p {workload.pid}")
    workload.do("call 5")
    for session in "ab":
        equal([event["type"] for event in only(drain(session), "entry", "exit")],
              ["entry", "exit"] * 5)


# How session a holds the process, how the process gets out of sight, and how back into it.
ABSENCES = {
    "other_session": ("-p {pid}", ["handover a b -p {pid}"], ["handover b a -p {pid}"]),
    "entry_only": ("-p {pid}", ["enable b {held} --entry-only", "handover a b -p {pid}"],
                   ["handover b a -p {pid}"]),
    "enabled_later": ("-p {pid}", ["handover a b -p {pid}"], ["enable b {held}"]),
    "cgroup_detached": ("--cgroup {group}", ["attach a --cgroup {other}",
                                             "detach a --cgroup {group}"], ["attach a -a"]),
}


@test(each={"cgroup_left": ("--cgroup {group}", None, None)})
@test(each=ABSENCES)
def call_that_returned_unseen(absence):
    """Its start is not lent to a later call from the same place, whose entry was unseen too."""
    scope, leave, come_back = absence
    workload, group, other = Workload(), new_cgroup(), new_cgroup()

    def batch(lines):
        apply(*(line.format(pid=workload.pid, group=group, other=other, held=probe("held"))
                for line in lines))

    move_to_cgroup(group, workload.pid)
    batch([*trace_into("a", scope, rules="{held}"), "create b"])
    workload.do("hold 1")
    if leave:
        batch(leave)
    else:
        move_to_cgroup(other, workload.pid)
        wait_until(lambda: not changed_code(workload.pid), "the breakpoints to go")
    workload.do("go", "hold 2")
    if come_back:
        batch(come_back)
    else:
        move_to_cgroup(group, workload.pid)
    workload.do("go", "hold 3", "go")
    equal([event["ret"] for event in only(drain("a") + drain("b"), "exit")], [3])


@test(each=["busy", "forking", "changing_rules"], timeout=300)
def back_and_forth(load):
    workload, connection = Workload(), Connection()
    apply(*trace_into("a", "-p", workload.pid, "-f", create="--buffer 8M"), "create b --like a")
    workload.do("spin 500", *["busy -1"] * 3)
    if load == "forking":
        workload.do("forks")
    elif load == "changing_rules":
        workload.do("cycle")

    for i in range(HANDOVERS):
        source, target = "ab" if i % 2 == 0 else "ba"
        batch = connection.batch().handover(source, target, workload.pid)
        if load == "changing_rules" and i % 10 == 0:
            batch.enable(target, rule("step_[01]00"))
        elif load == "changing_rules" and i % 10 == 5:
            batch.disable(source, probe("step_[01]00"))
        batch.commit()
        if i % 10 == 0:
            workload.do("await 1")

    calls = workload.do("join 1")
    save("a")
    save("b")
    found = exactly_once(calls, "a", "b")
    a, b = found.sessions["a"], found.sessions["b"]
    assert a["calls"] and b["calls"] and found.split
    equal(a["handovers"], b["handovers"])
    if load == "forking":
        assert a["handovers"] > HANDOVERS and found.threads > 10
    else:
        equal((a["handovers"], found.threads), (HANDOVERS, 3))


@test(timeout=120, jumps="default")
def kernel_calls_back_and_forth():
    workload, connection = Workload(), Connection()
    apply(*trace_into("a", "-p", workload.pid, create="--buffer 2M", rules=KERNEL_RULE),
          "create b --like a")
    for i in range(50):
        workload.send("kernel 200")
        connection.batch().handover(*("ab" if i % 2 == 0 else "ba"), workload.pid).commit()
        calls = workload.answer()
    save("a")
    save("b")
    exactly_once(calls, "a", "b", prefix="pipe_fcntl")


@test
def errors_change_nothing():
    held, free, grouped, group = Workload(), Workload(), Workload(), new_cgroup()
    move_to_cgroup(group, grouped.pid)
    apply(*trace_into("a", "-p", held.pid), f"attach a --cgroup {group}", "create b --like a",
          "create all", "attach all -a")
    before = sessions()
    for source, target, pid, cause in (("a", "b", free.pid, str(free.pid)),
                                       ("a", "nowhere", held.pid, "nowhere"),
                                       ("nowhere", "b", held.pid, "nowhere"),
                                       ("a", "b", grouped.pid, "cgroup"),
                                       ("all", "b", free.pid, str(free.pid))):
        assert cause in tracectl("handover", source, target, "-p", pid, status=1).err
    apply(f"handover a b -p {held.pid}", f"handover a b -p {free.pid}", status=1)
    equal(sessions(), before)

    apply("destroy all")
    for workload in held, free, grouped:
        workload.do("call 1")
    save("a")
    save("b")
    found = tally("a", "b").sessions
    equal([(found[name]["calls"], found[name]["handovers"]) for name in "ab"], [(4, 0), (0, 0)])
