# SPDX-License-Identifier: GPL-2.0-only
"""Scopes that are given by a name or by descent: --comm, --unit, --children and --cgroup."""

import os
from pathlib import Path

from harness import (
    Process,
    Tracer,
    apply,
    drain,
    equal,
    only,
    program,
    run,
    sessions,
    test,
    tracectl,
    undo,
    wait_until,
)
from machine import all_hooks, changed_code, move_to_cgroup
from workload import KERNEL_RULE, Task, Workload, trace_into

CGROUPS = Path("/sys/fs/cgroup")
BOTH = f"enable s '{KERNEL_RULE}' --entry-only"


class Named(Task):
    """The workload, started through a link of that name."""

    def __init__(self, name):
        os.symlink(program("workload"), name)
        self.process = Process(f"./{name}")
        super().__init__(self.process.popen.stdin.fileno(), self.process.popen.stdout.fileno())


def traced(*tasks, session="s"):
    """Has each task pass a user and a kernel probe, and returns those that the session saw."""
    for task in tasks:
        task.do("call 1", "kernel 1")
    callers = [event["tid"] for event in only(drain(session), "entry")]
    seen = [task for task in tasks if task.pid in callers]
    equal(callers, [task.pid for task in seen for _ in range(2)])
    return seen


def make_cgroup(path):
    group = CGROUPS
    for part in Path(path).parts:
        group /= part
        if not group.exists():
            group.mkdir()
            undo.callback(group.rmdir)
    return group


@test(jumps="forced")
def comm_holds_processes_now_and_later():
    early, other = Named("web-1"), Named("db")
    thread = early.start("thread")
    thread.do("name 7")
    err = apply("create s", "attach s --comm 'web-*' --comm 'w?b-1'", "enable s 'u:numbered'",
                BOTH).err
    equal(err, "")
    late, child = Named("web-2"), early.start("fork")
    equal(traced(early, thread, other, late, child), [early, thread, late, child])
    equal(changed_code(other.pid), {})
    equal([(item["type"], item["comm"]) for item in sessions()["s"]["scope"]],
          [("comm", "web-*"), ("comm", "w?b-1")])

    assert "by its name" in apply("create t", f"handover s t -p {late.pid}", status=1).err
    tracectl("detach", "s", "--comm", "web-*")
    equal(traced(early, late), [early])
    equal(changed_code(late.pid), {})


@test(jumps="forced")
def comm_follows_a_change_of_name():
    workload, parent = Workload(), Workload()
    thread, forker = workload.start("thread"), parent.start("thread")
    assert "no process is named 'name-1'" in apply(*trace_into("s", "--comm", "name-1"), BOTH).err
    assert "__set_task_comm" in all_hooks()
    workload.do("name 1")
    forker.do("name 1")
    child = forker.start("fork")
    equal(traced(workload, thread, parent, forker, child), [workload, thread, child])
    workload.do("name 2")
    equal(traced(workload, thread), [])
    wait_until(lambda: not changed_code(workload.pid), "the breakpoints to go")
    tracectl("detach", "s", "--comm", "name-1")
    wait_until(lambda: "__set_task_comm" not in all_hooks(), "the hook of names to go")


@test(jumps="off")
def comm_with_follow_keeps_children_of_other_names():
    parent = Named("master")
    apply(*trace_into("s", "--comm", "master", "--follow"), BOTH, "create t --like s")
    child = parent.start("fork")
    equal(traced(parent, child), [parent, child])
    child.do("name 1")
    equal(traced(parent, child), [parent, child])
    tracectl("handover", "s", "t", "-p", child.pid)
    equal(traced(parent, child, session="t"), [child])


@test(jumps="off")
def children_takes_the_descendants_that_exist():
    top = Workload()
    root, sibling = top.start("fork"), top.start("fork")
    child = root.start("thread").start("fork")
    grandchild = child.start("fork")
    apply("create s", f"attach s --children -p {root.pid}", "enable s u:numbered", BOTH,
          "create t --like s")
    newborn = grandchild.start("fork")
    family = [root, child, grandchild, newborn]
    equal(traced(top, sibling, *family), family)

    child.send("exit 0")
    root.do(f"reap {child.pid}")
    tracectl("handover", "s", "t", "-p", root.pid)
    family.remove(child)
    equal(traced(*family, session="t"), family)
    tracectl("detach", "t", "-p", grandchild.pid, "--children")
    equal(traced(*family, session="t"), [root])


