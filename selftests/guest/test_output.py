# SPDX-License-Identifier: GPL-2.0-only
"""What the output shows of odd programs, and where it goes."""

import fcntl
import os
import re
import signal
import struct
import time
from pathlib import Path

from harness import (
    Process,
    Tracer,
    equal,
    only,
    parse,
    program,
    run,
    sessions,
    test,
    tracectl,
    undo,
    wait_until,
)
from machine import wait_for_syscall

TEN_DAYS = 864000


def paths(*arguments):
    """Records, and returns the number of calls of each path below the thread's name."""
    tracectl("record", "-o", "trace", *arguments)
    lines = tracectl("report", "--format", "folded", "--weight", "calls", "trace").out.splitlines()
    return {path.partition(";")[2]: int(calls) for path, calls in map(str.split, lines)}


@test
def no_caller_stays_behind_after_a_throw():
    equal(paths("u:main", "u:fail", "u:recover", "--", program("output/after_throw"), 20),
          {"main": 1, "main;fail": 20, "main;recover": 20})


@test(jumps="forced")
def goroutines_do_not_call_each_other():
    equal(paths("u:main.outer", "u:main.inner", "--", program("output/goroutines")),
          {"main.outer": 40, "main.outer;main.inner": 40})


@test(jumps="forced")
def nor_do_fibers():
    equal(paths("u:target", "--", program("cases/fibers")), {"target": 10})


@test(jumps="forced")
def stat_counts_calls_that_throw():
    result = tracectl("stat", "--format", "json", "-o", "table", "u:fail", "u:recover", "--",
                      program("output/after_throw"))
    equal(result.out, "")
    rows = parse(Path("table").read_text())
    equal([(row["name"], row["count"], row.get("unfinished")) for row in rows],
          [("fail", 3, 3), ("recover", 3, None)])


@test(jumps="off", when=Path("/proc/self/ns/time").exists())
def times_are_those_of_the_time_namespace():
    before = time.time_ns()
    run("unshare", "-T", "--monotonic", TEN_DAYS, "-f", "tracectl", "record", "-o", "trace",
        "--stack", "u:stamp(arg1)", "--", program("output/time_namespace"))
    after, latest = time.time_ns(), time.monotonic_ns() + TEN_DAYS * 10**9
    (entry,) = only(parse(tracectl("report", "--format", "json", "trace").out), "entry")
    assert entry["args"]["arg1"] * 10**9 <= entry["ts"] <= latest, entry
    equal([frame["function"] for frame in entry["stack"][:2]], ["outer", "main"])
    assert "stack_cut" not in entry, entry
    # The first item has what turns a time into a date.
    (clock_offset,) = struct.unpack_from("<q", Path("trace").read_bytes(), 48)
    assert before <= entry["ts"] + clock_offset <= after, (entry, clock_offset)


@test(jumps="off")
def a_stack_reaches_main_or_says_that_it_is_cut():
    tracectl("record", "-o", "trace", "--stack", "--entry-only", "k:do_nanosleep", "u:in_handler",
             "--", program("output/musl_stack"))
    entries = only(parse(tracectl("report", "--format", "json", "trace").out), "entry")
    equal(len(entries), 2)
    for entry in entries:
        reaches_main = "main" in [frame["function"] for frame in entry["stack"]]
        assert reaches_main or entry["stack_cut"] is True, entry


def full_pipe():
    """Returns both ends of a pipe that takes no more."""
    reader, writer = os.pipe()
    undo.callback(os.close, reader)
    os.write(writer, b"\n" * fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, 4096))
    return reader, writer


@test(jumps="off", each={
    "trace": ["trace", "--format", "json", "-d", "50ms"],
    "record": ["record", "-o", "-"],
    "stat": ["stat", "-i", "10ms"],
})
def probes_go_while_nobody_reads(command):
    reader, writer = full_pipe()
    tracer = Tracer(*command, "--entry-only", "-p", os.getpid(), "k:__x64_sys_getpgid",
                    stdout=writer)
    os.close(writer)
    os.getpgid(0)
    if "-d" not in command:
        wait_for_syscall(tracer.pid, "1 0x1", "its write to wait")
        tracer.send_signal(signal.SIGTERM)
    wait_until(lambda: not sessions(), "the session to go")
    while os.read(reader, 65536):
        pass
    tracer.wait()
    assert tracer.err.endswith(", 0 lost\n"), tracer.err
    assert "-d" in command or "tracectl: 1 " in tracer.err, tracer.err


@test(jumps="off")
def all_hides_processes_without_a_hit():
    stamp = program("output/time_namespace")
    result = tracectl("trace", "-a", "-o", "text", f"u:{stamp}:stamp", "--", "sh", "-c",
                      f"/bin/true; {stamp}; echo done")
    equal(result.out, "done\n")
    lines = [line.split()[4:6] for line in Path("text").read_text().splitlines()]
    equal(lines, [["->", "stamp()"], ["<-", "stamp"], ["--", "exited"]])


@test(jumps="off")
def follow_tells_of_children_that_exist():
    child = Process("cat")

    def left_out(pids):
        err = tracectl("trace", "-d", "1ms", "--entry-only", "k:__x64_sys_getpgid", "-fp", pids).err
        return "".join(re.findall(r"already; add -p (.*)", err)).split(",")

    assert str(child.pid) in left_out(os.getpid())
    assert str(child.pid) not in left_out(f"{os.getpid()},{child.pid}")
