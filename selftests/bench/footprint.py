# SPDX-License-Identifier: GPL-2.0-only
"""The module's memory, and the time and memory of the commands that need no module."""

from dataclasses import replace
from pathlib import Path

import session
from experiment import Experiment, Figures
from machine import (
    CACHE,
    KIB,
    PROGRAMS,
    WORK,
    copy_up,
    kernel_memory,
    module_unloaded,
    resident,
    run,
    steady_clock,
    timed,
)
from switching import site_job
from workload import Workload

LISTED = {
    "postgres": CACHE / "postgres/usr/lib/postgresql/15/bin/postgres",
    "libstdc++": Path("/usr/lib/x86_64-linux-gnu/libstdc++.so.6"),
}


def idle(_: str) -> Figures:
    with module_unloaded():
        without = kernel_memory()
    return {"memory-idle": (kernel_memory() - without) / KIB}


def sites(_: str) -> Figures:
    """The figures include the kernel's own uprobes."""
    figures = {}
    with Workload() as workload:
        entries = site_job(workload, 10000)
        # Each of these functions has one entry and one ret.
        for row, job, count in (
            ("memory-entry", entries, 10000),
            ("memory-exit", replace(entries, exits=True), 20000),
        ):
            with session.session(job):
                before = kernel_memory()
                session.enable(job)
                figures[row] = (kernel_memory() - before) / count
    return figures


def listing(tool: str) -> Figures:
    figures = {}
    for name, path in LISTED.items():
        copy_up(path)
        if tool == "tracectl":
            commands = [[resident("tracectl"), "list"]]
        else:  # The files are stripped, hence -D; --target spares nm loading its plugins.
            nm = [resident("nm"), "-DC", "--target=elf64-x86-64"]
            commands = [nm, [resident("readelf"), "-n"]]
        with steady_clock():
            results = [min(timed(*command, path) for _ in range(3)) for command in commands]
        figures[f"list-{name}"] = sum(elapsed for elapsed, _ in results)
        figures[f"list-{name}:aside"] = max(memory for _, memory in results)
    return figures


def report(_: str) -> Figures:
    """The most that any format takes."""
    figures = {}
    trace = WORK / "trace"
    for millions in (1, 10):
        run(PROGRAMS / "longtrace", trace, millions * 1_000_000)
        peaks = []
        for form in ("text", "tree", "json", "summary", "chrome", "folded", "flamegraph", "ctf"):
            output = ["-o", WORK / f"ctf-{millions}"] if form == "ctf" else []
            peaks.append(timed("tracectl", "report", "--format", form, *output, trace)[1])
        figures[f"memory-report-{millions}m"] = max(peaks)
    return figures


EXPERIMENTS = [
    Experiment("memory-idle", ["tracectl"], idle, unloads_module=True),
    Experiment("memory-sites", ["tracectl"], sites),
    Experiment("memory-report", ["tracectl"], report, "host"),
    Experiment("list", ["tracectl", "binutils"], listing),
]
