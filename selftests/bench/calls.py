# SPDX-License-Identifier: GPL-2.0-only
"""What a call costs the thread that makes it, and what its events cost the reader."""

import contextlib
import re
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import lttng
import tracefs
from experiment import Experiment, Figures
from machine import COUNTED, MIB, SCALE, WORK, Failure, run, set_realtime
from tracers import TRACERS, Job, Kind, Output, Tracer
from workload import Workload, untraced_cost

PROBES: dict[str, tuple[Kind, str]] = {
    "kernel": ("kernel", "__task_pid_nr_ns"),
    "push": ("user", "target_push"),
    "endbr": ("user", "target_endbr"),
    "marker": ("marker", "bench:marker"),
}


def job_for(target: str, workload: Workload, exits: bool = False, output: Output = "text") -> Job:
    kind, name = PROBES[target]
    return Job(kind, [name], workload.path, [workload.pid], exits, output)


def traps(workload: Workload, target: str) -> float:
    calls = 1000  # They fill the buffer of a jump several times.
    with tracefs.counting_traps(workload.pid) as count:
        workload.call(target, calls)
        return count() / calls


def added_cost(row: str, workload: Workload, target: str, base: float) -> Figures:
    figures = {row: workload.cost(target) - base}
    if target != "kernel":
        figures[f"{row}:aside"] = traps(workload, target)
    return figures


def in_scope(
    row: str,
    target: str,
    exits: bool,
    output: Output,
    tool: str,
    program: str = "workload",
    jumps: bool = True,
) -> Figures:
    base = untraced_cost(target)
    with Workload(program) as workload:
        job = replace(job_for(target, workload, exits, output), jumps=jumps)
        with TRACERS[tool](job) as tracer:
            figures = added_cost(row, workload, target, base)
        tracer.check(workload.calls)
    return figures


at_low_address = partial(in_scope, program="workload-low")
on_traps = partial(in_scope, jumps=False)


def with_row_of_traps(row: str, target: str, exits: bool, output: Output, tool: str) -> Figures:
    figures = in_scope(row, target, exits, output, tool)
    return figures | {"user-traps": figures[f"{row}:aside"]}


def out_of_scope(row: str, target: str, tool: str) -> Figures:
    base = untraced_cost(target)
    with Workload() as traced, Workload() as bystander:
        with TRACERS[tool](job_for(target, traced)) as tracer:
            traced.call(target, 100)
            figures = added_cost(row, bystander, target, base)
        tracer.check(traced.calls)
    return figures


def burst(tool: str, target: str, exits: bool, output: Output, calls: int) -> tuple[int, Tracer]:
    """Trace calls that all fit in the buffer. Return the thread's nanoseconds, and the tracer."""
    with Workload() as workload:
        job = replace(job_for(target, workload, exits, output), buffer=(8 if COUNTED else 32) * MIB)
        set_realtime(workload.pid, 1)
        with TRACERS[tool](job) as tracer:
            time.sleep(0.2)  # For readers that start late.
            workload.warm_up(target)
            elapsed = workload.call(target, calls)
            time.sleep(2)  # Not every tracer drains its buffer when it is told to stop.
        tracer.check(workload.calls)
    return elapsed, tracer


def with_reader(row: str, target: str, exits: bool, output: Output, tool: str) -> Figures:
    """The difference between a long and a short run leaves out starting and stopping."""
    few = 1000
    more = {"text": 10_000, "file": 50_000 if exits else 100_000}[output] * min(SCALE, 5)
    base = untraced_cost(target)
    burst(tool, target, exits, output, few)  # Fills the caches.
    thread_few, short = burst(tool, target, exits, output, few)
    thread_more, long = burst(tool, target, exits, output, few + more)
    reader = (long.cpu_after_start - short.cpu_after_start) / more
    if output == "text":
        return {row: reader}
    return {row: (thread_more - thread_few) / more - base + reader, f"{row}:aside": reader}


@contextlib.contextmanager
def xray() -> Iterator[Workload]:
    options = f"XRAY_OPTIONS=xray_logfile_base={WORK}/xray-"
    # It complains when it cannot find the frequency of the CPU.
    quietly = ["sh", "-c", 'exec "$0" 2>/dev/null']
    with Workload("workload-xray", ["env", options, *quietly]) as workload:
        yield workload
    # After a header come events of 8 bytes and, with the low bit set, metadata of 16.
    log, position, events = next(WORK.glob("xray-*")).read_bytes(), 32, 0
    while position < len(log):
        metadata = log[position] & 1
        position += 8 + 8 * metadata
        events += 1 - metadata
    expect(events, 2 * workload.calls)


@contextlib.contextmanager
def uftrace() -> Iterator[Workload]:
    data = str(WORK / "uftrace")
    command = ["uftrace", "record", "--no-libcall", "--no-event", "-b", "4M", "-d", data]
    with Workload("workload-pg", command) as workload:
        yield workload
    report = re.search(r"(\d+) +target_compiled", run("uftrace", "report", "-d", data))
    expect(int(report[1]) if report else 0, workload.calls)


@contextlib.contextmanager
def lttng_ust() -> Iterator[Workload]:
    with lttng.session(), Workload("workload-lttng") as workload:
        run(*lttng.enable("site_0000"))
        yield workload
        expect(lttng.stop_and_count(), workload.calls)


def expect(events: int, expected: int) -> None:
    if events != expected:
        raise Failure(f"{events} events, not {expected}")


def compiled_in(tool: str) -> Figures:
    base = untraced_cost("compiled")
    with {"xray": xray, "uftrace": uftrace, "lttng": lttng_ust}[tool]() as workload:
        return {"compiled-in": workload.cost("compiled") - base}


KERNEL = ["tracectl", "bpftrace", "tracefs"]
USER = [*KERNEL, "perf"]
BPFTRACE = ["tracectl", "bpftrace"]
TRACE_CMD = ["tracectl", "trace-cmd"]


def row(name: str, tools: list[str], measure: Callable[..., Figures], *how: object) -> Experiment:
    return Experiment(name, tools, partial(measure, name, *how))


EXPERIMENTS = [
    row("kernel-entry", KERNEL, in_scope, "kernel", False, "text"),
    row("kernel-exit", KERNEL, in_scope, "kernel", True, "text"),
    row("kernel-bystander", KERNEL, out_of_scope, "kernel"),
    row("user-entry", USER, in_scope, "push", False, "text"),
    row("user-endbr", USER, in_scope, "endbr", False, "text"),
    row("user-entry-low", BPFTRACE, at_low_address, "push", False, "text"),
    row("user-exit", USER, with_row_of_traps, "push", True, "text"),
    row("user-exit-endbr", BPFTRACE, in_scope, "endbr", True, "text"),
    row("user-exit-low", BPFTRACE, at_low_address, "push", True, "text"),
    row("user-no-jumps", ["tracectl"], on_traps, "push", True, "text"),
    row("user-marker", BPFTRACE, in_scope, "marker", False, "text"),
    row("user-bystander", KERNEL, out_of_scope, "push"),
    row("stat-kernel", BPFTRACE, in_scope, "kernel", True, "histogram"),
    row("stat-user", BPFTRACE, in_scope, "push", True, "histogram"),
    row("reader-kernel", TRACE_CMD, with_reader, "kernel", False, "file"),
    row("reader-user", TRACE_CMD, with_reader, "push", True, "file"),
    row("reader-text", BPFTRACE, with_reader, "kernel", False, "text"),
    Experiment("compiled-in", ["xray", "uftrace", "lttng"], compiled_in),
]
