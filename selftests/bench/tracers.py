# SPDX-License-Identifier: GPL-2.0-only
"""The tracers that attach to a running process, each told to do the same job."""

import contextlib
import fnmatch
import json
import os
import re
import signal
import struct
import subprocess
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import tracefs
from machine import (
    CACHE,
    COUNTED,
    KIB,
    MIB,
    WORK,
    Failure,
    cpu_time,
    functions,
    kib_fields,
    resident,
    run,
    steady_clock,
)

Kind = Literal["kernel", "user", "marker"]
Output = Literal["text", "file", "histogram"]

SMALLEST_FTRACE_EVENT = 24
PERF_RECORD_LOST = 2
PERF_RECORD_SAMPLE = 9


@dataclass(frozen=True)
class Job:
    """Record the time, the thread and one value at each function that the globs match."""

    kind: Kind
    globs: Sequence[str]
    path: str
    pids: Sequence[int]
    exits: bool = False
    output: Output = "text"
    buffer: int = MIB if COUNTED else 16 * MIB
    jumps: bool = True  # Only tracectl has the choice.
    options: Sequence[str] = ()  # These are further words for tracectl.

    def offsets(self) -> list[int]:
        table = functions(self.path)
        return [table[name] for glob in self.globs for name in fnmatch.filter(table, glob)]


class Lost(Failure):
    """The tracer did not keep up."""


