# SPDX-License-Identifier: GPL-2.0-only
"""The machine being measured: its programs, its clocks and its memory."""

import contextlib
import functools
import os
import re
import shutil
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

TOP = Path(__file__).resolve().parents[2]
PROGRAMS = TOP / "build/bench/programs"
WORK = Path(f"/dev/shm/tracectl-bench-{os.getpid()}")
CACHE = Path(os.environ["BENCH_CACHE"])

# The clock counts instructions: see scripts/vm --icount.
COUNTED = os.environ.get("BENCH_MACHINE") == "counted"
# A real clock is noisy, and needs more calls.
SCALE = 1 if COUNTED else 10

KIB = 1024
MIB = 1024 * KIB


class Failure(Exception):
    """A measurement that cannot be trusted."""


def run(*command: object, stdin: str = "") -> str:
    """Run a command that must succeed, and return its output."""
    words = [str(word) for word in command]
    done = subprocess.run(words, input=stdin, capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise Failure(f"{' '.join(words)[:200]}: {done.stderr.strip()[-500:]}")
    return done.stdout


def timed(*command: object) -> tuple[float, float]:
    """Run a command, and return its milliseconds and its peak MiB."""
    nanoseconds, kib = run(resident(PROGRAMS / "stopwatch"), *command).split()
    return int(nanoseconds) / 1e6, int(kib) / KIB


def copy_up(file: str | Path) -> None:
    """Move a file of the host, and the links to it, into the guest's memory.

    A counting clock jumps while the guest waits for the host, so whatever is
    timed should open no file there. Touching one makes the overlay copy it.
    """
    if not COUNTED:
        return
    path = Path(file)
    for link in filter(Path.is_symlink, [path, *path.parents]):
        os.utime(link, follow_symlinks=False)
        copy_up(link.parent / link.readlink())
    if path.is_file():
        status = path.stat()
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


@contextlib.contextmanager
def steady_clock() -> Iterator[None]:
    """Keep a counting clock from jumping at all, by never letting the CPU go idle."""
    if not COUNTED:
        yield
        return
    # In a scheduling group of ours, the spinner would take half the CPU from kernel workers.
    Path("/proc/sys/kernel/sched_autogroup_enabled").write_text("0")
    with background(resident("sh"), "-c", "while :; do :; done") as spinner:
        os.sched_setscheduler(spinner.pid, os.SCHED_IDLE, os.sched_param(0))
        time.sleep(0.01)
        yield


@functools.cache
def resident(program: str | Path, loader: tuple[str, ...] = ()) -> str:
    """Return the path of a program, with it and its libraries in memory."""
    path = shutil.which(str(program))
    if not path:
        raise Failure(f"{program} is not installed")
    if COUNTED:
        listing = run(*loader or ["/lib64/ld-linux-x86-64.so.2"], "--list", path)
        for file in [path, "/etc/ld.so.cache", *re.findall(r"(/\S+) \(0x", listing)]:
            copy_up(file)
    return path


@functools.cache
def functions(path: str) -> dict[str, int]:
    """Return the file offsets of the global functions of a PIE that GNU ld linked."""
    listing = Path(path + ".symbols").read_text()
    return {name: int(offset, 16) for offset, name in re.findall(r"(\w+) T (\w+)", listing)}


def cpu_time(pid: int) -> int:
    """Return the nanoseconds of CPU that a process and its living descendants have had."""
    total = 0
    for task in Path(f"/proc/{pid}/task").iterdir():
        total += int((task / "schedstat").read_text().split()[0])
        total += sum(cpu_time(int(child)) for child in (task / "children").read_text().split())
    return total


def kib_fields(path: str, *names: str) -> int:
    """Return the sum of some lines of a file like /proc/meminfo, in bytes."""
    fields = dict(line.split(":", 1) for line in Path(path).read_text().splitlines())
    return sum(int(fields[name].split()[0]) for name in names) * KIB


def kernel_memory() -> int:
    """Return the bytes that the kernel has allocated, once deferred frees are done."""
    time.sleep(3)
    Path("/proc/sys/vm/stat_refresh").read_text()
    return kib_fields("/proc/meminfo", "SUnreclaim", "VmallocUsed", "Percpu")


def set_realtime(pid: int, priority: int) -> None:
    """Let a process run ahead of every ordinary one; with priority 0, no longer."""
    policy = os.SCHED_FIFO if priority else os.SCHED_OTHER
    os.sched_setscheduler(pid, policy | os.SCHED_RESET_ON_FORK, os.sched_param(priority))


@contextlib.contextmanager
def background(*command: object) -> Iterator[subprocess.Popen[bytes]]:
    """Run a server for the length of a block."""
    with subprocess.Popen([str(word) for word in command], stdout=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextlib.contextmanager
def module_unloaded() -> Iterator[None]:
    """Take the module out for the length of a block. Only scripts/vm sets TRACECTL_KO."""
    module = os.environ["TRACECTL_KO"]
    run("rmmod", "tracectl")
    try:
        yield
    finally:
        run("insmod", module)
