# SPDX-License-Identifier: GPL-2.0-only
"""Who is traced: processes, threads, cgroups, everything, and the children of each."""

import os
from pathlib import Path

from harness import (
    Process,
    Tracer,
    apply,
    children,
    drain,
    equal,
    only,
    parse,
    program,
    run,
    test,
    tracectl,
    wait_until,
)
from machine import changed_code, move_to_cgroup, new_cgroup, wait_for_state
from workload import KERNEL_RULE, Workload, exactly_once, numbers, probe, rule, save, trace_into

BOTH = f"enable s '{KERNEL_RULE}' --entry-only"
CONTAINER = ("unshare", "--pid", "--fork", "--mount-proc")


def callers(events):
    """The thread of each call, in order."""
    return [event["tid"] for event in only(events, "entry")]


def call_from(*tasks):
    for task in tasks:
        task.do("call 1", "kernel 1")


def twice(*tasks):
    """What callers() gives for call_from() under both rules."""
    return [task.pid for task in tasks for _ in range(2)]


def life(events, pid):
    return [event["type"] for event in only(events, "entry", "exec", "task_exit", pid=pid)]


@test
def process_has_all_its_threads():
    workload = Workload()
    old_thread, old_child = workload.start("thread"), workload.start("fork")
    apply(*trace_into("s", "-p", workload.pid), BOTH)
    new_thread, new_child = workload.start("thread"), workload.start("fork")
    call_from(workload, old_thread, old_child, new_thread, new_child)
    events = drain("s")
    equal(callers(events), twice(workload, old_thread, new_thread))
    equal({event["pid"] for event in only(events, "entry")}, {workload.pid})
    equal((changed_code(old_child.pid), changed_code(new_child.pid)), ({}, {}))


@test(each={"thread_to_process": ["--tid {thread}", "-p {pid}"],
            "cgroup_to_everything": ["--cgroup {group}", "-a"],
            "everything_to_thread": ["--tid {pid}", "-a", "--tid {thread}"]})
def attached_again_during_a_call(scopes):
    workload, group = Workload(), new_cgroup()
    move_to_cgroup(group, workload.pid)
    thread = workload.start("thread")
    *before, during = (f"attach s {scope}".format(thread=thread.pid, pid=workload.pid, group=group)
                       for scope in scopes)
    apply("create s", *before, f"enable s {probe('held')}")
    thread.do("hold 7")
    apply(during)
    thread.do("go")
    equal([event["ret"] for event in only(drain("s"), "exit")], [7])


@test
def thread():
    workload = Workload()
    chosen, other = workload.start("thread"), workload.start("thread")
    apply(*trace_into("s", "--tid", chosen.pid), BOTH)
    call_from(workload, chosen, other)
    apply(f"detach s --tid {chosen.pid}", f"attach s --tid {other.pid}")
    call_from(workload, chosen, other)
    equal(callers(drain("s")), twice(chosen, other))


@test
def changed_while_tracing():
    first, second = Workload(), Workload()
    apply(*trace_into("s", "-p", first.pid), BOTH)
    equal(changed_code(second.pid), {})
    call_from(first, second)
    tracectl("attach", "s", "-p", second.pid)
    call_from(first, second)
    tracectl("detach", "s", "-p", first.pid)
    equal(changed_code(first.pid), {})
    call_from(first, second)
    equal(callers(drain("s")), twice(first, first, second, second))


@test
def overlapping_parts_give_one_event():
    workload, group = Workload(), new_cgroup()
    move_to_cgroup(group, workload.pid)
    apply(*trace_into("s", "-p", workload.pid), BOTH, f"attach s --tid {workload.pid}",
          f"attach s --cgroup {group}", "attach s -a")
    call_from(workload)
    equal(callers(drain("s")), twice(workload))


