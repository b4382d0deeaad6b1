# SPDX-License-Identifier: GPL-2.0-only
"""--stack, in a program without frame pointers."""

import mmap
import os
import shutil
import signal

from harness import Process, Tracer, equal, only, parse, program, run, test, tracectl, undo

STACK = ("trace", "--stack", "--format", "json")
CALLERS = ["inner", "outer", "main"]


def names(event, kernel=False):
    return [frame["function"] for frame in event["stack"] if frame["kernel"] == kernel]


def own(event):
    """The frames in the program itself."""
    return [frame["function"] for frame in event["stack"] if "stacks" in (frame["file"] or "")]


@test
def of_each_kind_of_probe():
    rules = "u:leaf", "usdt:stacks:mark", "k:__x64_sys_getpgid"
    events = parse(tracectl(*STACK, *rules, "--", program("stacks")).out)
    function, marker, kernel = only(events, "entry", "marker")
    equal(names(function)[:3], CALLERS)
    equal(names(function)[-1], "_start")
    equal(names(function, kernel=True), [])
    equal(names(marker)[:4], ["leaf", *CALLERS])
    assert "do_syscall_64" in names(kernel, kernel=True), kernel
    assert "__x64_sys_getpgid" not in names(kernel, kernel=True), kernel
    assert names(kernel)[0].endswith("getpgid"), kernel
    equal(names(kernel)[1:5], ["leaf", *CALLERS])


@test(each={"ret": [], "uretprobe": ["--uretprobe"]})
def of_a_lone_exit(options):
    rules = "u:leaf", "k:__x64_sys_getpgid"
    result = tracectl(*STACK, *options, "--slower-than", "1ns", *rules, "--", program("stacks"))
    kernel, function = only(parse(result.out), "exit")
    assert "do_syscall_64" in names(kernel, kernel=True), kernel
    equal(names(function)[:3], CALLERS)


@test
def after_the_processes_have_gone():
    """The reader is stopped all the while that they live, and their program is then deleted."""
    shutil.copy(program("stacks"), "stacks")
    tracer = Tracer("record", "-o", "trace", "--stack", "--entry-only", "u:./stacks:leaf")
    tracer.send_signal(signal.SIGSTOP)
    run("sh", "-c", "for mode in plain fork signal thread deep; do ./stacks $mode; done")
    tracer.send_signal(signal.SIGCONT)
    tracer.stop()
    os.unlink("stacks")

    events = parse(tracectl("report", "--format", "json", "trace").out)
    plain, forked, signalled, thread, deep = map(own, only(events, "entry"))
    equal(plain, [*CALLERS, "_start"])
    equal(forked, plain)
    equal(signalled, ["inner", "outer", "on_signal", "main", "_start"])
    equal(thread, ["inner", "outer", "in_thread"])
    assert len(deep) > 100 and set(deep[2:]) == {"descend"}, deep
    assert ";main;outer;inner;leaf 2\n" in tracectl("report", "--format", "folded", "trace").out


@test
def of_a_deleted_program_that_ran_before_the_trace():
    shutil.copy(program("stacks"), "stacks")
    process = Process("./stacks", "wait")
    process.readline()
    os.unlink("stacks")
    tracer = Tracer(*STACK, "-p", process.pid, "u:leaf")
    tracer.send_signal(signal.SIGSTOP)
    process.wait()
    tracer.stop(signal.SIGCONT)
    (entry,) = only(tracer.events(), "entry")
    equal(names(entry)[:3], CALLERS)


@test
def after_more_mappings_than_the_reader_could_note():
    """The program's own mappings are among those missed, and come from /proc instead."""
    tracer = Tracer(*STACK, "--entry-only", f"u:{program('stacks')}:leaf")
    tracer.send_signal(signal.SIGSTOP)
    cpus = os.sched_getaffinity(0)
    undo.callback(os.sched_setaffinity, 0, cpus)
    os.sched_setaffinity(0, {min(cpus)})
    for _ in range(4000):
        mmap.mmap(-1, 4096, mmap.MAP_PRIVATE, mmap.PROT_EXEC).close()
    process = Process(program("stacks"), "stay")
    process.readline()
    tracer.send_signal(signal.SIGCONT)
    tracer.stop()
    (entry,) = only(tracer.events(), "entry")
    equal(names(entry)[:3], CALLERS)


@test
def of_go():
    rule = "u:runtime.newproc"
    tracectl("record", "-o", "trace", "--stack", "--entry-only", rule, "--", program("cases/grow"))
    result = tracectl("report", "--format", "json", "trace")
    stacks = [names(event) for event in only(parse(result.out), "entry")]
    assert ["runtime.gcenable", "runtime.main", "runtime.goexit"] in [
        [name.removesuffix(".abi0") for name in stack] for stack in stacks if all(stack)], stacks
