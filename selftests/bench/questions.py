# SPDX-License-Identifier: GPL-2.0-only
"""What a kernel call costs if it is counted by a key, and if it is outside every tree.

With exits, both tools keep a histogram of durations for each key. Without, they only count.
"""

import json
from dataclasses import replace
from functools import partial

from calls import added_cost, job_for
from experiment import Experiment, Figures
from machine import Failure
from tracers import Bpftrace, Job, Tracectl
from workload import Workload, untraced_cost

# The workload calls this only when it is asked to, and it makes no system call.
ROOT = "target_endbr"


class BpftraceBy(Bpftrace):
    def __init__(self, key: str, job: Job) -> None:
        self.key = key
        super().__init__(job)

    def program(self) -> str:
        probe = f"{self.job.globs[0]} /pid == {self.job.pids[0]}/"
        if not self.job.exits:
            return f"fentry:{probe} {{ @calls[args.{self.key}] = count() }}"
        return (
            f"fentry:{probe} {{ @start[tid] = nsecs }}\n"
            f"fexit:{probe} {{ @time[args.{self.key}] = hist(nsecs - @start[tid]) }}"
        )

    def counts(self) -> tuple[int, int]:
        if self.job.exits:
            return super().counts()
        lines = [json.loads(line) for line in self.output.read_text().splitlines() if line]
        return sum(sum(line["data"]["@calls"].values()) for line in lines), 0


def by_key(row: str, key: str, exits: bool, tool: str) -> Figures:
    base = untraced_cost("kernel")
    with Workload() as workload:
        job = job_for("kernel", workload, exits, "histogram")
        job = replace(job, options=["--by", key])
        with Tracectl(job) if tool == "tracectl" else BpftraceBy(key, job) as tracer:
            figures = added_cost(row, workload, "kernel", base)
        tracer.check(workload.calls)
    return figures


def outside_tree(row: str, exits: bool, _: str) -> Figures:
    base = untraced_cost("kernel")
    with Workload() as workload:
        job = job_for("kernel", workload, exits)
        with Tracectl(replace(job, options=["--under", f"u:{job.path}:{ROOT}"])) as tracer:
            workload.call("endbr", 1)
            figures = added_cost(row, workload, "kernel", base)
        if (events := tracer.delivered()) != 2:
            raise Failure(f"{events} events, not just the two of the root")
    return figures


KEYS = {
    "stat-by-integer": ("type", True),
    "stat-by-string": ("task->comm", True),
    "count-by-integer": ("type", False),
    "count-by-string": ("task->comm", False),
}
OUTSIDE = {"outside-entry": False, "outside-exit": True}

EXPERIMENTS = [
    *(
        Experiment(row, ["tracectl", "bpftrace"], partial(by_key, row, key, exits))
        for row, (key, exits) in KEYS.items()
    ),
    *(
        Experiment(row, ["tracectl"], partial(outside_tree, row, exits))
        for row, exits in OUTSIDE.items()
    ),
]
