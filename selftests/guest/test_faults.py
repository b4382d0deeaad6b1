# SPDX-License-Identifier: GPL-2.0-only
"""Fails each allocation of a batch in turn. kmemleak looks for leaks when the guest ends."""

import itertools
import os
from pathlib import Path

from harness import apply, drain, equal, note, only, test, undo
from library import Connection
from machine import changed_code, hooks
from workload import KERNEL_RULE, Workload, numbers, probe, rule, trace_into

FAIL_NTH = Path("/proc/thread-self/fail-nth")


def let_sleeping_allocations_fail():
    for knob in Path("/sys/kernel/debug").glob("fail*/ignore-gfp-*"):
        undo.callback(knob.write_text, knob.read_text())
        knob.write_text("N")


def attempt(batch, n):
    """Commits with the nth allocation failing. Returns the error, and whether there were n."""
    with FAIL_NTH.open("r+b", 0) as file:
        os.pwrite(file.fileno(), str(n).encode(), 0)
        error = batch.attempt()
        left = int(os.pread(file.fileno(), 16, 0))
        os.pwrite(file.fileno(), b"0", 0)
    return error, left == 0


@test(when=FAIL_NTH.exists(), timeout=600)
def each_allocation_of_a_batch():
    kept, moved, added = workloads = Workload(), Workload(), Workload()
    let_sleeping_allocations_fail()
    connection = Connection()
    failures = 0

    def set_up():
        apply(*trace_into("old", "-p", kept.pid, "-p", moved.pid, create="--buffer 4K"))
        drain("old")

    def state():
        return [changed_code(workload.pid) for workload in workloads], hooks()

    set_up()
    before = state()
    batch = (connection.batch().create("new", like="old").handover("old", "new", moved.pid)
             .attach("new", added.pid, follow=True).enable("new", KERNEL_RULE)
             .enable("new", "k:vfs_mkdir(*) if arg1 != 0", entry_only=True)
             .enable("new", probe("held")).enable("old", rule() + " if n >= 0"))

    for n in itertools.count(1):
        error, injected = attempt(batch, n)
        note(f"allocation {n}: error {error}")
        if error:
            assert injected
            failures += 1
            connection.batch().create("next", buffer=4096).destroy("next").commit()
            equal((connection.sessions(), state()), (["old"], before))
            continue

        # The kernel could do without that allocation, so the whole batch must be there.
        equal(only(drain("old"), "entry", "exit"), [])
        for workload in workloads:
            workload.do("call 1", "kernel 1")
        old, new = drain("old"), drain("new")
        equal([len(numbers(old, pid=workload.pid)) for workload in workloads], [1, 0, 0])
        equal([len(numbers(new, pid=workload.pid)) for workload in workloads], [0, 2, 2])
        equal(len(only(old + new, "exit")), 5)
        apply("destroy old", "destroy new")
        if not injected:
            break
        set_up()
    assert failures > 20
