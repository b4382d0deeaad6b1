# SPDX-License-Identifier: GPL-2.0-only
"""Fails each allocation of a batch in turn. kmemleak looks for leaks when the guest ends."""

import itertools
import os
from pathlib import Path

from harness import Process, drain, equal, only, program, test, undo
from library import Connection
from machine import changed_code, hooks
from workload import KERNEL_RULE, Workload, numbers, probe, rule


def let_sleeping_allocations_fail():
    for knob in Path("/sys/kernel/debug").glob("fail*/ignore-gfp-*"):
        undo.callback(knob.write_text, knob.read_text())
        knob.write_text("N")

    # The runner sees every message; on the console, scripts/vm would take a stack for a fault.
    levels = Path("/proc/sys/kernel/printk")
    undo.callback(levels.write_text, levels.read_text())
    levels.write_text("4")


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
    Path("batch").write_text(f"""
        create new --like old
        handover old new -p {moved.pid}
        attach new -p {added.pid} --follow
        enable new '{KERNEL_RULE}' {probe("held")}
        enable new k:vfs_mkdir --entry-only
        enable old '{rule()} if n >= 0'
    """)
    let_sleeping_allocations_fail()
    sender = Process("tracectl", "apply", "batch",
                     env=os.environ | {"LD_PRELOAD": program("libreplay.so")})

    failures = 0
    for n in itertools.count(1):
        injected, error = sender.ask(n).split()
        if "new" not in connection.sessions():
            assert injected == "1" and error != "0"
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
        if injected == "0":
            break
        set_up()
    assert failures > 20
    print(f"# {n - 1} allocations, of which {failures} failed the batch")
