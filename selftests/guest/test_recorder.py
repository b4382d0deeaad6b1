# SPDX-License-Identifier: GPL-2.0-only
"""The flight recorder: --on-full overwrite, and snapshots."""

from harness import apply, drain, equal, only, parse, test, tracectl
from workload import Workload, lost, numbers, save, stream, tally, trace_into


def recorder(workload, size):
    apply(*trace_into("s", "-p", workload.pid, create=f"--on-full overwrite --buffer {size}"))


def snapshot():
    tracectl("snapshot", "s", "-o", "snapshot")
    return parse(tracectl("report", "snapshot", "--format", "json").out)


@test
def keeps_the_newest():
    workload = Workload()
    recorder(workload, "8K")
    workload.do("pin 0", "call 1000")
    events = snapshot()
    kept = numbers(events)
    assert len(kept) > 50
    equal(kept, list(range(kept[0], 1000)))
    calls = only(events, "entry", "exit")
    equal(lost("s"), {"overwritten": 2000 - len(calls)})

    equal(only(snapshot(), "entry", "exit"), calls)
    events = drain("s")
    equal(only(events, "entry", "exit"), calls)
    equal(sum(event["count"] for event in only(events, "lost", cause="overwritten")),
          2000 - len(calls))


@test(timeout=120)
def snapshot_under_load():
    """Each thread stays on one CPU, so what a snapshot has of it must be unbroken."""
    workload = Workload()
    recorder(workload, "16K")
    workload.do("busy 0", "busy 1", "await 2000")
    whole = 0
    for _ in range(20):
        tracectl("snapshot", "s", "-o", "snapshot")
        with open("s", "w") as out:
            tracectl("report", "snapshot", "--format", "json", stdout=out)
        found = tally("s", allow=("late", "lost", "unpaired"))
        # A ring may start with the exit of a call whose entry was overwritten.
        assert found.unpaired <= 2
        # A thread can overwrite all of its ring while that is being copied.
        whole += found.threads == 2 and found.entries > 100
        if whole == 4:
            break
    equal(whole, 4)


@test
def overtaken_reader_counts_what_it_missed():
    workload = Workload()
    recorder(workload, "4K")
    reader = stream("s")
    calls = workload.do("migrate 2000", "migrate 2000", "join")
    reader.stop()
    save("s")
    found = tally("s", allow=("lost", "late", "gaps", "unpaired"))
    assert found.lost
    equal(found.entries + found.exits + found.lost, 2 * calls)


@test
def snapshot_takes_nothing_from_the_reader():
    workload = Workload()
    apply(*trace_into("s", "-p", workload.pid))
    workload.do("call 3")
    equal((numbers(snapshot()), numbers(drain("s"))), ([0, 1, 2], [0, 1, 2]))
