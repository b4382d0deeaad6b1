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
from machine import PROGRAMS, resident, run, timed
from tracers import TRACERS, Job, Tracer
from workload import Workload, untraced_cost

SITES = {1: "site_0000", 1000: "site_0*", 10000: "site_*"}

# About 1,000 functions. One glob, so that bpftrace needs only one link.
KERNEL_GLOB = "pc*"


def site_job(workload: Workload, sites: int) -> Job:
    return Job("user", [SITES[sites]], workload.path, [workload.pid])


def launch(row: str, tracer: Tracer) -> Figures:
    figures = {row: tracer.time_to_start / 1e6}
    if tracer.cpu_to_start:
        figures[f"{row}:aside"] = tracer.cpu_to_start / 1e6
    return figures


def user_sites(sites: int, tool: str) -> Figures:
    base = untraced_cost("site")
    with Workload() as workload:
        with TRACERS[tool](site_job(workload, 1)):
            pass  # Fills the caches.
        with TRACERS[tool](site_job(workload, sites)) as tracer:
            figures = added_cost(f"call-{sites}", workload, "site", base)
        tracer.check(workload.calls)
    return figures | launch(f"on-{sites}", tracer) | {f"off-{sites}": tracer.time_to_stop / 1e6}


def kernel_sites(tool: str) -> Figures:
    with Workload() as workload:
        job = Job("kernel", [KERNEL_GLOB], workload.path, [workload.pid])
        with TRACERS[tool](job):
            pass  # Fills the caches.
        with TRACERS[tool](job) as tracer:
            hooked = tracefs.hooked_functions(KERNEL_GLOB)
    return launch("on-kernel", tracer) | {"hooked": hooked}


def batch(tool: str) -> Figures:
    with Workload() as workload:
        job = site_job(workload, 10000)
        if tool == "floor":
            offsets = "\n".join(str(offset) for offset in job.offsets())
            floor = run(resident(PROGRAMS / "floor"), workload.path, workload.pid, stdin=offsets)
            return {"batch": int(floor) / 1e6}
        with session.session(job):
            elapsed = session.enable(job)
            workload.call("site", 100)
            session.check(workload.calls)
    return {"batch": elapsed}


def single_enables(tool: str) -> Figures:
    if tool == "lttng":
        with lttng.session(), Workload("workload-lttng") as workload:
            times = [timed(*lttng.enable(f"site_{i:04}"))[0] for i in range(300)]
            workload.call("compiled", 100)
            expect(lttng.stop_and_count(), workload.calls)
    else:
        with Workload() as workload, session.session(job := site_job(workload, 1)):
            times = [session.enable(replace(job, globs=[f"site_{i:04}"])) for i in range(1000)]
            workload.call("site", 100)
            session.check(workload.calls)

    # One command may or may not wait for a timer tick, so take its neighbours too.
    figures = {"enable-1": statistics.median(times[:9]), "enable-total": sum(times[:300])}
    for n in (100, 300, 1000):
        if n <= len(times):
            figures[f"enable-{n}"] = statistics.median(times[n - 9 : n])
    return figures


EXPERIMENTS = [
    *(
        Experiment(f"sites-{n}", ["tracectl", "bpftrace", "tracefs"], partial(user_sites, n))
        for n in SITES
    ),
    Experiment("sites-kernel", ["tracectl", "bpftrace", "tracefs", "trace-cmd"], kernel_sites),
    Experiment("batch", ["tracectl", "floor"], batch),
    Experiment("enables", ["tracectl", "lttng"], single_enables),
]