class Tracer:
    """Traces for the length of a `with` block. Times are in nanoseconds."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.output = WORK / "output"
        self.cleanup = contextlib.ExitStack()
        self.clock: Callable[[], contextlib.AbstractContextManager[None]] = contextlib.nullcontext
        self.time_to_start = self.time_to_stop = 0
        self.cpu_to_start = self.cpu_after_start = 0

    def __enter__(self) -> "Tracer":
        with contextlib.ExitStack() as undo, self.clock():
            undo.push(self.cleanup)
            start = time.monotonic_ns()
            self.start()
            self.time_to_start = time.monotonic_ns() - start
            self.cpu_to_start = self.cpu()
            undo.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        with self.clock():
            start = time.monotonic_ns()
            with self.cleanup:
                self.stop()
            self.time_to_stop = time.monotonic_ns() - start

    def timed(self) -> "Tracer":
        """Take the trouble to get the times to start and to stop right."""
        self.clock = steady_clock
        return self

    def start(self) -> None:
        """Return when the probes are live."""
        raise NotImplementedError

    def stop(self) -> None:
        """Return when the probes are gone and the output is written."""
        raise NotImplementedError

    def counts(self) -> tuple[int, int]:
        """Return the events delivered and lost."""
        raise NotImplementedError

    def cpu(self) -> int:
        return 0

    def peak_memory(self) -> float:
        """Return the MiB of the reader, which must still be running."""
        return 0

    def delivered(self) -> int:
        delivered, lost = self.counts()
        if lost:
            raise Lost(f"{lost} events were lost")
        return delivered

    def check(self, calls: int) -> None:
        """Fail unless every call was seen."""
        each = 2 if self.job.exits and self.job.output != "histogram" else 1
        delivered = self.delivered()
        if delivered != calls * each:
            raise Failure(f"{delivered} events, not {calls * each}")


class Command(Tracer):
    """A tracer that is one command, which says when it is live."""

    live = "live"
    events_on_stdout = False

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        self.argv = self.command()
        self.messages = ""

    def command(self) -> list[str]:
        raise NotImplementedError

    def start(self) -> None:
        self.pipe, writer = os.pipe()
        self.cleanup.callback(os.close, self.pipe)
        with open(self.output, "wb") as output, open(writer, "wb") as pipe:
            stdout = output if self.events_on_stdout else pipe
            self.process = subprocess.Popen(
                self.argv, stdin=subprocess.PIPE, stdout=stdout, stderr=pipe
            )
        self.cleanup.enter_context(self.process)
        self.cleanup.callback(self.process.kill)
        while not re.search(self.live, self.messages):
            if not self.read_messages():
                raise Failure(f"it did not start: {self.messages.strip()[-500:]}")

    def read_messages(self) -> bool:
        data = os.read(self.pipe, 65536)
        self.messages += data.decode(errors="replace")
        return bool(data)

    def interrupt(self) -> None:
        os.kill(self.process.pid, signal.SIGINT)

    def stop(self) -> None:
        self.interrupt()
        while self.read_messages():
            pass
        _, status, usage = os.wait4(self.process.pid, 0)
        self.process.returncode = status
        self.cpu_after_start = int((usage.ru_utime + usage.ru_stime) * 1e9) - self.cpu_to_start
        if status:
            raise Failure(f"it ended with status {status}: {self.messages.strip()[-500:]}")

    def cpu(self) -> int:
        return cpu_time(self.process.pid)

    def peak_memory(self) -> float:
        return kib_fields(f"/proc/{self.process.pid}/status", "VmHWM") / MIB


class Wrapper(Command):
    """A tracer that records for as long as a command of ours runs."""

    def idler(self) -> list[str]:
        return [resident("sh"), "-c", "echo live >&2; read line; exit 0"]

    def interrupt(self) -> None:
        assert self.process.stdin
        self.process.stdin.close()


def rules(job: Job) -> list[str]:
    """Return the arguments that make tracectl probe what a job names."""
    if job.kind == "marker":
        return [f"usdt:{job.path}:{glob}" for glob in job.globs]
    prefix = "k" if job.kind == "kernel" else f"u:{job.path}"
    fields = "" if job.output == "histogram" else "(arg1)"
    options = [] if job.exits else ["--entry-only"]
    options += [] if job.jumps else ["--no-jumps"]
    return [*options, *job.options, *(f"{prefix}:{glob}{fields}" for glob in job.globs)]


class Tracectl(Command):
    live = r"tracing \d+ probe"
    events_on_stdout = True

    def command(self) -> list[str]:
        job = self.job
        buffer = ["--buffer", str(job.buffer)]
        verb = {
            "text": ["trace", *buffer],
            "file": ["record", *buffer, "-o", str(WORK / "trace")],
            "histogram": ["stat", "--format", "json"],
        }[job.output]
        scope = [word for pid in job.pids for word in ("-p", str(pid))]
        return [resident("tracectl"), *verb, *scope, *rules(job)]

    def counts(self) -> tuple[int, int]:
        if self.job.output == "histogram":
            return json.loads(self.output.read_text())["count"], 0
        summary = re.search(r"(\d+) events? recorded, (\d+) lost", self.messages)
        if not summary:
            raise Failure(f"no summary in: {self.messages}")
        return int(summary[1]), int(summary[2])


def bpftrace() -> list[str]:
    """Return the command for Debian 13's bpftrace, which needs that tree's libraries."""
    libraries = CACHE / "debian13/usr/lib/x86_64-linux-gnu"
    loader = (f"{libraries}/ld-linux-x86-64.so.2", "--library-path", str(libraries))
    return [*loader, resident(CACHE / "debian13/usr/bin/bpftrace", loader)]


class Bpftrace(Command):
    live = "__BPFTRACE_NOTIFY_PROBES_ATTACHED"

    def program(self) -> str:
        job = self.job
        value, scope = "arg0", ""
        if job.kind == "kernel":
            scope = "/" + " || ".join(f"pid == {pid}" for pid in job.pids) + "/"
            if "*" in job.globs[0]:  # One link for all; fentry takes a trampoline for each.
                types = ("kprobe", "kretprobe")
            else:
                types, value = ("fentry", "fexit"), "args.type"
        elif job.kind == "user":
            types = (f"uprobe:{job.path}", f"uretprobe:{job.path}")
        else:
            types = (f"usdt:{job.path}", "")

        if job.output == "histogram":
            actions = ["@start[tid] = nsecs", "@time = hist(nsecs - @start[tid])"]
        else:
            actions = [f'printf("%lu %d %ld\\n", nsecs, tid, {v})' for v in (value, "retval")]
        return "\n".join(
            ",".join(f"{types[i]}:{glob}" for glob in job.globs) + f" {scope} {{ {actions[i]} }}"
            for i in range(1 + job.exits)
        )

    def command(self) -> list[str]:
        job = self.job
        settings = [
            f"{self.live}=1",
            f"BPFTRACE_PERF_RB_PAGES={job.buffer // (4 * KIB)}",
            "BPFTRACE_MAX_PROBES=20000",
            "BPFTRACE_MAX_BPF_PROGS=20000",
        ]
        options = ["-q", "-B", "full", "-o", str(self.output)]
        if job.kind != "kernel":
            options += ["-p", str(job.pids[0])]
        if job.output == "histogram":
            options += ["-f", "json"]
        return [resident("env"), *settings, *bpftrace(), *options, "-e", self.program()]

    def counts(self) -> tuple[int, int]:
        data = self.output.read_bytes()
        if self.job.output == "histogram":
            return sum(int(count) for count in re.findall(rb'"count": (\d+)', data)), 0
        lost = re.findall(rb"Lost (\d+) events", data + self.messages.encode())
        return data.rstrip().count(b"\n") + bool(data.strip()), sum(int(n) for n in lost)


def function_tracer(job: Job) -> str:
    """These record no value, and are tracefs's cheapest way to see a kernel function."""
    return "function_graph" if job.exits else "function"


