# SPDX-License-Identifier: GPL-2.0-only
"""A live LTTng session for user space, with a daemon of its own."""

import contextlib
import re
import subprocess
import time
from collections.abc import Iterator

from machine import WORK, Failure, background, resident, run

SESSION = "tracectl-bench"


def command(*words: str) -> list[str]:
    return [resident("lttng"), "--no-sessiond", *words]


def enable(event: str) -> list[str]:
    return command("enable-event", "-u", "-s", SESSION, "-c", "events", f"bench:{event}")


def answers() -> bool:
    return not subprocess.run(command("list"), capture_output=True).returncode


@contextlib.contextmanager
def daemon() -> Iterator[None]:
    """Use the machine's daemon if it has one: root can have only one."""
    if answers():
        yield
        return
    with background(resident("lttng-sessiond"), "--no-kernel", "--quiet") as process:
        while not answers():
            if process.poll() is not None:
                raise Failure("lttng-sessiond did not start")
            time.sleep(0.1)
        yield


@contextlib.contextmanager
def session() -> Iterator[None]:
    with daemon():
        run(*command("create", SESSION, "-o", str(WORK / "lttng")))
        try:
            run(*command("enable-channel", "-u", "-s", SESSION, "--subbuf-size=1M", "events"))
            run(*command("add-context", "-u", "-s", SESSION, "-t", "vtid"))
            run(*command("start", SESSION))
            yield
        finally:
            run(*command("destroy", SESSION))


def stop_and_count() -> int:
    run(*command("stop", SESSION))
    counts = run("babeltrace2", WORK / "lttng", "-c", "sink.utils.counter", "-p", "step=+0")
    return sum(int(count) for count in re.findall(r"(\d+) Event message", counts))
