# SPDX-License-Identifier: GPL-2.0-only
"""What a change costs in a session with many rules, or in a file with many lines."""

import statistics
from dataclasses import replace

import session
import tracefs
from experiment import Experiment, Figures
from machine import WORK, Failure, resident, steady_clock, timed
from tracers import Job, Kind
from workload import Workload

IN_PLACE = 10000
NAMES = 4000

# Few of these run during a command, whose time would else include its own hits.
IDLE_KERNEL_GLOBS = [
    "acpi_*", "pc*", "xen*", "tcp*", "udp*", "ip*", "inet*", "xfrm*", "nf_*", "eth*", "dev*",
    "bpf_*", "btf_*", "crypto_*", "blk*", "dma*", "reg*", "__x64_sys_*", "__ia32_*",
    "fib*", "pm_*", "rtnl_*", "tc_*", "tcf_*", "trace_*", "iommu_*",
]  # fmt: skip
KERNEL_GLOB = "[ix]*"
USER_GLOB = "site_[0-3]*"


def one_more_rule(kind: Kind, in_place: list[str], spare: list[str]) -> Figures:
    """Two of the spare functions come first, and set up the hook that later ones share."""
    with Workload() as workload:
        job = Job(kind, [], workload.path, [workload.pid], exits=True)
        singles = [replace(job, globs=[name]) for name in spare]
        half = len(singles) // 2 + 1
        with session.session(job):
            session.enable(replace(job, globs=spare[:2]))
            with steady_clock():
                few = statistics.median(session.enable(one) for one in singles[2:half])
            session.enable(replace(job, globs=in_place))
            if session.probes() < IN_PLACE:
                raise Failure(f"only {session.probes()} rules are in place")
            with steady_clock():
                many = statistics.median(session.enable(one) for one in singles[half:])
    return {f"more-{kind}-0": few, f"more-{kind}-10000": many}


def one_more_user_rule(_: str) -> Figures:
    return one_more_rule("user", ["site_*"], [f"spare_{i:02}" for i in range(20)])


def one_more_kernel_rule(_: str) -> Figures:
    return one_more_rule("kernel", IDLE_KERNEL_GLOBS, tracefs.functions("vfs_*")[:8])


def time_to_apply(job: Job, globs: list[str]) -> tuple[float, int]:
    """Return the milliseconds for a file with a line for each glob, and the probes it gives."""
    path = WORK / "batch"
    lines = (session.enable_line(session.NAME, replace(job, globs=[glob])) for glob in globs)
    path.write_text("\n".join(lines))
    with session.session(job):
        with steady_clock():
            elapsed = timed(resident("tracectl"), "apply", path)[0]
        return elapsed, session.probes()


def exact_names(_: str) -> Figures:
    figures = {}
    with Workload() as workload:
        cases: list[tuple[Kind, str, list[str]]] = [
            ("user", USER_GLOB, [f"site_{i:04}" for i in range(NAMES)]),
            ("kernel", KERNEL_GLOB, tracefs.functions(KERNEL_GLOB)),
        ]
        for kind, glob, names in cases:
            job = Job(kind, [], workload.path, [workload.pid])
            figures[f"apply-{kind}-glob"], expected = time_to_apply(job, [glob])
            figures[f"apply-{kind}-names"], probes = time_to_apply(job, names)
            # A glob also finds the few kernel functions that exist only as clones or in modules.
            if not max(NAMES, 0.95 * expected) <= probes <= expected:
                raise Failure(f"{len(names)} names gave {probes} probes, and {glob} {expected}")
    return figures


EXPERIMENTS = [
    Experiment("more-user", ["tracectl"], one_more_user_rule),
    Experiment("more-kernel", ["tracectl"], one_more_kernel_rule),
    Experiment("exact-names", ["tracectl"], exact_names),
]
