# SPDX-License-Identifier: GPL-2.0-only
"""Jumps beside other tools: uprobes of tracefs and perf, and debuggers."""

import contextlib
import ctypes
import os
import re
import signal
import struct
from pathlib import Path

from debugger import (
    PTRACE_ATTACH,
    PTRACE_CONT,
    PTRACE_DETACH,
    PTRACE_INTERRUPT,
    PTRACE_POKETEXT,
    PTRACE_POKEUSER,
    PTRACE_SEIZE,
    PTRACE_SINGLESTEP,
    USER_RIP,
    ip,
    libc,
    ptrace,
    stop_signal,
)
from harness import apply, equal, tracectl
from hot import (
    LAYOUTS,
    REASONS,
    Hot,
    all_arrived,
    by_jump,
    by_trap,
    probes,
    start,
    stays_a_trap,
    test,
)
from machine import TRACEFS, changed_code, tracefs_probe

SYS_PERF_EVENT_OPEN = 298

# The offsets of instructions in the window of the entry of plain().
PLACES = {"site": 0, "inner": 1}


@contextlib.contextmanager
def perf_uprobe(pid, path, offset):
    """Unlike one of tracefs it is in one process only. Yields a function that returns its hits."""
    kind = int(Path("/sys/bus/event_source/devices/uprobe/type").read_text())
    name = ctypes.create_string_buffer(path.encode())
    attributes = struct.pack("<II48xQQ56x", kind, 128, ctypes.addressof(name), offset)
    event = libc.syscall(SYS_PERF_EVENT_OPEN, attributes, pid, -1, -1, ctypes.c_ulong(0))
    assert event >= 0, os.strerror(ctypes.get_errno())
    try:
        yield lambda: int.from_bytes(os.read(event, 8), "little")
    finally:
        os.close(event)


def tracefs_uprobe(hot, place):
    return tracefs_probe("uprobe", "foreign", f"{hot.path}:{hot.offset('plain') + place:#x}")


CASES = {f"{name}.{when}": (place, when)
         for name, place in PLACES.items() for when in ("before", "after")}


@test(each=CASES)
def uprobe_in_a_window(case):
    """It is registered before or after the promotion. Both tools see every call."""
    place, when = case
    hot = Hot()
    if when == "after":
        hot.trace("plain")
        hot.heat("plain")
    with tracefs_uprobe(hot, place) as hits:
        if when == "before":
            hot.trace("plain")
        earlier = hot.do("call 0")
        calls = stays_a_trap(hot, "shared")
        equal(hits(), calls - earlier)
    calls = hot.do("call_plain 100")
    all_arrived(calls)
    tracectl("destroy", "s")
    equal(changed_code(hot.pid), {})


@test(each={"before": True, "after": False})
def uprobe_on_a_ret(comes_first):
    """The module carries out a ret itself only if no other tool would see the popped stack."""
    hot = Hot()
    offset = hot.offset("frameless") + len(hot.original("frameless")) - 1

    def trace():
        apply("create s", f"attach s -p {hot.pid}", "enable s --no-jumps u:frameless")

    def stack_pointers():
        (TRACEFS / "trace").write_text("")
        hot.do("state_at_call 20")
        return re.findall(r"foreign: (.*)", (TRACEFS / "trace").read_text())

    foreign = "uprobe", "foreign", f"{hot.path}:{offset:#x} sp=%sp ip=%ip"
    with tracefs_probe(*foreign):
        alone = stack_pointers()
    equal(len(alone), 20)
    if not comes_first:
        trace()
    with tracefs_probe(*foreign):
        if comes_first:
            trace()
        equal(stack_pointers(), alone)
    equal(probes()["frameless"]["hits"], 20)


@test(each=CASES)
def uprobe_in_another_process(case):
    """Its removal may have the kernel look at the code of every process."""
    place, when = case
    hot, other = Hot(), Hot()
    if when == "after":
        hot.trace("plain")
        hot.heat("plain")
    with perf_uprobe(other.pid, hot.path, hot.offset("plain") + place) as hits:
        if when == "before":
            hot.trace("plain")
        for _ in range(2):
            hot.do("call_plain 100")
            other.do("call_plain 100")
        equal(hits(), 200)
        status = probes()["plain"]
        assert status["jumps"] >= 100 or REASONS["shared"] in (status["trap"] or ""), status
    calls = hot.do("call_plain 100")
    other.do("call_plain 100")
    all_arrived(calls)
    tracectl("destroy", "s")
    equal((changed_code(hot.pid), changed_code(other.pid)), ({}, {}))


