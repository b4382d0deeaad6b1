# SPDX-License-Identifier: GPL-2.0-only
"""Named sessions of tracectl."""

import contextlib
import json
import shlex
from collections.abc import Iterable, Iterator

from machine import Failure, resident, run, timed
from tracers import Job, rules

NAME = "bench"


def tracectl(*words: object) -> str:
    return run(resident("tracectl"), *words)


def apply(lines: Iterable[str]) -> None:
    run(resident("tracectl"), "apply", "-", stdin="\n".join(lines))


def enable_line(name: str, job: Job) -> str:
    return f"enable {name} {shlex.join(rules(job))}"


def enable(job: Job) -> float:
    """Return the milliseconds that the command takes."""
    return timed(resident("tracectl"), "enable", NAME, *rules(job))[0]


@contextlib.contextmanager
def session(job: Job) -> Iterator[None]:
    """A session with the buffer and the scope of a job, and no rule yet."""
    apply(
        [
            f"create {NAME} --buffer {job.buffer}",
            *(f"attach {NAME} -p {pid}" for pid in job.pids),
        ]
    )
    try:
        yield
    finally:
        tracectl("destroy", NAME)


def probes() -> int:
    """Return how many probes are enabled."""
    return len(json.loads(tracectl("status", NAME, "--format", "json"))["probes"])


def check(calls: int) -> None:
    """Fail unless the session holds an entry for each call."""
    output = tracectl("stream", NAME, "--drain", "--format", "json")
    entries = output.count('"type":"entry"')
    if entries != calls or '"type":"lost"' in output:
        raise Failure(f"{entries} entries, not {calls}, or events were lost")
