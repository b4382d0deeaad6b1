# SPDX-License-Identifier: GPL-2.0-only
"""Drives programs/jumps/hot, and finds out whether its hits come by jump."""

import contextlib
import functools
import itertools
import os
import re
import time
from pathlib import Path

import harness
from harness import SLOWDOWN, TOP, Process, apply, drain, equal, only, program, sessions
from machine import JUMP_MAPPING
from workload import Task, exactly_once, save

# A test of jumps runs once. Unless it says otherwise, sites are promoted at their first hit.
test = functools.partial(harness.test, jumps="forced")

# A jump has other bytes at a low address than in a PIE.
LAYOUTS = ["pie", "low"]
JUMP = b"\xe9\xcc\xcc\xcc"
FIELDS = "(n=arg1,who=arg2)"

# The functions whose entry and exit have a window each, and so two jumps.
TWO_WINDOWS = {"plain", "other", "plugged"}

# A part of what status says for each reason to stay a trap.
REASONS = {
    "page_end": "two pages",
    "go": "Go code",
    "no_function": "not the entry of a function",
    "asked": "--no-jumps",
    "rule": "reads memory",
    "machine": "switched off",
    "shared": "another tool",
    "debugger": "debugged",
    "process": "time stamp counter",
    "memory": "could not be mapped",
    "no_stack": "too little stack",
    "stacks": "moving its stacks",
}


@functools.cache
def symbols(layout):
    """The address, as linked, and the size of each symbol."""
    text = (TOP / f"build/programs/jumps/hot-{layout}.symbols").read_text()
    return {name: (int(address, 16), int(size or "0", 16))
            for address, size, name in re.findall(r"^(\w+) (\w{16})? ?\w (\S+)$", text, re.M)}


def peek(pid, address, size):
    with open(f"/proc/{pid}/mem", "rb", 0) as memory:
        return os.pread(memory.fileno(), size, address)


def jump_mappings(pid):
    """What the module has mapped into the process: (start, end, mode) of each mapping."""
    lines = Path(f"/proc/{pid}/maps").read_text().splitlines()
    found = [re.split("[- ]", line, maxsplit=2) for line in lines if line.endswith(JUMP_MAPPING)]
    return [(int(start, 16), int(end, 16), rest[:4]) for start, end, rest in found]


def repeat_until(action, condition, what):
    """A hit soon after a batch may fail to promote its site, so it takes several."""
    for _ in range(100 * SLOWDOWN):
        action()
        if condition():
            return
        time.sleep(0.02)
    raise AssertionError(f"{what} did not become a jump: {sessions()!r:.3000}")


class Hot(Task):
    """A new process. The commands are those of workload.c and of the files of jumps/."""

    def __init__(self, layout="pie", **options):
        self.layout, self.path = layout, program(f"jumps/hot-{layout}")
        self.process = Process(self.path, **options)
        super().__init__(self.process.popen.stdin.fileno(), self.process.popen.stdout.fileno())
        with open(f"/proc/{self.pid}/maps") as maps:
            self.base = int(next(line for line in maps if self.path in line).split("-")[0], 16)

    def address(self, function):
        return symbols(self.layout)[function][0] + (self.base if self.layout == "pie" else 0)

    def offset(self, function):
        """Its place in the file."""
        return self.address(function) - self.base

    def code(self, function, pid=None):
        """Its bytes in this process, or in the child @pid."""
        return peek(pid or self.pid, self.address(function), symbols(self.layout)[function][1])

    def original(self, function):
        with open(self.path, "rb", 0) as file:
            return os.pread(file.fileno(), symbols(self.layout)[function][1], self.offset(function))

    def jumps(self, function, pid=None):
        """The number of jumps in it. One may reach into the padding that follows."""
        size = symbols(self.layout)[function][1] + len(JUMP) - 1
        return peek(pid or self.pid, self.address(function), size).count(JUMP)

    def rule(self, function):
        return f"u:{self.path}:{function}{FIELDS}"

    def trace(self, *functions, session="s", options="", create="", scope=None):
        """Makes a session that records the numbered calls of these functions."""
        rules = " ".join(f"'{self.rule(function)}'" for function in functions)
        apply(f"create {session} {create}", f"attach {session} {scope or f'-p {self.pid}'}",
              f"enable {session} {options} {rules}")

    def heat(self, *functions, command=None, task=None, exits=True):
        """Repeats a command until the functions have their jumps. By default it calls each."""
        task = task or self
        commands = [command] if command else [f"call_{function} 1" for function in functions]

        def promoted():
            return all(self.jumps(function, task.pid) >= 1 + (exits and function in TWO_WINDOWS)
                       for function in functions)

        repeat_until(lambda: task.do(*commands), promoted, " or ".join(functions))
        # The sites that share a window, and the buffer of this CPU, may take one more hit.
        return task.do(*commands)


def start(function="plain", layout="pie", **options):
    """A process in which session s traces one function, by jump."""
    hot = Hot(layout)
    hot.trace(function, **options)
    hot.heat(function, command="call 1" if function == "numbered" else None,
             exits="--entry-only" not in options.get("options", ""))
    return hot


def probes(session="s"):
    """What status says, by the name of the probe."""
    return {probe["name"]: probe for probe in sessions()[session]["probes"]}


def assert_mostly_jumps(hits, jumps, share=0.9):
    assert hits and share * hits <= jumps <= hits, f"{jumps} of {hits} hits came by jump"


@contextlib.contextmanager
def counting(names, session):
    """Yields a list, which after the block has the new hits, jumps and reason of each probe."""
    before, changes = probes(session), []
    yield changes
    after = probes(session)
    changes += [(after[name]["hits"] - before[name]["hits"],
                 after[name]["jumps"] - before[name]["jumps"], after[name]["trap"])
                for name in names]


@contextlib.contextmanager
def by_jump(*names, session="s", share=0.9):
    """Within the block these probes are hit, nearly always by jump."""
    with counting(names, session) as changes:
        yield
    for hits, jumps, _ in changes:
        assert_mostly_jumps(hits, jumps, share)


@contextlib.contextmanager
def by_trap(*names, reason, session="s"):
    """Within the block these probes are hit, never by jump, and status gives the reason."""
    with counting(names, session) as changes:
        yield
    for hits, jumps, trap in changes:
        assert hits and not jumps, f"{jumps} of {hits} hits came by jump"
        assert REASONS[reason] in (trap or ""), f"the reason is {trap!r}, not {reason}"


def stays_a_trap(hot, reason):
    """Calls plain() until status gives the reason, and returns the number of all calls so far.

    The reason comes from an attempt to promote, which is put off while the module is busy.
    """
    with by_trap("plain", reason=reason):
        repeat_until(lambda: hot.do("call_plain 100", "call_plain 100"),
                     lambda: REASONS[reason] in (probes()["plain"]["trap"] or ""),
                     f"plain got no reason '{reason}', and")
    return hot.do("call 0")


def all_arrived(calls, prefix="plain", session="s"):
    """The session got each of so many numbered calls once and in order, with its exit."""
    save(session)
    return exactly_once(calls, session, prefix=prefix)


def calls_of(session="s"):
    return only(drain(session), "entry", "exit", "marker")


def assert_same(events, expected):
    """Shows the first difference between two long lists."""
    for index, pair in enumerate(itertools.zip_longest(events, expected)):
        equal((index, pair[0]), (index, pair[1]))
