# SPDX-License-Identifier: GPL-2.0-only
"""Fails each allocation of a batch in turn. kmemleak looks for leaks when the guest ends."""

import itertools
import os
import shutil
from pathlib import Path

from harness import (
    MODULE,
    Process,
    change,
    drain,
    equal,
    only,
    parse,
    program,
    run,
    test,
    tracectl,
    undo,
)
from library import Connection
from machine import changed_code, hooks
from workload import KERNEL_RULE, Workload, numbers, probe, rule


def let_sleeping_allocations_fail():
    for knob in Path("/sys/kernel/debug").glob("fail*/ignore-gfp-*"):
        change(knob, "N")

    # The runner sees every message; on the console, scripts/vm would take a stack for a fault.
    change(Path("/proc/sys/kernel/printk"), 4)


def put_on_tmpfs(*libraries):
    """The guest's root is on 9p, which stays broken if an allocation fails as a file is closed."""
    for library in libraries:
        path = Path("/lib/x86_64-linux-gnu", library).resolve()
        run("mount", "--bind", shutil.copy(path, "."), path)
        undo.callback(run, "umount", "--lazy", path)


def fail_in_turn(lines):
    """Sends the batch again and again, and yields whether an allocation failed, and its error."""
    Path("batch").write_text(lines)
    let_sleeping_allocations_fail()
    sender = Process("tracectl", "apply", "batch",
                     env=os.environ | {"LD_PRELOAD": program("libreplay.so")})
    for n in itertools.count(1):
        injected, error = sender.ask(n).split()
        yield injected == "1", error
        if injected == "0":
            print(f"# {n - 1} allocations")
            return


@test(when=Path("/proc/self/fail-nth").exists(), timeout=120, starves=True)
def each_allocation_of_a_batch():
    kept, moved, added = workloads = Workload(), Workload(), Workload()
    connection = Connection()

    def set_up():
        batch = connection.batch().create("old", buffer=4096)
        batch.attach("old", kept.pid).attach("old", moved.pid).enable("old", rule()).commit()

    def state():
        return connection.sessions(), [changed_code(w.pid) for w in workloads], hooks()

    def call():
        for workload in workloads:
            workload.do("call 1", "kernel 1")

    def assert_calls(session, counts):
        events = drain(session)
        equal([len(numbers(events, pid=workload.pid)) for workload in workloads], counts)
        equal(len(only(events, "exit")), sum(counts))

    set_up()
    before = state()
    lines = f"""
        create new --like old
        handover old new -p {moved.pid}
        attach new -p {added.pid} --follow
        enable new '{KERNEL_RULE}' {probe("held")}
        enable new k:vfs_mkdir --entry-only
        enable old '{rule()} if n >= 0'
    """
    failures = 0
    for injected, error in fail_in_turn(lines):
        if "new" not in connection.sessions():
            assert injected and error != "0"
            failures += 1
            connection.batch().create("next", buffer=4096).destroy("next").commit()
            equal(state(), before)
            continue

        # The kernel could do without that allocation, so the whole batch must be there.
        assert error in ("0", "none")
        call()
        assert_calls("old", [1, 0, 0])
        assert_calls("new", [0, 2, 2])
        equal(hooks(), ["pipe_fcntl", "vfs_mkdir"])
        connection.batch().destroy("old").destroy("new").commit()
        if injected:
            set_up()
    assert failures > 20


@test(when=Path("/proc/self/fail-nth").exists(), timeout=120, starves=True, jumps="default")
def each_allocation_of_groups_trees_and_sources():
    change(MODULE / "parameters/max_groups", 2)
    change(MODULE / "parameters/max_threads", 64)
    # The module reads these, because a tree needs probes in their unwinders.
    put_on_tmpfs("libc.so.6", "libgcc_s.so.1")
    workload, connection = Workload(), Connection()
    lines = f"""
        create new --buffer 64K --on-full overwrite
        attach new -p {workload.pid}
        enable new --by '$stack' --stack-size 1K --value arg3 k:pipe_fcntl
        enable new --by arg1 --entry-only k:vfs_mkdir
        enable new --sched --under '{rule()}' sys:fcntl t:sched:sched_process_wait
        enable new --snapshot-on 'k:vfs_rmdir(name=dentry->d_name.name) if ret < 0'
    """
    failures = 0
    for injected, error in fail_in_turn(lines):
        if "new" not in connection.sessions():
            assert injected and error != "0"
            failures += 1
            equal((changed_code(workload.pid), hooks()), ({}, []))
            continue

        workload.do("call 1", "kernel 3")
        equal(len(numbers(drain("new"), name="numbered")), 1)
        rows = parse(tracectl("stat", "--session", "new", "--format", "json").out)
        equal(sum(row["count"] for row in rows), 3)
        connection.batch().destroy("new").commit()
    assert failures > 20
