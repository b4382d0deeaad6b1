# SPDX-License-Identifier: GPL-2.0-only
"""Drives workload.c."""

import os
import statistics
import subprocess
import time
from collections.abc import Sequence

from machine import COUNTED, PROGRAMS, SCALE, Failure, resident, set_realtime

ROUNDS = 3 if COUNTED else 9
ROUND_CALLS = 2000 * SCALE

# A site is hot after 64 hits, and tracectl may need a moment before it can place a jump.
WARM_UP_ROUNDS = 2
WARM_UP_CALLS = 100


class Workload:
    """A running process that calls a target when asked. `calls` counts them."""

    def __init__(self, program: str = "workload", wrapper: Sequence[str] = ()) -> None:
        self.path = resident(PROGRAMS / program)
        self.process = subprocess.Popen(
            [*wrapper, self.path], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
        )
        self.calls = 0
        self.pid = self.answer()[0]

    def __enter__(self) -> "Workload":
        return self

    def __exit__(self, *_: object) -> None:
        self.process.communicate()

    def ask(self, request: str) -> None:
        assert self.process.stdin
        self.process.stdin.write(f"{request}\n".encode())

    def answer(self) -> list[int]:
        assert self.process.stdout
        line = os.read(self.process.stdout.fileno(), 64)
        if not line:
            raise Failure("the workload died")
        return [int(word) for word in line.split()]

    def call(self, target: str, calls: int) -> int:
        """Return the nanoseconds that the calls take."""
        self.ask(f"call {target} {calls}")
        self.calls += calls
        return self.answer()[0]

    def fork(self) -> int:
        self.ask("fork")
        return self.answer()[0]

    def warm_up(self, target: str, sites: int = 1) -> None:
        """Make each site of a target hot. Every tracer gets the same calls."""
        for _ in range(WARM_UP_ROUNDS):
            self.call(target, WARM_UP_CALLS * sites)
            time.sleep(0.2)

    def cost(self, target: str) -> float:
        """Return the nanoseconds of one call, while no reader can run."""
        self.warm_up(target)
        set_realtime(self.pid, 1)
        rounds = []
        for _ in range(1 + ROUNDS):
            rounds.append(self.call(target, ROUND_CALLS) / ROUND_CALLS)
            time.sleep(0.2)  # The reader's turn.
        set_realtime(self.pid, 0)
        return statistics.median(rounds[1:])


def untraced_cost(target: str) -> float:
    """Return the nanoseconds of one call. Nothing may be tracing."""
    with Workload() as workload:
        return workload.cost(target)
