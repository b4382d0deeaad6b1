# SPDX-License-Identifier: GPL-2.0-only
"""Snapshots at a trigger: record --snapshot-on, enable --snapshot-on and snapshot --wait."""

import os
import signal
from pathlib import Path

from harness import (
    Process,
    Tracer,
    apply,
    equal,
    only,
    parse,
    program,
    sessions,
    test,
    tracectl,
    wait_until,
)

STEP = "u:step(n=arg1)"
FAILURE = "u:check(code=arg1) if code > 0"
# So many calls on each CPU fill a ring of SMALL twice over.
FLOOD, SMALL = 150, "4K"


class Alarm(Process):
    """Drives programs/triggers/alarm.c."""

    def __init__(self):
        super().__init__(program("triggers/alarm"))
        self.do("work 0")

    def do(self, *commands):
        """Returns the number of the next step."""
        return [int(self.ask(command)) for command in commands][-1]


def record(alarm, *arguments):
    return Tracer("record", "-o", "a.trace", "-p", alarm.pid, *arguments)


def files():
    """Hidden ones too, as those that are not finished would be."""
    return sorted(name for name in os.listdir() if not name.startswith("std"))


def read(path):
    return parse(tracectl("report", path, "--format", "json").out)


def steps(events):
    return [event["args"]["n"] for event in only(events, "entry", name="step")]


def state(process):
    fields = dict(line.split(":", 1) for line in Path(f"/proc/{process.pid}/status").open())
    return fields["State"].split()[0], int(fields["voluntary_ctxt_switches"])


def stop(process):
    process.send_signal(signal.SIGSTOP)
    wait_until(lambda: state(process)[0] == "T", "the reader to stop")


def check_ends_at_failure(events, code):
    equal([events[-1][key] for key in ("type", "name", "args")], ["entry", "check", {"code": code}])


@test(each={
    "entry": ("u:check(code=arg1) if code == 7", "entry", "check"),
    "exit": ("u:check(code=arg1) if ret == -7", "exit", "check"),
    "kernel": ("k:pipe_fcntl(code=arg3:u32) if code == 7", "entry", "pipe_fcntl"),
    "marker": ("usdt:alarm:ring(code=arg1) if code == 7", "marker", "alarm:ring"),
})
def last_event_despite_a_flood(trigger):
    rule, kind, name = trigger
    alarm = Alarm()
    tracer = record(alarm, "--buffer", SMALL, "--snapshot-on", rule, STEP)
    stop(tracer)
    before = alarm.do("check 6", f"work {FLOOD}", "work 5", "check 7")
    alarm.do(f"work {FLOOD}")
    tracer.send_signal(signal.SIGCONT)
    tracer.wait()

    events = read("a.trace")
    equal([events[-1][key] for key in ("type", "name", "args")], [kind, name, {"code": 7}])
    last = 5 * len(os.sched_getaffinity(0))
    equal(steps(events)[-last:], list(range(before - last, before)))
    hits = len(only(events, "entry", "exit", "marker"))
    equal(tracer.err.splitlines()[1:],
          [f"tracectl: the trigger fired: wrote {hits} events to a.trace",
           f"tracectl: {hits} events recorded, 0 lost"])
    equal((files(), sessions()), (["a.trace"], {}))


@test
def sleeps_until_the_trigger():
    alarm = Alarm()
    tracer = record(alarm, "--buffer", "16K", "--stack-size", 512, "--snapshot-on", FAILURE, STEP)
    wait_until(lambda: "poll" in Path(f"/proc/{tracer.pid}/wchan").read_text(), "its sleep")
    asleep = state(tracer)
    alarm.do(f"work {FLOOD}", "check 0")
    equal((state(tracer), files()), (asleep, []))
    alarm.do("check 1")
    tracer.wait()
    equal([frame["function"] for frame in read("a.trace")[-1]["stack"][:2]], ["carry_out", "main"])


@test
def filters_are_not_for_the_trigger():
    alarm = Alarm()
    tracer = record(alarm, "--snapshot-on", FAILURE, "--slower-than", "1h", "--sample", 1000,
                    "--exclude", "check", "--under", "sys:getppid", STEP)
    alarm.do("work 3", "check 2")
    tracer.wait()
    events = only(read("a.trace"), "entry", "exit")
    equal(len(events), 1)
    check_ends_at_failure(events, 2)


