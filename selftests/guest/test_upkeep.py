# SPDX-License-Identifier: GPL-2.0-only
"""Traced code that is copied, discarded, debugged, touched or rewritten."""

import contextlib
import functools
import os
import shutil
import signal
from pathlib import Path

import harness
from debugger import (
    PTRACE_ATTACH,
    PTRACE_CONT,
    PTRACE_DETACH,
    PTRACE_PEEKTEXT,
    PTRACE_POKETEXT,
    PTRACE_POKEUSER,
    PTRACE_TRACEME,
    USER_RIP,
    ip,
    ptrace,
    stop_signal,
)
from harness import (
    Process,
    Tracer,
    apply,
    drain,
    equal,
    only,
    parse,
    program,
    run,
    sessions,
    tracectl,
    undo,
    wait_until,
)
from hot import peek, repeat_until
from machine import changed_code

test = functools.partial(harness.test, jumps="default")

HUGE_PAGES = Path("/proc/sys/vm/nr_hugepages")
MOVED = 0x40000000
WAYS = ["mremap", "mprotect", "writable", "huge", "shared"]


def restless(path=None, **options):
    process = Process(path or program("harm/restless"), **options)
    equal(process.ask("call"), "1")
    return process


def trace(process, path=None):
    """Returns the address of work(), which is where the first breakpoint goes."""
    before = peek(process.pid, MOVED, 64)
    apply("create s", f"attach s -p {process.pid}",
          f"enable s u:{path or program('harm/restless')}:work")
    after = peek(process.pid, MOVED, 64)
    return MOVED + next(at for at in range(64) if before[at] != after[at])


def story(events=None):
    """The calls and gaps that session s holds, or those among the events."""
    events = drain("s") if events is None else events
    return [event.get("cause", event["type"]) for event in only(events, "entry", "exit", "gap")]


def move_text(process, way):
    if way == "huge":
        undo.callback(HUGE_PAGES.write_text, "0")
        HUGE_PAGES.write_text("2")
    process.ask(way)


@test
def command_copies_its_text():
    result = tracectl("trace", "--format", "json", "u:work", "--", program("harm/text_remap"))
    lines = result.out.splitlines()
    lines.remove("done")
    equal(story(parse("\n".join(lines))), ["code_copied"])
    assert "code_copied" in result.err and "reached a probe" not in result.err


@test(each=WAYS)
def copied_text_runs(way):
    """It runs in a child too, and the program's own breakpoints in it still trap."""
    process = restless()
    trace(process)
    process.ask("call")
    move_text(process, way)
    for command in "child", "call", "trap":
        process.ask(command)
    equal(story(), ["entry", "exit", "code_copied"])
    equal(sessions()["s"]["gaps"], ["code_copied"])


@test(each=WAYS)
def copied_text_runs_after_the_trace(way):
    process = restless()
    original = peek(process.pid, MOVED, 64)
    trace(process)
    move_text(process, way)
    tracectl("destroy", "s")
    equal(peek(process.pid, MOVED, 64), original)
    equal(process.ask("call"), "2")


@test(jumps="forced", each=[*WAYS, "unprotect"])
def copied_text_has_a_jump(way):
    process = restless()
    original = peek(process.pid, MOVED, 64)
    address = trace(process)
    repeat_until(lambda: process.ask("call"), lambda: peek(process.pid, address, 1) == b"\xe9",
                 "work")
    move_text(process, way)
    for command in "call", "child":
        process.ask(command)
    tracectl("destroy", "s")
    equal(peek(process.pid, MOVED, 64), original)
    process.ask("call")


@test(jumps="off")
def text_is_replaced_under_running_threads():
    apply("create s", "attach s -a", f"enable s u:{program('harm/restless')}:work")
    for _ in range(10):
        process = restless()
        for command in "spin", "spin", "call", "mremap", "call":
            process.ask(command)
        process.wait()
    equal(sessions()["s"]["gaps"], ["code_copied"])


@test
def discarded_text_loses_no_call():
    process = restless()
    trace(process)
    for command in "call", "discard", "call", "discard", "call":
        process.ask(command)
    equal(story(), ["entry", "exit"] * 3)


@test
def discarded_text_is_a_gap_for_other_threads():
    process = restless()
    trace(process)
    for command in "thread", "discard", "call":
        process.ask(command)
    equal(story(), ["code_discarded", "entry", "exit"])


@contextlib.contextmanager
def breakpoint_at(process, address):
    """The process is stopped before and after. Within the block it runs."""
    word = ptrace(PTRACE_PEEKTEXT, process.pid, address)
    assert word & 0xFF != 0xCC, "the debugger takes a breakpoint for the program's code"
    ptrace(PTRACE_POKETEXT, process.pid, address, word & ~0xFF | 0xCC)
    ptrace(PTRACE_CONT, process.pid)
    yield
    process.send("call")
    equal((stop_signal(process.pid), ip(process.pid)), (signal.SIGTRAP, address + 1))
    ptrace(PTRACE_POKETEXT, process.pid, address, word)
    ptrace(PTRACE_POKEUSER, process.pid, USER_RIP, address)


def attach_debugger(process):
    ptrace(PTRACE_ATTACH, process.pid)
    stop_signal(process.pid)


