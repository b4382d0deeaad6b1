# SPDX-License-Identifier: GPL-2.0-only
"""The time to arm a rule that names parameters and members, as the debug information grows."""

import statistics

import session
from experiment import Experiment, Figures
from machine import PROGRAMS, Failure, resident, steady_clock, timed

ROUNDS = 5
FIELDS = "(who=request->user->name, size) if request->kind == 1"


def time_to_enable(rule: str) -> float:
    """Return the median milliseconds of the command, each time in a new session."""
    times = []
    for _ in range(ROUNDS):
        session.tracectl("create", session.NAME)
        try:
            with steady_clock():
                times.append(timed(resident("tracectl"), "enable", session.NAME, rule)[0])
            if session.probes() != 1:
                raise Failure(f"{rule} did not give one probe")
        finally:
            session.tracectl("destroy", session.NAME)
    return statistics.median(times)


def arm_by_name(_: str) -> Figures:
    small, large = (resident(PROGRAMS / f"named-{units}") for units in (100, 1000))
    return {
        "arm-registers": time_to_enable(f"u:{small}:handle(arg1, arg2)"),
        "arm-registers-10x": time_to_enable(f"u:{large}:handle(arg1, arg2)"),
        "arm-names": time_to_enable(f"u:{small}:handle{FIELDS}"),
        "arm-names-10x": time_to_enable(f"u:{large}:handle{FIELDS}"),
    }


EXPERIMENTS = [Experiment("arm-names", ["tracectl"], arm_by_name)]
