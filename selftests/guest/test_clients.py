# SPDX-License-Identifier: GPL-2.0-only
"""Programs other than tracectl on the library and on the bare ABI."""

import re

from harness import TOP, Process, equal, program, run, sessions, test, wait_until

EXAMPLES = TOP / "ctl/build/examples"


@test(each=["raw_reader", "client", "client-static"])
def compatible(name):
    equal(run(program(f"compat/{name}")).out, "ok\n")


@test
def example_of_the_manual():
    shell = Process("sh", "-c", "echo ready; read line; true </etc/passwd; true </dev/null")
    shell.readline()
    opens = Process(program("compat/opens"), shell.pid)
    wait_until(sessions, "the session")
    shell.send("go")
    equal(opens.wait(), "/etc/passwd\n/dev/null\n")


@test(each=["messages", "mutations", "cursors", "mappings", "outlive", "instruction"])
def bad(mode):
    equal(run(program("bad_client"), mode).out, "ok\n")


def check_verdicts(out):
    """Returns the calls that each monitor saw after its hand-over."""
    workers = re.findall(r"worker (\d) is process (\d+) and made (\d+) calls", out)
    verdicts = {pid: (verdict, int(before), int(after)) for pid, verdict, before, after in
                re.findall(r"process (\d+) is (\w+), in (\d+) calls .* and (\d+) after", out)}
    equal((len(workers), len(verdicts)), (4, 4))
    for number, pid, calls in workers:
        verdict, before, after = verdicts[pid]
        equal((verdict, before + after), ("WRONG" if number == "2" else "right", int(calls)))
        equal(re.findall(rf"{pid} never released lock (\d)", out), ["5"] if number == "2" else [])
    equal(sessions(), {})
    return [after for _, _, after in verdicts.values()]


def hits_of_workers(root):
    return [entry["hits"] for name, entry in sessions().items() if name != f"monitor-{root.pid}"]


@test
def monitors_take_over():
    root = Process(EXAMPLES / "monitor", EXAMPLES / "server")
    for _ in range(4):
        assert "took over" in root.readline()
    while not all(hits_of_workers(root)):
        pass
    assert all(check_verdicts(root.wait(status=1)))


@test
def monitors_of_brief_workers():
    check_verdicts(run(EXAMPLES / "monitor", EXAMPLES / "server", status=1).out)