@test
def glob_keeps_the_calls_that_do_not_trigger():
    alarm = Alarm()
    tracer = record(alarm, "--snapshot-on", "u:check if ret < 0", "u:che*")
    alarm.do("check 0", "check 3")
    tracer.wait()
    equal([event["ret"] for event in only(read("a.trace"), "exit", name="check")], [0, -3])

    for name in "text", "tree", "summary", "chrome", "folded", "flamegraph":
        assert "check" in tracectl("report", "a.trace", "--format", name).out
    tracectl("report", "a.trace", "--format", "ctf", "-o", "ctf")
    assert "metadata" in os.listdir("ctf")


@test
def several_snapshots():
    alarm = Alarm()
    tracer = record(alarm, "--snapshot-on", FAILURE, "--count", 3, STEP)
    stop(tracer)
    first = alarm.do("work 2", "check 1", "check 8", "check 9")
    tracer.send_signal(signal.SIGCONT)
    tracer.wait_for("to a.000001.trace")
    second = alarm.do("work 3", "check 2")
    tracer.wait_for("to a.000002.trace")
    tracer.stop()

    equal(files(), ["a.000001.trace", "a.000002.trace"])
    one, two = map(read, files())
    equal((steps(one), steps(two)), (list(range(first)), list(range(first, second))))
    check_ends_at_failure(one, 1)
    check_ends_at_failure(two, 2)
    assert "only 2 of the 3 snapshots" in tracer.err
    assert tracer.err.endswith("; 2 triggers missed while the session was frozen\n")

    again = tracectl("record", "-o", "a.trace", "--snapshot-on", "sys:sync", "--count", 2, status=1)
    assert "earlier recording" in again.err
    equal(read("a.000001.trace"), one)


@test
def no_trigger_no_file():
    Path("a.trace").write_text("precious")
    command = "--snapshot-on", FAILURE, STEP, "--", program("triggers/alarm"), "work 1", "check 0"
    assert "did not fire, so no file" in tracectl("record", "-o", "a.trace", *command).err
    equal((files(), Path("a.trace").read_text()), (["a.trace"], "precious"))

    result = tracectl("record", "-o", "missing/a.trace", *command, status=125)
    assert "missing/a.trace" in result.err and "tracing" not in result.err


@test
def with_a_command():
    def record_command(*commands, **options):
        tracectl("record", "-o", "a.trace", "--snapshot-on", FAILURE, "--",
                 program("triggers/alarm"), *commands, **options)
        return read("a.trace")

    check_ends_at_failure(record_command("check 4", "wait 0"), 4)
    check_ends_at_failure(record_command("crash 5", status=None), 5)


@test
def named_session():
    alarm = Alarm()
    apply(f"create s --on-full overwrite --buffer {SMALL}", f"attach s -p {alarm.pid}",
          f"enable s '{STEP}' --snapshot-on '{FAILURE}'")
    before = alarm.do("work 2", "check 1")
    alarm.do(f"work {FLOOD}")
    status = sessions()["s"]
    assert status["frozen"] and status["lost"]["frozen"] > 0
    assert "stays frozen" in tracectl("snapshot", "s", "-o", "copy").err
    copy = read("copy")
    check_ends_at_failure(copy, 1)
    equal(steps(copy), list(range(before)))

    waiter = Process("tracectl", "snapshot", "s", "-o", "a.trace", "--wait", "--count", 2)
    waiter.wait_for("waiting for a trigger")
    equal(only(read("a.000001.trace"), "entry", "exit"), only(copy, "entry", "exit"))
    after = alarm.do("work 2", "check 2")
    waiter.wait()
    second = read("a.000002.trace")
    check_ends_at_failure(second, 2)
    equal(steps(second)[-1], after - 1)


@test
def waiting_ends():
    alarm = Alarm()
    apply("create s --on-full overwrite", "create drops", f"attach drops -p {alarm.pid}")
    wait = "snapshot", "s", "-o", "a.trace", "--wait"
    assert "overwrite" in tracectl("enable", "drops", "--snapshot-on", FAILURE, status=1).err
    assert "no trigger to wait for" in tracectl(*wait, status=1).err

    # The scope is empty at first, and the wait goes on.
    tracectl("enable", "s", "--snapshot-on", f"usdt:{program('triggers/alarm')}:alarm:ring")
    waiter = Process("tracectl", *wait, "--count", 2)
    waiter.wait_for("waiting for a trigger")
    tracectl("attach", "s", "-p", alarm.pid)
    alarm.do("check 1")
    waiter.wait_for("to a.000001.trace")
    tracectl("destroy", "s")
    waiter.wait()
    assert "destroyed the session" in waiter.err
    equal(files(), ["a.000001.trace"])
