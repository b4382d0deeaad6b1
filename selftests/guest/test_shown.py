# SPDX-License-Identifier: GPL-2.0-only
"""Typed values, kernel events, times off the CPU and compiled code, through record and report."""

import json
import os
import shutil
from pathlib import Path
from xml.etree import ElementTree

from harness import (
    KERNEL,
    TOP,
    Process,
    Tracer,
    children,
    equal,
    only,
    parse,
    program,
    run,
    test,
    tracectl,
    undo,
    wait_until,
)

NOBODY = 65534
HANDLE = ("u:handle(kind=request->kind, peer=&request->peer:sockaddr,"
          " ip=request->peer.sin_addr.s_addr:ipv4, origin=&request->origin:ipv6,"
          " done=request->done:sym, reply=request->reply @exit)")
ARGS = {"kind": 1, "peer": "127.0.0.1:8080", "ip": "127.0.0.1", "origin": "::1", "done": "on_done"}
CALL = "handle(kind=PUT, peer=127.0.0.1:8080, ip=127.0.0.1, origin=::1, done=on_done)"


def report(format, *options):
    return tracectl("report", "--format", format, *options, "trace").out


def has(text, part):
    assert part in text, f"no {part!r} in {text[-3000:]}"


@test(when=KERNEL == "6.12", jumps="default")  # the formats do not depend on the kernel
def every_format():
    """The program is gone by the time of the reports."""
    source = (TOP / "selftests/programs/request.c").read_text()
    line = f"request.c:{source[:source.index('the last line')].count(chr(10)) + 1}"
    shutil.copy(program("request"), "app")
    tracectl("record", "-o", "trace", "--sched", HANDLE, f"line:{line}", "sys:openat",
             "sys:clock_nanosleep", "t:timer:hrtimer_start(fn=hrtimer->function:sym)",
             "--", "./app")
    os.unlink("app")

    events = parse(report("json"))
    entry, end = only(events, name="handle")
    equal((entry["args"], entry["labels"]), (ARGS, {"kind": "PUT"}))
    equal(end["args"], {"reply": "stored"})
    equal(end["on_cpu"] + end["asleep"] + end["runnable"], end["duration"])
    equal(only(events, "exit", name="openat")[-1]["errno"], {"ret": "ENOENT"})
    assert only(events, "marker", name=line), events
    assert only(events, "marker", args={"fn": "hrtimer_wakeup"}), events

    for format in "text", "tree":
        text = report(format)
        for part in (CALL, '= -1 (reply="stored")', 'filename="/no/such/file"', "O_CLOEXEC",
                     "= -ENOENT", "timer:hrtimer_start(fn=hrtimer_wakeup)", f"{line}("):
            has(text, part)
    has(report("summary"), "ON_CPU      ASLEEP    RUNNABLE  FUNCTION")

    rows = report("folded", "--weight", "off-cpu").splitlines()
    folded = dict(row.rsplit(" ", 1) for row in rows)
    equal(sum(int(weight) for path, weight in folded.items() if path.startswith("app;handle")),
          end["asleep"] + end["runnable"])
    assert "app;handle;sys:clock_nanosleep_[k]" in folded, folded
    graph = ElementTree.fromstring(report("flamegraph", "--weight", "off-cpu"))
    has("".join(graph.itertext()), "off the CPU in traced calls")

    begun, ended = only(json.loads(report("chrome"))["traceEvents"], name="handle")
    equal(begun["args"], ARGS | {"kind": "PUT"})
    equal(ended["args"]["asleep"], end["asleep"])

    report("ctf", "-o", "ctf")
    text = run("babeltrace2", "ctf").out
    has(text, 'kind = 1, kind_label = "PUT", peer = "127.0.0.1:8080"')
    has(text, f"asleep = {end['asleep']},")


def trace_stacks(*argv):
    return Tracer("trace", "--format", "json", "--stack", "--entry-only", *argv)


def caller_after(tracer, process, line):
    """Has the compiler call leaf(), and returns the frame that did."""
    seen = tracer.out.count('"entry"')
    process.ask(line)
    wait_until(lambda: tracer.out.count('"entry"') > seen and tracer.out.endswith("\n"), "the call")
    return only(tracer.events(), "entry")[-1]["stack"][0]


@test(jumps="default")
def compiled_code_in_a_container():
    """The map is in the process's own /tmp, under its own PID, and only its user may own it."""
    Path("/tmp/perf-1.map").write_text("0 7fffffffffffffff of the host\n")
    undo.callback(os.unlink, "/tmp/perf-1.map")
    process = Process("unshare", "--mount", "--pid", "--kill-child", "sh", "-ec",
                      f"mount -t tmpfs none /tmp; exec setpriv --reuid {NOBODY} $0",
                      program("compiler"))
    equal(process.ask(""), "/tmp/perf-1.map")
    (pid,) = children(process.pid)
    tracer = trace_stacks("-p", pid, "u:leaf")

    equal(caller_after(tracer, process, "")["function"], None)
    first = caller_after(tracer, process, "first")
    equal((first["function"], first["file"], first["offset"]), ("first", "/tmp/perf-1.map", 6))
    equal(caller_after(tracer, process, "second")["function"], "second")
    os.chown(f"/proc/{pid}/root/tmp/perf-1.map", NOBODY - 1, -1)
    equal(caller_after(tracer, process, "")["function"], None)
    tracer.wait_for("its /tmp/perf-1.map belongs to another user")
    tracer.stop()


@test(when=KERNEL == "6.12", jumps="default")  # nothing in it depends on the kernel
def compiled_code_in_a_file():
    result = tracectl("record", "-o", "trace", "--stack", "u:leaf", "--", program("compiler"),
                      input="JS:*a;b \033[2J\n")
    os.unlink(result.out.strip())
    has(report("text"), f" JS:*a;b \\x1b[2J+0x6 ({Path(result.out.strip()).name})\n")
    has(report("folded"), ";JS:*a:b \\x1b[2J;leaf ")
