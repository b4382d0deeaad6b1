# SPDX-License-Identifier: GPL-2.0-only
"""A real workload: redis-server answering SET requests on a Unix socket."""

import contextlib
import statistics
import time
from collections.abc import Iterator

import tracefs
from experiment import Experiment, Figures
from machine import (
    COUNTED,
    MIB,
    WORK,
    Failure,
    background,
    module_unloaded,
    resident,
    run,
    set_realtime,
)
from tracers import TRACERS, Job
from workload import WARM_UP_CALLS, WARM_UP_ROUNDS

SOCKET = WORK / "redis"
ROUNDS = 1 if COUNTED else 9

# 100 functions: the look-ups and replies, and the parsing and storing between them.
GLOBS = "addReply* lookup* processCommand* createString* dictFind* setKey* setCommand*".split()


@contextlib.contextmanager
def redis() -> Iterator[int]:
    options = ["--port", 0, "--unixsocket", SOCKET, "--save", "", "--dir", WORK]
    with background(resident("redis-server"), *options) as server:
        while not SOCKET.exists():
            if server.poll() is not None:
                raise Failure("redis-server did not start")
            time.sleep(0.05)
        set_realtime(server.pid, 1)
        yield server.pid


def send(requests: int) -> float:
    """Return requests a second. Server and client share a CPU, and run ahead of any reader."""
    client = ["chrt", "-f", 1, resident("redis-benchmark"), "-s", SOCKET, "-t", "set", "--csv"]
    output = run(*client, "-c", 10, "-n", requests)
    time.sleep(1)  # The reader's turn.
    return float(output.splitlines()[-1].split('"')[3])


def requests_per_second(requests: int) -> float:
    return statistics.median(send(requests) for _ in range(ROUNDS))


def idle(_: str) -> Figures:
    with redis():
        return {"redis-idle": requests_per_second(8000)}


def untraced(_: str) -> Figures:
    with module_unloaded(), redis():
        return {"redis-untraced": requests_per_second(8000)}


def traced(tool: str) -> Figures:
    requests, sample = 2000, 200
    with redis() as pid:
        job = Job("user", GLOBS, resident("redis-server"), [pid], exits=True, buffer=8 * MIB)
        with TRACERS[tool](job) as tracer:
            for _ in range(WARM_UP_ROUNDS):
                send(WARM_UP_CALLS)
            rate = requests_per_second(requests)
            memory = tracer.peak_memory()
            with tracefs.counting_traps(pid) as traps:
                send(sample)
                trapped = traps()
    sent = WARM_UP_ROUNDS * WARM_UP_CALLS + requests * ROUNDS + sample
    return {
        "redis-traced": rate,
        "redis-events": tracer.delivered() / sent,
        "redis-traps": trapped / sample,
        "memory-reader": memory,
    }


def under_slow_command(tool: str) -> Figures:
    """No SET is slow, so the reader holds each tree and then drops it. Its time counts too."""
    requests = 2000
    path = resident("redis-server")
    root = f"u:{path}:processCommand if $duration > 5ms"
    with redis() as pid:
        job = Job("user", GLOBS, path, [pid], exits=True, buffer=8 * MIB, options=["--under", root])
        with TRACERS[tool](job) as tracer:
            for _ in range(WARM_UP_ROUNDS):
                send(WARM_UP_CALLS)
            before = tracer.cpu()
            rate = requests_per_second(requests)
            reader = (tracer.cpu() - before) / (requests * ROUNDS)
            slow = ["eval", "for i = 1, 3e6 do end", 0]
            run(resident("redis-benchmark"), "-s", SOCKET, "-c", 1, "-n", 1, *slow)
    if not 2 < (events := tracer.delivered()) < requests:
        raise Failure(f"{events} events, not just the tree of the one slow command")
    return {"redis-under": 1 / (1 / rate + reader / 1e9), "redis-under:aside": rate}


EXPERIMENTS = [
    Experiment("redis-untraced", ["tracectl"], untraced, unloads_module=True),
    Experiment("redis-idle", ["tracectl"], idle),
    Experiment("redis-traced", ["tracectl", "bpftrace"], traced),
    Experiment("redis-under", ["tracectl"], under_slow_command),
]
