# SPDX-License-Identifier: GPL-2.0-only
"""How long it takes to switch probes on and off."""

import statistics
from dataclasses import replace
from functools import partial

import lttng
import session
import tracefs
from calls import added_cost, expect
from experiment import Experiment, Figures
from machine import PROGRAMS, resident, run, steady_clock, timed
from tracers import TRACERS, Job
from workload import Workload, untraced_cost

SITES = {1: "site_0000", 1000: "site_0*", 10000: "site_*"}

# About 1,000 functions. One glob, so that bpftrace needs only one link.
KERNEL_GLOB = "pc*"

warm: set[tuple[str, str]] = set()


def site_job(workload: Workload, sites: int) -> Job:
    return Job("user", [SITES[sites]], workload.path, [workload.pid])


def warm_up(tool: str, job: Job) -> None:
    """Fill the caches, the kernel's parsed BTF among them."""
    if (tool, job.kind) not in warm:
        warm.add((tool, job.kind))
        with TRACERS[tool](job):
            pass


def user_sites(sites: int, tool: str) -> Figures:
    base = untraced_cost("site")
    with Workload() as workload:
        warm_up(tool, site_job(workload, 1))
        tracer = TRACERS[tool](site_job(workload, sites))
        with tracer.timed():
            cost = added_cost(f"call-{sites}", workload, "site", base)
        tracer.check(workload.calls)
    return cost | {
        f"on-{sites}": tracer.time_to_start / 1e6,
        f"off-{sites}": tracer.time_to_stop / 1e6,
    }


def kernel_sites(tool: str) -> Figures:
    with Workload() as workload:
        job = Job("kernel", [KERNEL_GLOB], workload.path, [workload.pid])
        warm_up(tool, replace(job, globs=["__task_pid_nr_ns"]))
        tracer = TRACERS[tool](job)
        with tracer.timed():
            hooked = tracefs.hooked_functions(KERNEL_GLOB)
    return {"on-kernel": tracer.time_to_start / 1e6, "hooked": hooked}


def batch(tool: str) -> Figures:
    with Workload() as workload:
        job = site_job(workload, 10000)
        if tool == "floor":
            offsets = "\n".join(str(offset) for offset in job.offsets())
            program = resident(PROGRAMS / "floor")
            with steady_clock():
                floor = run(program, workload.path, workload.pid, stdin=offsets)
            return {"batch": int(floor) / 1e6}
        with session.session(job):
            with steady_clock():
                elapsed = session.enable(job)
            workload.call("site", 100)
            session.check(workload.calls)
    return {"batch": elapsed}


def single_enables(tool: str) -> Figures:
    last: Figures = {}
    if tool == "lttng":
        with lttng.session(), Workload("workload-lttng") as workload:
            with steady_clock():
                times = [timed(*lttng.enable(f"site_{i:04}"))[0] for i in range(300)]
            workload.call("compiled", 100)
            expect(lttng.stop_and_count(), workload.calls)
    else:
        with Workload() as workload, session.session(job := site_job(workload, 1)):
            jobs = [replace(job, globs=[f"site_{i:04}"]) for i in range(1000)]
            with steady_clock():
                times = [session.enable(one) for one in jobs[:300]]
                session.apply(session.enable_line(session.NAME, one) for one in jobs[300:-9])
                last = {"enable-1000": statistics.median(session.enable(j) for j in jobs[-9:])}
            workload.call("site", 100)
            session.check(workload.calls)

    # One command may or may not wait for a timer tick, so take its neighbours too.
    figures = {"enable-1": statistics.median(times[:9]), "enable-total": sum(times[:300])}
    return figures | last | {f"enable-{n}": statistics.median(times[n - 9 : n]) for n in (100, 300)}


EXPERIMENTS = [
    *(
        Experiment(f"sites-{n}", ["tracectl", "bpftrace", "tracefs"], partial(user_sites, n))
        for n in SITES
    ),
    Experiment("sites-kernel", ["tracectl", "bpftrace", "tracefs", "trace-cmd"], kernel_sites),
    Experiment("batch", ["tracectl", "floor"], batch),
    Experiment("enables", ["tracectl", "lttng"], single_enables),
]
