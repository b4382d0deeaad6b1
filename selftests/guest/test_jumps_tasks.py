# SPDX-License-Identifier: GPL-2.0-only
"""Jumps while tasks end, fork and share memory, and what is left when tracing ends."""

import select
import signal

from harness import (
    MODULE,
    Tracer,
    apply,
    children,
    drain,
    equal,
    module_users,
    only,
    run,
    tracectl,
    wait_until,
)
from hot import (
    LAYOUTS,
    Hot,
    all_arrived,
    by_jump,
    jump_mappings,
    start,
    test,
)
from library import Connection
from machine import changed_code, hooks, wait_for_state
from workload import numbers


@test
def thread_exits():
    """It has lost its memory by the time that it is switched out."""
    hot = start()
    with by_jump("plain"):
        calls = hot.do(*["then_end_thread 5"] * 40)
    equal(all_arrived(calls).threads, 41)


@test(each={"exit": ("exit", 0), "kill": ("die", -signal.SIGKILL), "exec": ("exec", 0)})
def process_ends(case):
    how, status = case
    hot = start()
    calls = hot.do("call 0") + 50
    with by_jump("plain"):
        hot.send(f"then_{how} 50")
        hot.process.wait(status)
    events = only(drain("s"), "entry", "exit", "exec", "task_exit")
    equal([event["type"] for event in events],
          ["entry", "exit"] * calls + ["exec"] * (how == "exec") + ["task_exit"])
    equal(numbers(events), list(range(calls)))


@test(each=LAYOUTS)
def child_out_of_scope(layout):
    hot = start(layout=layout)
    child = hot.start("fork")
    equal((hot.jumps("plain", child.pid), jump_mappings(child.pid)), (0, []))
    calls = hot.do("call 0")
    child.do("call_plain 100")
    equal((changed_code(child.pid), jump_mappings(child.pid)), ({}, []))
    with by_jump("plain"):
        hot.do("call_plain 100")
    equal(all_arrived(calls + 100).threads, 1)


@test(each=LAYOUTS)
def child_in_scope(layout):
    """It gets jumps and buffers of its own, and both run at once."""
    hot = Hot(layout)
    hot.trace("plain", scope=f"-p {hot.pid} -f", create="--buffer 4M")
    hot.heat("plain")
    child = hot.start("fork")
    equal((hot.jumps("plain", child.pid), jump_mappings(child.pid)), (0, []))
    hot.heat("plain", task=child)
    with by_jump("plain"):
        for task in hot, child:
            task.do("pin 0")
        for task in hot, child:
            task.send("call_plain 10000")
        calls = max(hot.answer(), child.answer())
    equal(all_arrived(calls).threads, 2)


@test(each={f"{how}.{scope}": (how, scope == "followed")
            for how in ("vm", "vfork", "copy") for scope in ("followed", "not_followed")})
def clone(case):
    """The parent's last hits are in its buffer, and the child makes its first call at once."""
    how, followed = case
    hot = Hot()
    hot.trace("plain", scope=f"-p {hot.pid} {'-f' * followed}")
    before = hot.heat("plain")
    with by_jump("plain"):
        child = hot.do(f"clone_{how} 500")
    equal(hot.jumps("plain"), 2)
    events = drain("s")
    equal(numbers(events, pid=hot.pid), list(range(before + 1000)))
    equal(numbers(events, pid=child), list(range(500 * followed)))
    entries, exits = only(events, "entry"), only(events, "exit")
    equal(([event for event in entries if event["args"]["who"] != event["tid"]], len(exits)),
          ([], len(entries)))


def has_used_mapping(pid):
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        for start, end, _ in jump_mappings(pid):
            memory.seek(start)
            if any(memory.read(end - start)):
                return True
    return False


@test(each={"followed": True, "not_followed": False}, timeout=180)
def forks_race_with_rules(followed):
    """A child may be copied at any step of placing a jump or of taking it out."""
    hot, connection = Hot(), Connection()
    apply("create s --buffer 4K --on-full overwrite", f"attach s -p {hot.pid} {'-f' * followed}")
    forker = hot.start("thread")
    hot.do("spin 50", "busy -1", "forks")
    for _ in range(30):
        forker.send("brood 5")
        while not select.select([forker.answers], [], [], 0)[0]:
            connection.batch().enable("s", hot.rule("numbered")).commit()
            hot.heat("numbered", command="await 1")
            connection.batch().disable("s", "u:numbered").commit()
        forker.answer()
    connection.batch().enable("s", hot.rule("numbered")).commit()
    hot.heat("numbered", command="await 1")
    assert has_used_mapping(hot.pid)
    hot.do("join 1")
    connection.close()
    tracectl("destroy", "s")

    brood, original = children(hot.pid), hot.original("numbered")
    equal([pid for pid in (hot.pid, *brood) if hot.code("numbered", pid) != original], [])
    # A fork at the moment that a mapping is made copies it, and the module then never uses it.
    equal([pid for pid in brood if has_used_mapping(pid)], [])
    run("rmmod", "tracectl")
    equal(hot.do("release_brood"), 150)


def family(hot):
    """Gives the process a child that has jumps too, and one that has not called since its fork."""
    hot.heat("plain", "tiny")
    promoted = hot.start("fork")
    hot.heat("plain", "tiny", task=promoted)
    return hot, promoted, hot.start("fork")


@test(each={f"{how}.{layout}": (how, layout)
            for how in ("disable", "detach", "kill") for layout in LAYOUTS})
def code_is_the_files_again(case):
    how, layout = case
    hot = Hot(layout)
    if how == "kill":
        tracer = Tracer("trace", "-f", "-p", hot.pid, "u:plain", "u:tiny")
    else:
        hot.trace("plain", "tiny", scope=f"-p {hot.pid} -f")
    tasks = family(hot)

    if how == "kill":
        tracer.kill()
        wait_until(lambda: not module_users(), "the session to end")
    elif how == "disable":
        tracectl("disable", "s", "u:plain", "u:tiny")
    else:
        apply(*(f"detach s -p {task.pid}" for task in tasks))
    for task in tasks:
        equal(changed_code(task.pid), {})
        task.do("call_plain 10", "call_tiny 10")
    wait_until(lambda: not any(jump_mappings(task.pid) for task in tasks), "the mappings to go")


@test(each={f"{scope}.{layout}": (scope == "followed", layout)
            for scope in ("followed", "not_followed") for layout in LAYOUTS})
def run_on_after_rmmod(case):
    """When the module goes, threads are stopped in hot code, and one is below a displaced call."""
    followed, layout = case
    hot = Hot(layout)
    hot.trace("plain", "numbered", "calls_indirect", scope=f"-p {hot.pid} {'-f' * followed}",
              create="--buffer 4K --on-full overwrite")
    hot.heat("plain")
    hot.heat("numbered", command="call 1")
    hot.heat("calls_indirect", command="return_addresses 1")
    child, parked = hot.start("fork"), hot.start("thread")
    parked.do("park 7")
    hot.do("busy -1", "busy -1", "busy -1", "await 1000")
    hot.process.send_signal(signal.SIGSTOP)
    wait_for_state(hot.pid, "T")

    tracectl("destroy", "s")
    left = hooks(), changed_code(hot.pid), changed_code(child.pid)
    run("rmmod", "tracectl")
    assert not MODULE.exists()
    hot.process.send_signal(signal.SIGCONT)
    equal(parked.do("go"), 7)
    hot.do("await 1000", "join 1")
    for task in hot, child, child.start("fork"):
        task.do("call_plain 100", "call 100", "return_addresses 100")
    equal(left, ([], {}, {}))
