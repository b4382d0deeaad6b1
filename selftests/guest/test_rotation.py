# SPDX-License-Identifier: GPL-2.0-only
"""A recording in several files: --max-size and --max-files."""

import itertools
import os
from pathlib import Path

from harness import Process, Tracer, apply, equal, only, parse, test, tracectl
from workload import Workload, exactly_once, numbers, rule, tally, trace_into

SIZE = 64 << 10
CALLS = 3000  # fill at least three files


def files():
    return sorted(name for name in os.listdir() if "trace" in name)


def name(number):
    return f"a.{number:06}.trace"


def report(*paths, into):
    """Checks too that report has nothing to say of damage or a missing end."""
    with open(into, "ab") as out:
        equal(tracectl("report", *paths, "--format", "json", stdout=out).err, "")


@test
def nothing_is_lost_between_files():
    workload = Workload()
    tracer = Tracer("record", "-o", "a.trace", "--max-size", SIZE, "-p", workload.pid, rule())
    workload.do(f"migrate {CALLS // 2}", f"migrate {CALLS // 2}", "join")
    tracer.stop()
    equal(tracer.err.splitlines()[-1], f"tracectl: {2 * CALLS} events recorded, 0 lost")

    paths = files()
    assert len(paths) >= 3
    equal(paths, [name(number + 1) for number in range(len(paths))])
    for path in paths:
        equal(os.stat(path).st_mode & 0o777, 0o600)
        assert os.path.getsize(path) < SIZE * 1.25
        report(path, into="apart")
    assert min(map(os.path.getsize, paths[:-1])) > SIZE * 0.75
    exactly_once(CALLS, "apart")
    report(*paths, into="together")
    exactly_once(CALLS, "together")


@test
def the_last_files_stay():
    workload = Workload()
    apply(*trace_into("s", "-p", workload.pid, create="--buffer 4M"))
    Path("other.000001.trace").write_text("precious")
    reader = Process("tracectl", "stream", "s", "-o", "a.trace", "--max-size", SIZE,
                     "--max-files", 2)
    reader.wait_for("reading session")
    workload.do(f"call {CALLS}")
    reader.stop()

    older, newer, other = files()
    number = int(older.split(".")[1])
    assert number > 1
    equal((newer, Path(other).read_text()), (name(number + 1), "precious"))
    report(older, newer, into="s")
    found = tally("s", allow=("late", "unpaired"))
    assert found.unpaired <= 1 and 0 < found.entries < CALLS
    equal(numbers(parse("".join(Path("s").read_text().splitlines(True)[-4:])))[-1], CALLS - 1)


@test
def a_later_file_names_its_stacks():
    workload = Workload()
    tracer = Tracer("record", "-o", "a.trace", "--max-size", SIZE, "--max-files", 2,
                    "--stack-size", 512, "-p", workload.pid, rule())
    workload.do(f"call {CALLS // 2}")
    tracer.stop()
    equal(len(files()), 2)
    report(files()[-1], into="s")
    with open("s") as lines:
        [entry] = only(parse("".join(itertools.islice(lines, 8))), "entry")[:1]
    equal(entry["stack"][0]["function"], "call_function")