@test
def cgroup():
    group = new_cgroup()
    below, elsewhere = new_cgroup(group), new_cgroup()
    inside, nested, outside = Workload(), Workload(), Workload()
    move_to_cgroup(group, inside.pid)
    move_to_cgroup(below, nested.pid)
    apply(*trace_into("s", "--cgroup", group), BOTH)
    equal(changed_code(outside.pid), {})
    child = inside.start("fork")
    call_from(inside, nested, outside, child)

    move_to_cgroup(group, outside.pid)
    move_to_cgroup(elsewhere, inside.pid)
    call_from(outside, inside)
    wait_until(lambda: not changed_code(inside.pid), "the breakpoints to go")
    equal(callers(drain("s")), twice(inside, nested, child, outside))

    assert "cgroup" in tracectl("detach", "s", "-p", nested.pid, status=1).err
    tracectl("detach", "s", "--cgroup", group)
    equal([changed_code(task.pid) for task in (nested, child, outside)], [{}] * 3)


@test(jumps="off")
def process_enters_a_cgroup_without_its_main_thread():
    group, path = new_cgroup(), program("cases/leader_exit")
    process = Process(path)
    wait_for_state(process.pid, "Z")
    apply(*trace_into("s", "--cgroup", group, rules=f"u:{path}:target(n=arg1)"))
    move_to_cgroup(group, process.pid)
    equal(process.wait(), "ok\n")
    equal(numbers(drain("s")), list(range(10)))


@test(jumps="off")
def only_a_move_across_a_traced_cgroup_costs_a_batch():
    """A refresh of the breakpoints is a batch, and each batch begins a generation."""
    group, kernel_only, elsewhere = new_cgroup(), new_cgroup(), new_cgroup()
    below = new_cgroup(group)
    inside, outside = Workload(), Workload()
    move_to_cgroup(group, inside.pid)
    apply(*trace_into("s", "--cgroup", group), "create k", f"attach k --cgroup {kernel_only}",
          "enable k --entry-only k:vfs_mknod")
    for task, destination in (inside, below), (outside, kernel_only), (outside, elsewhere):
        move_to_cgroup(destination, task.pid)
    tracectl("disable", "k", "k:*")
    move_to_cgroup(below, outside.pid)
    assert changed_code(outside.pid)
    tracectl("detach", "k", "--cgroup", kernel_only)
    first, *later = (event["generation"] for event in only(drain("k"), "rules"))
    equal(later, [first + 1, first + 3])


@test(each={"asked": ["-a"], "by_default": []})
def everything_but_tracectl(scope):
    old = Workload()
    tracer = Tracer("trace", "--format", "json", "--entry-only", *scope, rule(), "k:vfs_write")
    new = Workload()
    old.do("call 1")
    new.do("call 1")
    tracer.stop()
    events = tracer.events()
    equal(callers(only(events, name="numbered")), [old.pid, new.pid])
    writers = set(callers(only(events, name="vfs_write")))
    assert {old.pid, new.pid} <= writers and tracer.pid not in writers


@test
def follow():
    workload = Workload()
    before = workload.start("fork")
    apply(*trace_into("s", "-p", workload.pid, "--follow"), BOTH)
    child = workload.start("thread").start("fork")
    grandchild = child.start("fork")
    call_from(before, child, grandchild)
    child.send("exit 0")
    workload.do(f"reap {child.pid}")
    grandchild.do("exec")
    call_from(grandchild)
    events = drain("s")
    equal(callers(events), twice(child, grandchild, grandchild))
    equal([(event["pid"], event["child"]) for event in only(events, "fork")],
          [(workload.pid, child.pid), (child.pid, grandchild.pid)])
    equal(life(events, child.pid), ["entry", "entry", "task_exit"])
    equal(life(events, grandchild.pid), ["entry", "entry", "exec", "entry", "entry"])


@test
def follow_a_command():
    script = f"{program('workload')} 'call 2'; {program('workload')} 'call 3'; exit 5"
    result = tracectl("trace", "--format", "json", "-f", rule(), "--", "sh", "-c", script, status=5)
    equal(numbers(parse(result.out)), [0, 1, 0, 1, 2])


@test(timeout=180)
def grandchildren_followed():
    workload = Workload()
    apply(*trace_into("s", "-p", workload.pid, "-f"))
    equal(workload.do("grandchildren 1000"), 1000)
    save("s")
    equal(exactly_once(2000, "s").threads, 1000)
    text = Path("s").read_text()
    equal((text.count('"fork"'), text.count('"task_exit"')), (1001, 1001))


