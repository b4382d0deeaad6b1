# SPDX-License-Identifier: GPL-2.0-only
"""Exits of kernel functions, on kernels that have both kretprobes and fprobes to hook them."""

import os
import sys
from pathlib import Path

from harness import KERNEL, Process, apply, drain, equal, only, sessions, test, tracectl, wait_until
from machine import assert_untouched, hooks, wait_for_read
from workload import KERNEL_RULE, Workload, probe

MIXED = KERNEL == "newest"
SMALL = "k:vfs_read"
LARGE = "k:vfs_*"

SLEEPERS = """
import os, threading
threading.stack_size(65536)
source, sink = os.pipe()
threads = [threading.Thread(target=os.read, args=(source, 77)) for _ in range(int(input()))]
for thread in threads:
    thread.start()
print("started", flush=True)
input()
os.close(sink)
for thread in threads:
    thread.join()
"""


def kretprobes():
    lines = Path("/sys/kernel/debug/kprobes/list").read_text().splitlines()
    return sorted(line.split()[2].split("+")[0] for line in lines)


def start(session, pid, *rules):
    apply(f"create {session} --buffer 1M", f"attach {session} -p {pid}",
          *(f"enable {session} {rule}" for rule in rules))


def types(session, name):
    return [event["type"] for event in only(drain(session), "entry", "exit", name=name)]


@test(each={"small_first": (SMALL, LARGE, ["vfs_read"]), "large_first": (LARGE, SMALL, [])},
      when=MIXED, jumps="off")
def call_in_progress_keeps_its_hook(case):
    """The workload sleeps in vfs_read() between commands, so also while the rules change."""
    first, second, expected = case
    workload = Workload()

    def next_read():
        workload.do("call 1")
        wait_for_read(workload.pid)

    wait_for_read(workload.pid)
    start("a", workload.pid, first)
    next_read()
    start("b", workload.pid, second)
    equal(kretprobes(), expected)
    next_read()
    equal(types("a", "vfs_read"), ["entry", "exit", "entry"])
    tracectl("destroy", "a")
    next_read()
    equal(kretprobes(), expected)
    equal(types("b", "vfs_read"), ["entry", "exit", "entry"])
    tracectl("destroy", "b")
    wait_until(lambda: not hooks(), "the hooks to go")
    workload.do("call 1")
    assert_untouched()


@test(when=MIXED, jumps="off")
def function_left_in_an_fprobe_fires_once():
    workload = Workload()
    start("s", workload.pid, LARGE, "k:pipe_fcntl")
    tracectl("disable", "s", "k:pipe_fcntl")
    tracectl("enable", "s", KERNEL_RULE)
    equal(kretprobes(), [])
    workload.do("kernel 3")
    equal(types("s", "pipe_fcntl"), ["entry", "exit"] * 3)


@test(when=MIXED, jumps="off")
def function_that_kprobes_refuses_gets_an_fprobe():
    """The trap of a user probe calls this function, which is on the blacklist of kprobes."""
    name = "notifier_call_chain"
    workload = Workload()
    start("s", workload.pid, f"k:{name}", f"{probe()} --entry-only")
    equal((kretprobes(), hooks()), ([], [name]))
    workload.do("call 1")
    found = types("s", name)
    assert found and found == ["entry", "exit"] * (len(found) // 2), found


@test(when=MIXED, jumps="off")
def only_a_lone_function_gets_a_kretprobe():
    names = ["vfs_mkdir", "vfs_rmdir", "vfs_unlink"]
    start("s", Workload().pid, *(f"k:{name}" for name in names[:2]))
    equal((kretprobes(), hooks()), ([], names[:2]))
    for _ in range(2):
        tracectl("disable", "s", "k:*")
        wait_until(lambda: not hooks(), "the hooks to go")
        for name in names:
            tracectl("enable", "s", f"k:{name}")
        equal((kretprobes(), hooks()), (names[:1], names))


@test(when=MIXED, jumps="off")
def call_within_the_kretprobe_is_reported_as_missed():
    """The handler calls the traced function again, in order to take the stack."""
    result = tracectl("trace", "--stack", "k:arch_stack_walk", "--", "cat", "/proc/self/stack")
    assert "hook for k:arch_stack_walk missed up to" in result.err, result.err


@test(when=MIXED, jumps="off")
def stack_passes_through_both_kinds_of_hook():
    workload = Workload()
    start("s", workload.pid, "k:ksys_read")
    tracectl("enable", "s", "k:vfs_read", "k:rw_verify_area", "--stack")
    equal(kretprobes(), ["ksys_read"])
    workload.do("call 1", "call 1", "call 1")
    stacks = [[frame["function"] for frame in event["stack"][:3]]
              for event in only(drain("s"), "entry", name="rw_verify_area")]
    equal([stack for stack in stacks if stack[0] == "vfs_read"][-1],
          ["vfs_read", "ksys_read", "do_syscall_64"])


@test(when=MIXED, jumps="off", timeout=180)
def thousands_of_threads_sleep_in_one_function():
    count = 2000
    sleepers = Process(sys.executable, "-c", SLEEPERS, env=os.environ | {"MALLOC_ARENA_MAX": "1"})
    start("s", sleepers.pid, "'k:ksys_read if arg3 == 77'")
    equal(kretprobes(), ["ksys_read"])
    equal(sleepers.ask(count), "started")
    wait_until(lambda: sessions()["s"]["hits"] >= count, "all threads to be in read()")
    sleepers.send("go")
    sleepers.wait()
    equal(types("s", "ksys_read"), ["entry"] * count + ["exit"] * count)
