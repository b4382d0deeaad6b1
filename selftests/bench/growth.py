# SPDX-License-Identifier: GPL-2.0-only
"""How the cost grows with sessions, processes, rings and load."""

import contextlib
import os
import statistics
import time
from dataclasses import replace

import session
from calls import added_cost, job_for
from experiment import Experiment, Figures
from machine import MIB, PROGRAMS, Failure, resident, run, steady_clock
from tracers import TRACERS, Job, Lost
from workload import Workload, untraced_cost


def other_sessions(names: list[str], job: Job) -> list[str]:
    """Return a batch that gives each name a session of its own for the job."""
    return [
        line
        for name in names
        for line in (
            f"create {name} --buffer 4096",
            f"attach {name} -p {job.pids[0]}",
            session.enable_line(name, job),
        )
    ]


def sessions(_: str) -> Figures:
    """The other sessions have the same rule, and hold another process."""
    figures: Figures = {}
    names = [f"{session.NAME}-{i}" for i in range(1000)]
    for kind, target in (("kernel", "kernel"), ("user", "push")):
        base = untraced_cost(target)
        with Workload() as workload, Workload() as other:
            job = job_for(target, workload)
            with session.session(job):
                session.enable(job)
                figures |= added_cost(f"sessions-{kind}-1", workload, target, base)
                session.check(workload.calls)
                workload.calls = 0
                session.apply(other_sessions(names, job_for(target, other)))
                try:
                    figures |= added_cost(f"sessions-{kind}-1000", workload, target, base)
                finally:
                    session.apply(f"destroy {name}" for name in names)
                session.check(workload.calls)
    return figures


def hot_sites(tool: str) -> Figures:
    """The calls go to 1,000 functions in turn, so that each of them is hot."""
    base = untraced_cost("sites")
    with Workload() as workload:
        job = Job("user", ["site_0*"], workload.path, [workload.pid], buffer=16 * MIB)
        with TRACERS[tool](replace(job, output="file")) as tracer:
            workload.warm_up("sites", 1000)
            figures = added_cost("call-hot-1000", workload, "sites", base)
        tracer.check(workload.calls)
    return figures


def time_to_enable(job: Job) -> float:
    """The kernel waits for RCU, and so for a timer tick, unless it has just done so."""
    with session.session(job):
        time.sleep(0.1)
        with steady_clock():
            return session.enable(job)


def processes(_: str) -> Figures:
    figures: Figures = {}
    base = untraced_cost("site")
    for count in (1, 1000):
        with Workload() as workload:
            pids = [workload.pid, *(workload.fork() for _ in range(count - 1))]
            job = Job("user", ["site_000*"], workload.path, pids)
            times = [time_to_enable(job) for _ in range(4 if count == 1 else 0)]
            with session.session(job):
                time.sleep(0.1)
                with steady_clock():
                    times.append(session.enable(job))
                figures[f"processes-on-{count}"] = statistics.median(times)
                figures |= added_cost(f"processes-call-{count}", workload, "site", base)
                session.check(workload.calls)
    return figures


def merge(_: str) -> Figures:
    return {f"merge-{n}": float(run(resident(PROGRAMS / "merge"), n)) for n in (2, 256)}


def sustained(tool: str) -> Figures:
    """Slow two threads, one on each CPU, until two seconds of their calls lose nothing."""
    with contextlib.ExitStack() as stack:
        workloads = [stack.enter_context(Workload()) for _ in range(2)]
        for workload, cpu in zip(workloads, sorted(os.sched_getaffinity(0)), strict=False):
            os.sched_setaffinity(workload.pid, [cpu])
        job = job_for("kernel", workloads[0], output="file")
        job = replace(job, pids=[workload.pid for workload in workloads], buffer=4 * MIB)

        rate = 1e9
        for _ in range(12):
            with TRACERS[tool](job) as tracer:
                for workload in workloads:
                    workload.ask(f"pace kernel {int(rate / 2)}")
                answers = [workload.answer() for workload in workloads]
                time.sleep(1)
            calls, elapsed = sum(n for n, _ in answers), max(ns for _, ns in answers)
            rate = calls / elapsed * 1e9
            try:
                tracer.check(calls)
                return {"sustained": rate}
            except Lost:
                rate = min(rate * 0.8, tracer.counts()[0] / elapsed * 1e9)
    raise Failure("events were lost at every rate")


EXPERIMENTS = [
    Experiment("sessions", ["tracectl"], sessions),
    Experiment("hot-sites", ["tracectl"], hot_sites),
    Experiment("processes", ["tracectl"], processes),
    Experiment("merge", ["tracectl"], merge),
    Experiment("sustained", ["tracectl", "bpftrace", "trace-cmd"], sustained, "parallel"),
]