class Tracefs(Tracer):
    """Has no reader: the events stay in its buffer."""

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        self.offsets = job.offsets() if job.kind == "user" else []

    def start(self) -> None:
        job, instance = self.job, tracefs.INSTANCE
        pids = " ".join(str(pid) for pid in job.pids)
        if job.kind == "user":
            self.cleanup.enter_context(tracefs.uprobes(job.path, self.offsets, job.exits))
        self.cleanup.enter_context(tracefs.instance())
        tracefs.write(instance / "buffer_size_kb", job.buffer // KIB)
        if job.kind == "user":
            tracefs.write(instance / "set_event_pid", pids)
            tracefs.write(instance / "events" / tracefs.GROUP / "enable", 1)
        else:
            tracefs.write(instance / "set_ftrace_pid", pids)
            tracefs.write(instance / "set_ftrace_filter", " ".join(job.globs))
            tracefs.write(instance / "current_tracer", function_tracer(job))

    def stop(self) -> None:
        self.statistics = tracefs.statistics()

    def counts(self) -> tuple[int, int]:
        text = self.statistics
        return tracefs.sum_statistic(text, "entries"), tracefs.sum_statistic(text, "overrun")


class TraceCmd(Wrapper):
    def command(self) -> list[str]:
        job = self.job
        argv = [resident("trace-cmd"), "record", "--compression", "none"]
        argv += ["-o", str(WORK / "trace"), "-B", tracefs.GROUP, "-b", str(job.buffer // KIB)]
        argv += ["-P", ",".join(str(pid) for pid in job.pids)]
        if job.kind == "user":
            argv += ["-e", tracefs.GROUP]
        else:
            argv += ["-p", function_tracer(job), *(f"-l{glob}" for glob in job.globs)]
        return argv + self.idler()

    def start(self) -> None:
        job = self.job
        if job.kind == "user":
            self.cleanup.enter_context(tracefs.uprobes(job.path, job.offsets(), job.exits))
        super().start()

    def counts(self) -> tuple[int, int]:
        text = run("trace-cmd", "report", "--stat", "-i", WORK / "trace")
        # It takes these statistics while its recorders are still saving the last entries.
        events = tracefs.sum_statistic(text, "read events") + tracefs.sum_statistic(text, "entries")
        saved = sum(int(size) for size in re.findall(r"(\d+) bytes in size", self.messages))
        if saved < events * SMALLEST_FTRACE_EVENT:
            raise Failure(f"{events} events, but only {saved} bytes in the file")
        return events, tracefs.sum_statistic(text, "overrun")

    def check(self, calls: int) -> None:
        """What a recorder on another CPU saves while the statistics are read counts twice."""
        if COUNTED:
            super().check(calls)
        elif (delivered := self.delivered()) < calls * (1 + self.job.exits):
            raise Failure(f"{delivered} events for {calls} calls")


class Perf(Wrapper):
    def command(self) -> list[str]:
        job = self.job
        argv = [resident("perf"), "record", "--no-buildid", "--no-bpf-event", "--synth=no"]
        argv += ["-o", str(WORK / "trace"), "-m", f"{job.buffer}B", "-p", str(job.pids[0])]
        return [*argv, "-e", f"{tracefs.GROUP}:*", "--", *self.idler()]

    def start(self) -> None:
        job = self.job
        self.cleanup.enter_context(tracefs.uprobes(job.path, job.offsets(), job.exits))
        super().start()

    def counts(self) -> tuple[int, int]:
        """Walk the records of perf.data: perf report takes far longer than the measurement."""
        data = (WORK / "trace").read_bytes()
        position, size = struct.unpack_from("QQ", data, 40)
        end, types = position + size, []
        while position < end:
            kind, _, size = struct.unpack_from("IHH", data, position)
            types.append(kind)
            position += size
        return types.count(PERF_RECORD_SAMPLE), types.count(PERF_RECORD_LOST)


TRACERS: dict[str, type[Tracer]] = {
    "tracectl": Tracectl,
    "bpftrace": Bpftrace,
    "tracefs": Tracefs,
    "trace-cmd": TraceCmd,
    "perf": Perf,
}
