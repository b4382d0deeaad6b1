# SPDX-License-Identifier: GPL-2.0-only
"""runner.py LOG EXPERIMENT:TOOL...: measures on this machine, and appends JSON lines to LOG."""

import json
import os
import shutil
import signal
import sys
import threading
import time
import traceback
from pathlib import Path

import calls
import footprint
import growth
import large
import names
import offcpu
import questions
import server
import switching
import syscall
import tracepoint
import values
from machine import COUNTED, WORK, Failure, set_realtime

EXPERIMENTS = {
    experiment.name: experiment
    for module in (
        calls, values, questions, syscall, tracepoint, offcpu, switching, large, names, growth,
        server, footprint,
    )  # fmt: skip
    for experiment in module.EXPERIMENTS
}

# Guests run one at a time, so this one takes no new work after so many seconds.
TURN = 100
# The seconds after which an experiment is given up.
PATIENCE = 200


def real_seconds() -> int:
    if COUNTED:
        return int(Path("/sys/class/rtc/rtc0/since_epoch").read_text())
    return int(time.time())


def watch(done: threading.Event) -> None:
    """Interrupt an experiment that hangs. A counting clock says nothing about real time."""
    deadline = real_seconds() + PATIENCE
    while not done.wait(20):
        if real_seconds() > deadline:
            os.kill(os.getpid(), signal.SIGALRM)


def give_up(*_: object) -> None:
    raise Failure(f"no result after {PATIENCE} s")


def measure(name: str, tool: str) -> dict[str, object]:
    experiment = EXPERIMENTS[name]
    cpus = os.sched_getaffinity(0)
    if experiment.machine == "counted":
        os.sched_setaffinity(0, [max(cpus)])
        set_realtime(0, 2)  # To see at once that a tracer is live.
    WORK.mkdir()
    done = threading.Event()
    threading.Thread(target=watch, args=[done]).start()
    try:
        return {"figures": experiment.measure(tool)}
    except Exception as error:
        if not isinstance(error, Failure):
            traceback.print_exc()
        return {"error": str(error)}
    finally:
        done.set()
        shutil.rmtree(WORK)
        set_realtime(0, 0)
        os.sched_setaffinity(0, cpus)


def main(log: str, *tasks: str) -> None:
    os.environ["LC_ALL"] = "C"
    signal.signal(signal.SIGALRM, give_up)
    began = real_seconds()
    for task in tasks:
        start = real_seconds()
        if start - began > TURN:
            break
        result = measure(*task.split(":"))
        with open(log, "a") as file:
            print(json.dumps({"task": task, "release": os.uname().release} | result), file=file)
        outcome = result.get("error", f"{real_seconds() - start} s")
        print(f"{task}: {outcome}", file=sys.stderr, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