@test
def debugger_comes_and_goes():
    """Another process in the same scope stays traced meanwhile."""
    process, other = restless(), restless()
    address = trace(process)
    tracectl("attach", "s", "-p", other.pid)
    for _ in range(2):
        attach_debugger(process)
        with breakpoint_at(process, address):
            other.ask("call")
        ptrace(PTRACE_DETACH, process.pid)
        wait_until(lambda: changed_code(process.pid), "the breakpoints to be back")
        process.readline()
        events = drain("s")
        equal(story(events)[:3], ["debugger", "entry", "exit"])
        equal([event["pid"] for event in only(events, "gap")], [process.pid])
        wait_until(lambda: changed_code(process.pid) == changed_code(other.pid), "all of them")
        process.ask("call")
        equal(story()[-2:], ["entry", "exit"])


@test
def trace_ends_under_a_debugger():
    process = restless()
    address = trace(process)
    attach_debugger(process)
    with breakpoint_at(process, address):
        tracectl("destroy", "s")
    ptrace(PTRACE_DETACH, process.pid)
    equal((process.readline(), process.ask("call")), ("2", "3"))
    equal(changed_code(process.pid), {})


@test
def debugger_starts_the_program():
    path = program("harm/restless")
    address = trace(restless())
    tracectl("attach", "s", "-a")
    process = Process(path, preexec_fn=lambda: ptrace(PTRACE_TRACEME, 0))
    equal(stop_signal(process.pid), signal.SIGTRAP)
    with breakpoint_at(process, address):
        equal(story(), ["debugger"])


@test(timeout=120)
def gdb_breaks_in_a_traced_function():
    process = restless()
    tracer = Tracer("trace", "--format", "json", "-p", process.pid, "u:work")
    commands = ["break *work", f"shell echo call >/proc/{process.pid}/fd/0", "continue",
                f"shell kill -INT {tracer.pid}", "detach"]
    out = run("gdb", "-nx", "-batch", "--readnever", "--data-directory=.",
              "-iex", "set auto-solib-add off", "-p", process.pid,
              *(word for command in commands for word in ("-ex", command))).out
    tracer.wait()
    assert "Breakpoint 1, " in out, out
    equal(story(tracer.events())[0], "debugger")
    assert "debugger" in tracer.err
    equal((process.readline(), process.ask("call")), ("2", "3"))
    equal(changed_code(process.pid), {})


def trace_a_copy(directory="."):
    """Session s traces every process that runs a copy of the program. Returns its path."""
    path = os.path.abspath(f"{directory}/restless")
    if not os.path.exists(path):
        shutil.copy(program("harm/restless"), path)
    apply("create s", "attach s -a", f"enable s u:{path}:work")
    return path


@test
def touched_file_loses_nothing():
    path = trace_a_copy()
    earlier = restless(path)
    for change in os.utime, functools.partial(shutil.copymode, program("harm/restless")):
        change(path)
        restless(path)
        earlier.ask("call")
    os.utime(path)
    tracectl("enable", "s", f"u:{path}:work")
    equal(story(), ["entry", "exit"] * 5)


@test
def file_is_copied_over_with_the_same_contents():
    path = trace_a_copy()
    with open(path, "r+b") as file:
        file.write(Path(program("harm/restless")).read_bytes())
    restless(path)
    equal(story(), ["entry", "exit"])


@test
def rewritten_file_is_reported():
    """One byte beside the function changes, and the size and the modification time do not."""
    path = trace_a_copy()
    status, contents = os.stat(path), Path(path).read_bytes()
    wait_until(lambda: Path("now").touch() or os.stat("now").st_ctime_ns > status.st_ctime_ns,
               "the clock to move")
    with open(path, "r+b") as file:
        file.seek(contents.index(b"\xcc\xcd\x03") | 0xFF)
        file.write(b"\x90")
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))

    equal(changed_code(restless(path).pid), {})
    gaps = only(drain("s"), "entry", "gap")
    equal([(gap["cause"], gap["name"]) for gap in gaps], [("file_changed", "work")])
    assert "written to" in tracectl("enable", "s", f"u:{path}:work", status=1).err
    tracectl("disable", "s", f"u:{path}:work")
    tracectl("enable", "s", f"u:{path}:work")
    restless(path)
    equal(story(), ["entry", "exit"])


def assert_only_earlier_processes_are_traced(path, change):
    earlier = restless(path)
    change()
    wait_until(lambda: sessions()["s"].get("gaps"), "the change to be noticed")
    restless(path)
    earlier.ask("call")
    equal(story(), ["entry", "exit", "file_changed", "entry", "exit"])


@test
def replaced_file_is_reported():
    path = trace_a_copy()
    shutil.copy(path, "new")
    assert_only_earlier_processes_are_traced(path, lambda: os.rename("new", path))


@test
def file_that_overlayfs_copies_up_is_reported():
    for name in "lower", "upper", "work", "mount":
        os.mkdir(name)
    shutil.copy(program("harm/restless"), "lower")
    run("mount", "-t", "overlay", "overlay", "-o", "lowerdir=lower,upperdir=upper,workdir=work",
        "mount")
    undo.callback(run, "umount", "-l", os.path.abspath("mount"))
    path = trace_a_copy("mount")
    assert_only_earlier_processes_are_traced(path, lambda: os.utime(path))