@test(timeout=180)
def grandchildren_not_followed():
    """None keeps a breakpoint beyond its first hit, and the parent keeps all of its own."""
    workload = Workload()
    apply(*trace_into("s", "-p", workload.pid))
    equal(workload.do("grandchildren 1000"), 0)
    workload.do("call 1")
    equal([(event["type"], event["pid"]) for event in only(drain("s"), "entry", "exit")],
          [("entry", workload.pid), ("exit", workload.pid)])


@test(each={"followed": True, "not_followed": False})
def vfork(followed):
    """The child runs in its parent's memory, so it must not shed the parent's breakpoints."""
    workload = Workload()
    apply(*trace_into("s", "-p", workload.pid, *["-f"] * followed))
    child = workload.do("vfork 2")
    workload.do("call 1")
    events = drain("s")
    equal(life(events, child), ["entry", "exec", "entry", "entry", "task_exit"] * followed)
    equal([event["type"] for event in only(events, "entry", "exit", pid=workload.pid)],
          ["entry", "exit"])


@test
def exec_from_a_thread():
    workload = Workload()
    thread = workload.start("thread")
    apply(*trace_into("s", "-p", workload.pid, "-f"), BOTH)
    equal(thread.do("exec"), workload.pid)
    call_from(thread)
    child = thread.start("fork")
    call_from(child)
    events = drain("s")
    equal(callers(events), twice(workload, child))
    equal(life(events, workload.pid), ["exec", "entry", "entry"])


@test(each={"while_traced": False, "before_tracing": True})
def main_thread_exits(early):
    workload = Workload()
    thread = workload.start("thread")

    def end_main_thread():
        workload.send("end")
        wait_for_state(workload.pid, "Z")

    if early:
        end_main_thread()
    tracer = Tracer("trace", "--format", "json", "--entry-only", "-f", "-p", workload.pid,
                    "u:numbered", KERNEL_RULE)
    if not early:
        end_main_thread()
    child = thread.start("fork")
    call_from(thread, child)
    child.send("exit 0")
    thread.send("exit 0")
    tracer.wait()
    equal(callers(tracer.events()), twice(thread, child))
    equal(life(tracer.events(), workload.pid), ["entry", "entry", "task_exit"])


@test(each=["-p", "--tid"])
def reused_pid(option):
    old = Workload()
    apply(*trace_into("s", option, old.pid), BOTH)
    old.do("call 1")
    old.process.wait()
    # A kernel thread may take the number first.
    for _ in range(5):
        Path("/proc/sys/kernel/ns_last_pid").write_text(str(old.pid - 1))
        if (new := Workload()).pid == old.pid:
            break
    equal(new.pid, old.pid)
    equal(changed_code(new.pid), {})
    call_from(new)
    equal(life(drain("s"), old.pid), ["entry", "task_exit"])


@test
def from_the_host_into_a_container():
    workload = Workload(*CONTAINER)
    [outer] = children(workload.process.pid)
    apply(*trace_into("s", "-p", outer, "-f", rules="u:numbered(who=arg2)"))
    workload.do("call 1")
    workload.start("fork").do("call 1")
    [outer_child] = children(outer)
    events = drain("s")
    equal([(event["pid"], event["tid"], event["args"]["who"]) for event in only(events, "entry")],
          [(outer, outer, 1), (outer_child, outer_child, 2)])
    equal([event["child"] for event in only(events, "fork")], [outer_child])


@test
def inside_a_pid_namespace():
    """PIDs are those of the session's namespace, even for a reader outside it."""
    workload = Workload(*CONTAINER)
    [outer] = children(workload.process.pid)
    inside = "nsenter", "--target", outer, "--pid", "--mount", "tracectl"
    run(*inside, "apply", "-", input="\n".join(trace_into("s", "-p 1 -f", rules="u:numbered")))
    assert str(os.getpid()) in run(*inside, "attach", "s", "-p", os.getpid(), status=1).err
    child = workload.start("fork")
    workload.do("call 1")
    child.do("call 1")
    events = drain("s")
    equal([(event["pid"], event["tid"]) for event in only(events, "entry")],
          [(1, 1), (child.pid, child.pid)])
    equal([event["child"] for event in only(events, "fork")], [child.pid])
