# SPDX-License-Identifier: GPL-2.0-only
"""--on-full block: the traced thread waits for the reader, and nobody else does."""

import signal

from harness import apply, equal, sessions, test, tracectl
from machine import wait_for_state, wait_until_blocked
from workload import (
    KERNEL_RULE,
    Workload,
    exactly_once,
    lost,
    probe,
    save,
    stream,
    tally,
    trace_into,
)

CALLS = 3000  # more than a ring holds


def blocking_session(workload, timeout="600s"):
    options = f"--on-full block --buffer 256K --block-timeout {timeout}"
    apply(*trace_into("s", "-p", workload.pid, create=options))
    workload.do("pin 0")


def fill(workload, calls=CALLS):
    workload.send(f"call {calls}")
    wait_until_blocked(workload.pid)


@test(timeout=120)
def slow_reader_loses_nothing():
    workload = Workload()
    blocking_session(workload)
    other = workload.start("thread")
    other.do("pin 0")
    reader = stream("s")
    for _ in range(2):
        reader.send_signal(signal.SIGSTOP)
        wait_for_state(reader.pid, "T")
        fill(workload)
        fill(other, 1000)
        reader.send_signal(signal.SIGCONT)
        calls = max(workload.answer(), other.answer())
    reader.stop()
    equal(calls, 2 * (CALLS + 1000))
    exactly_once(calls, "s")
    equal(lost("s"), {})


@test
def losses_are_counted_after_the_timeout():
    workload = Workload()
    blocking_session(workload, "100ms")
    workload.do(f"call {CALLS}")
    save("s")
    found = tally("s", allow=("lost",))
    assert found.lost
    equal(found.entries + found.exits + found.lost, 2 * CALLS)
    equal(lost("s"), {"full": found.lost})


@test
def stays_killable():
    workload = Workload()
    blocking_session(workload)
    fill(workload)
    workload.process.kill()


@test
def stalls_nobody_else():
    blocked, free = Workload(), Workload()
    blocking_session(blocked)
    fill(blocked)
    apply(*trace_into("other", "-p", free.pid), f"enable s {probe('held')}")
    free.do("call 100")
    save("other")
    exactly_once(100, "other")
    wait_until_blocked(blocked.pid)
    tracectl("destroy", "s")
    equal(blocked.answer(), CALLS)


@test
def refused_with_kernel_rules():
    tracectl("create", "s", "--on-full", "block")
    assert "block" in tracectl("enable", "s", KERNEL_RULE, status=1).err
    apply("create k", f"enable k '{KERNEL_RULE}' --entry-only", "create t --like k --on-full block",
          status=1)
    equal(list(sessions()), ["s"])