@test(jumps="off")
def children_misses_no_fork():
    """Each descendant is either attached by the batch or follows from its parent."""
    family = [Workload()]
    batch = Process("tracectl", "apply", "-")
    batch.send(f"create s\nattach s -p {family[0].pid} --children")
    batch.popen.stdin.close()
    while batch.popen.poll() is None and len(family) < 50:
        family.append(family[-1].start("fork"))
    equal(batch.popen.wait(), 0)
    equal({item["pid"] for item in sessions()["s"]["scope"]}, {task.pid for task in family})


@test(jumps="off")
def children_leaves_out_the_tracer():
    tracer = Tracer("trace", "--format", "json", "-p", os.getpid(), "--children", "--entry-only",
                    "k:__fput")
    os.close(os.open("/dev/null", os.O_RDONLY))
    tracer.stop()
    assert only(tracer.events(), "entry", pid=os.getpid())
    equal(only(tracer.events(), "entry", pid=tracer.pid), [])


@test(jumps="off")
def units_and_paths_name_cgroups():
    names = {
        "--unit cron": "system.slice/cron.service",
        "--unit cron.socket": "system.slice/cron.socket",
        "--unit db": "app.slice/app-data.slice/db.service",
        "--unit app-data": "app.slice/app-data.slice",
        "--unit session-4": "user.slice/user-1.slice/session-4.scope",
        "--unit serial-getty@ttyS0":
            r"system.slice/system-serial\x2dgetty.slice/serial-getty@ttyS0.service",
        "--unit serial-getty@.service": r"system.slice/system-serial\x2dgetty.slice",
        "--unit memory": "system.slice/_memory.service",
        "--cgroup /a/b": "a/b",
        "--cgroup 0::/a": "a",
        "--cgroup /": "",
    }
    groups = [str(make_cgroup(path)) for path in names.values()]
    apply("create s", *(f"attach s {scope}" for scope in names))
    equal([item["path"] for item in sessions()["s"]["scope"]], groups)
    apply(*(f"detach s {scope}" for scope in names))
    equal(sessions()["s"]["scope"], [])


@test(jumps="off")
def what_does_this_service_run():
    service = Workload()
    move_to_cgroup(make_cgroup("system.slice/cron.service"), service.pid)
    tracer = Tracer("trace", "--unit", "cron", "sys:execve*")
    run("true")
    service.do("vfork 0")
    tracer.stop()
    assert '"/proc/self/exe"' in tracer.out and "true" not in tracer.out, tracer.out


@test(jumps="off")
def removed_cgroup_is_a_gap():
    unit, other = make_cgroup("system.slice/cron.service"), make_cgroup("other")
    apply("create s", "attach s --unit cron")
    other.rmdir()
    other.mkdir()
    assert not sessions()["s"].get("gaps")
    unit.rmdir()
    unit.mkdir()
    equal(sessions()["s"]["gaps"], ["cgroup_removed"])


@test(jumps="off")
def bad_scopes_are_refused():
    make_cgroup("machine.slice/box.scope/system.slice/inner.service")
    apply("create s")
    for words, status, message in [
        (["attach", "s", "--unit", "inner"], 1, "no unit inner is running"),
        (["attach", "s", "--unit", "a/b"], 1, "--cgroup"),
        (["attach", "s", "--cgroup", "/nowhere"], 1, "cannot open cgroup /nowhere"),
        (["attach", "s", "--comm", ""], 1, "empty"),
        (["attach", "s", "--comm", "systemd-journald"], 1, "use 'systemd-journal'"),
        (["attach", "s", "--comm", "[^a]*"], 1, "[!a-z]"),
        (["detach", "s", "--comm", "web"], 1, "the name 'web'"),
        (["attach", "s", "--tid", "1", "--children"], 2, "--children needs -p"),
        (["trace", "--comm", "nobody", "u:main"], 1, "name the FILE"),
    ]:
        err = tracectl(*words, status=status).err
        assert message in err, err
    equal(sessions()["s"]["scope"], [])
