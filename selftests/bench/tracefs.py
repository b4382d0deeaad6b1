# SPDX-License-Identifier: GPL-2.0-only
"""The kernel's own tracer, kept to an instance and an event group of the benchmark's."""

import contextlib
import fnmatch
import os
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

ROOT = Path("/sys/kernel/tracing")
GROUP = "tracectl_bench"
INSTANCE = ROOT / "instances" / GROUP

# One of these runs each time a user probe enters the kernel. The first is the
# head of the chain of die notifiers, so it sees every breakpoint, single step and
# invalid opcode, whoever handles it. The others are the system calls that newer
# kernels use instead of a breakpoint.
EXCEPTION_HANDLER = "kprobe_exceptions_notify"
SYSTEM_CALLS = ("*_sys_uretprobe", "*_sys_uprobe")


def write(path: Path, text: object) -> None:
    """Append: truncating a list of probes would remove those of other users."""
    data = f"{text}\n".encode()
    descriptor = os.open(path, os.O_WRONLY | os.O_APPEND)
    try:
        while data:
            data = data[os.write(descriptor, data) :]
    finally:
        os.close(descriptor)


@contextlib.contextmanager
def instance(path: Path = INSTANCE) -> Iterator[None]:
    path.mkdir()
    try:
        yield
    finally:
        path.rmdir()


@contextlib.contextmanager
def uprobes(path: str, offsets: Iterable[int], exits: bool) -> Iterator[None]:
    """Define events in GROUP. All entries are one event, which is the fastest to switch."""
    kinds = {"entry": ("p", "%di"), "exit": ("r", "$retval")} if exits else {"entry": ("p", "%di")}
    lines = [
        f"{letter}:{GROUP}/{name} {path}:{offset:#x} value={value}:s64"
        for offset in offsets
        for name, (letter, value) in kinds.items()
    ]
    write(ROOT / "uprobe_events", "\n".join(lines))
    try:
        yield
    finally:
        write(ROOT / "uprobe_events", f"-:{GROUP}/")


def hooked_functions(glob: str) -> int:
    """Return how many functions that match have an ftrace hook, whoever set it."""
    return len(fnmatch.filter((ROOT / "enabled_functions").read_text().splitlines(), glob))


def functions(glob: str) -> list[str]:
    """Return the kernel's own functions that match and that ftrace can hook, clones aside."""
    lines = (ROOT / "available_filter_functions").read_text().splitlines()
    return sorted({name for name in fnmatch.filter(lines, glob) if name.isidentifier()})


def sum_statistic(text: str, name: str) -> int:
    """Add up one line of the per-CPU statistics in a text."""
    return sum(int(number) for number in re.findall(rf"^{name}: (\d+)", text, re.MULTILINE))


def statistics(path: Path = INSTANCE) -> str:
    return "".join(file.read_text() for file in path.glob("per_cpu/*/stats"))


@contextlib.contextmanager
def counting_traps(pid: int) -> Iterator[Callable[[], int]]:
    """Yield a function that tells how often a process has trapped."""
    path = ROOT / "instances" / f"{GROUP}_traps"
    with instance(path):
        write(path / "set_ftrace_filter", EXCEPTION_HANDLER)
        for handler in SYSTEM_CALLS:
            with contextlib.suppress(OSError):  # This kernel does not have it.
                write(path / "set_ftrace_filter", handler)
        write(path / "set_ftrace_pid", pid)
        write(path / "current_tracer", "function")
        yield lambda: sum_statistic(statistics(path), "entries")