@test(each=PLACES)
def uprobe_outlives_the_rule(place):
    hot = start()
    with tracefs_uprobe(hot, place) as hits:
        calls = hot.do("call_plain 50")
        all_arrived(calls)
        tracectl("destroy", "s")
        equal(changed_code(hot.pid), {"hot-pie": 1})
        hot.do("call_plain 50")
        equal(hits(), 100)
    equal(changed_code(hot.pid), {})


@test(each={f"{name}.{layout}": (place, layout)
            for name, place in PLACES.items() for layout in LAYOUTS}, timeout=120)
def uprobe_comes_and_goes_under_load(case):
    """The other tool's breakpoint meets threads that are in the window."""
    place, layout = case
    hot = Hot(layout)
    hot.trace("plain", create="--buffer 16M")
    hot.heat("plain")
    threads = [hot.start("thread") for _ in range(2)]
    for _ in range(3):
        for thread in threads:
            thread.send("call_plain 10000")
        with tracefs_uprobe(hot, place):
            hot.do("call_plain 10")
        for thread in threads:
            thread.answer()
    assert probes()["plain"]["jumps"]
    all_arrived(hot.do("call 0"))
    tracectl("destroy", "s")
    equal(changed_code(hot.pid), {})


@test
def debugger_that_attaches_finds_the_original_code():
    hot = start()
    ptrace(PTRACE_ATTACH, hot.pid)
    stop_signal(hot.pid)
    equal(changed_code(hot.pid), {})


@test
def debugger_sets_a_breakpoint_in_a_window():
    """It seizes the process, saves the bytes that it finds, steps over them, and puts them back."""
    hot = start()
    inner = hot.address("plain") + 1
    ptrace(PTRACE_SEIZE, hot.pid)
    ptrace(PTRACE_INTERRUPT, hot.pid)
    stop_signal(hot.pid)
    equal(hot.code("plain")[:6], b"\xcc" + hot.original("plain")[1:6])

    word = int.from_bytes(hot.code("plain")[1:9], "little")
    with by_trap("plain", reason="debugger"):
        hot.send("call_plain 20")
        for _ in range(20):
            ptrace(PTRACE_POKETEXT, hot.pid, inner, word & ~0xFF | 0xCC)
            ptrace(PTRACE_CONT, hot.pid)
            equal((stop_signal(hot.pid), ip(hot.pid)), (signal.SIGTRAP, inner + 1))
            ptrace(PTRACE_POKETEXT, hot.pid, inner, word)
            ptrace(PTRACE_POKEUSER, hot.pid, USER_RIP, inner)
            ptrace(PTRACE_SINGLESTEP, hot.pid)
            equal((stop_signal(hot.pid), ip(hot.pid)), (signal.SIGTRAP, inner + 3))
        ptrace(PTRACE_DETACH, hot.pid)
        hot.answer()
    all_arrived(hot.do("call_plain 100"))
    tracectl("destroy", "s")
    equal(changed_code(hot.pid), {})


@test
def debugged_process_stays_on_traps():
    hot = Hot()
    ptrace(PTRACE_SEIZE, hot.pid)
    hot.trace("plain")
    calls = stays_a_trap(hot, "debugger")
    equal(hot.jumps("plain"), 0)
    all_arrived(calls)


@test(each=LAYOUTS)
def debugger_stops_threads_in_hot_code(layout):
    """Wherever a thread is, the debugger finds it in the program."""
    for round in range(3):
        hot = Hot(layout)
        hot.trace("plain", session=f"s{round}", create="--buffer 4K --on-full overwrite")
        hot.heat("plain")
        with by_jump("plain", session=f"s{round}"):
            hot.do("call_plain 100")
            hot.send("call_plain 1000000000")
        ptrace(PTRACE_ATTACH, hot.pid)
        stop_signal(hot.pid)
        equal(mapping_at(hot.pid, ip(hot.pid)), hot.path)
        hot.process.popen.kill()


def mapping_at(pid, address):
    for line in Path(f"/proc/{pid}/maps").read_text().splitlines():
        low, high = (int(word, 16) for word in line.split()[0].split("-"))
        if low <= address < high:
            return line.split(maxsplit=5)[-1]
    return None


@test(each=LAYOUTS)
def program_sets_the_trap_flag(layout):
    """Its handler checks the address of every step."""
    hot = start(layout=layout)
    assert hot.do("single_step 20") >= 20 * 8
    all_arrived(hot.do("call_plain 20"))
    assert REASONS["debugger"] in (probes()["plain"]["trap"] or "")
