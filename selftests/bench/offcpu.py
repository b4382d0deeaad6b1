# SPDX-License-Identifier: GPL-2.0-only
"""What --sched adds to each context switch, with its wake-up. switches.c makes the switches."""

import json

import session
from experiment import Experiment, Figures
from machine import Failure
from tracers import Job
from workload import Workload

FUNCTION = "__task_pid_nr_ns"


def context_switch(tool: str) -> Figures:
    with Workload("switches") as traced, Workload("switches") as bystander:
        base = bystander.cost("switch")
        with session.session(Job("kernel", [FUNCTION], traced.path, [traced.pid])):
            session.tracectl("enable", session.NAME, "--sched", f"k:{FUNCTION}")
            inside, outside = traced.cost("switch"), bystander.cost("switch")
            lines = session.tracectl("stream", session.NAME, "--drain", "--format", "json")
    exits = [event for event in map(json.loads, lines.splitlines()) if event["type"] == "exit"]
    if len({event["tid"] for event in exits}) < 2 or any(e["asleep"] is None for e in exits):
        raise Failure("the time off the CPU was not kept for every thread")
    return {
        "sched-untraced": base,
        "sched-switch": inside - base,
        "sched-bystander": outside - base,
    }


EXPERIMENTS = [Experiment("sched-switch", ["tracectl"], context_switch)]
