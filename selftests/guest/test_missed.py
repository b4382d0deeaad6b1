# SPDX-License-Identifier: GPL-2.0-only
"""A kernel call that is not recorded is counted, or the trace says why it cannot be."""

import ctypes
import errno
import itertools
import os
import struct
import threading
from pathlib import Path

from harness import (
    KERNEL,
    MODULE,
    apply,
    change,
    drain,
    equal,
    only,
    parse,
    sessions,
    test,
    tracectl,
    undo,
    wait_until,
)
from workload import KERNEL_RULE, Workload, lost, numbers, trace_into

FTRACE = Path("/proc/sys/kernel/ftrace_enabled")
KPROBES = Path("/sys/kernel/debug/kprobes/enabled")
MAX_CALLS = MODULE / "parameters/max_kernel_calls"

# These two call each other once for each level of a nested struct in BTF.
RECURSIVE = "k:btf_find_struct_field", "k:btf_find_field_one"


def refusal_to_write(path, value):
    try:
        change(path, value)
    except OSError as error:
        return error.errno
    return None


def missed_by_probe(session):
    status, = parse(tracectl("status", session, "--format", "json").out)
    return {probe["name"]: probe["missed"] for probe in status["probes"]}


def missed_in(events):
    return sum(event["count"] for event in only(events, "lost", cause="missed"))


@test(jumps="off")
def calls_beyond_the_pool_are_counted_where_they_belong():
    count = 140
    equal(refusal_to_write(MAX_CALLS, 127), errno.EINVAL)
    change(MAX_CALLS, 128)
    # On the newest kernel only a lone function has a pool.
    idle = [] if KERNEL == "newest" else ["vfs_mknod"]
    apply(*trace_into("s", "-p", os.getpid(), rules="k:eventfd_read"),
          *(f"enable s k:{name}" for name in idle),
          "create bystander --like s", f"attach bystander -p {os.getppid()}")

    def counted():
        status = sessions()["s"]
        return status["hits"] + status["lost"].get("missed", 0)

    event = os.eventfd(0, os.EFD_SEMAPHORE)
    undo.callback(os.close, event)
    threads = [threading.Thread(target=os.eventfd_read, args=[event]) for _ in range(count)]
    try:
        for thread in threads:
            thread.start()
        wait_until(lambda: counted() >= count, "all threads to be in read()")
    finally:
        os.eventfd_write(event, count)
    for thread in threads:
        thread.join()

    events = drain("s")
    recorded = len(only(events, "entry"))
    assert 60 <= recorded < 128, recorded
    equal((len(only(events, "exit")), missed_in(events)), (recorded, count - recorded))
    equal(lost("s"), {"missed": count - recorded})
    equal(missed_by_probe("s"), {"eventfd_read": count - recorded} | dict.fromkeys(idle, 0))
    equal(lost("bystander"), {})


def create_map_of_nested_structs(levels):
    """Has the kernel search a struct within a struct, and so on, for special fields."""
    def bpf(command, attributes):
        attributes = ctypes.create_string_buffer(attributes, 128)
        descriptor = ctypes.CDLL(None, use_errno=True).syscall(321, command, attributes, 128)
        assert descriptor >= 0, os.strerror(ctypes.get_errno())
        undo.callback(os.close, descriptor)
        return descriptor

    # Type 1 is an int, and each further type is a struct with one member of the type before.
    types = struct.pack("4I", 1, 1 << 24, 4, 32)
    types += b"".join(struct.pack("6I", 0, 4 << 24 | 1, 4, 1, n + 1, 0) for n in range(levels))
    names = b"\0a\0"
    blob = struct.pack("HBB5I", 0xEB9F, 1, 0, 24, 0, len(types), len(types), len(names))
    blob = ctypes.create_string_buffer(blob + types + names)
    btf = bpf(18, struct.pack("QQI", ctypes.addressof(blob), 0, len(blob) - 1))
    bpf(0, struct.pack("7I16s4I", 2, 4, 4, 1, 0, 0, 0, b"", 0, btf, 1, levels + 1))


@test(when=KERNEL == "newest", jumps="off")
def calls_nest_fifty_deep_and_the_rest_are_counted():
    """Two sessions want each exit, and one of them its arguments, which takes the most room."""
    rules = {"all": "--entry-only {}", "plain": "{}", "late": "'{}(arg1) if ret == 0'"}
    apply(*(line for name, rule in rules.items() for line in (
        f"create {name}", f"attach {name} -p {os.getpid()}",
        *(f"enable {name} {rule.format(function)}" for function in RECURSIVE))))
    create_map_of_nested_structs(30)

    calls, plain, late = only(drain("all"), "entry"), drain("plain"), drain("late")
    steps = [1 if event["type"] == "entry" else -1 for event in only(plain, "entry", "exit")]
    assert max(itertools.accumulate(steps)) >= 50 and not sum(steps), steps
    assert missed_in(plain)
    equal(len(only(plain, "entry")) + missed_in(plain), len(calls))
    equal(missed_by_probe("plain"),
          {name: len(only(calls, name=name)) - len(only(plain, "entry", name=name))
           for name in (function[2:] for function in RECURSIVE)})
    equal((len(only(late, "exit")), missed_in(late)), (steps.count(1), missed_in(plain)))
    assert len({event["args"]["arg1"] for event in only(late, "exit")} - {None}) == 1


@test(when=KERNEL in ("6.1", "newest"), jumps="off")
def call_within_a_kprobe_is_a_loss_of_its_session():
    """The handler calls the traced function again, in order to take the stack."""
    apply("create s", f"attach s -p {os.getpid()}", "enable s --stack k:arch_stack_walk",
          "create empty --like s")
    apply(*trace_into("other", "-p", os.getpid(), rules="k:vfs_mknod"))
    Path("/proc/self/stack").read_text()
    equal(missed_in(drain("s")), 1)
    equal(missed_by_probe("s"), {"arch_stack_walk": 1})
    equal((lost("empty"), lost("other")), ({}, {}))


@test(each={"entry": ["--entry-only"], "entry_and_exit": []}, when=KERNEL != "newest",
      jumps="off")
def ftrace_switched_off(options):
    """The newest kernel cannot be switched off."""
    workload = Workload()
    apply("create s", f"attach s -p {workload.pid}")
    change(FTRACE, 0)
    result = tracectl("enable", "s", KERNEL_RULE, *options, status=1)
    assert "kernel.ftrace_enabled" in result.err, result.err
    FTRACE.write_text("1")
    tracectl("enable", "s", KERNEL_RULE, *options)
    equal(refusal_to_write(FTRACE, 0), errno.EBUSY)
    workload.do("kernel 2")
    equal(numbers(drain("s")), [0, 1])


@test(jumps="off")
def kprobes_switched_off_before():
    workload = Workload()
    change(KPROBES, 0)
    lines = trace_into("s", "-p", workload.pid, rules=KERNEL_RULE)
    if KERNEL == "6.1":
        assert "kprobes are switched off" in apply(*lines, status=1).err
        equal(sessions(), {})
    else:
        apply(*lines)
        workload.do("kernel 1")
        equal([event["type"] for event in only(drain("s"), "entry", "exit")], ["entry", "exit"])


@test(when=KERNEL in ("6.1", "newest"), jumps="off")
def kprobes_switched_off_during():
    workload = Workload()
    apply(*trace_into("s", "-p", workload.pid, rules=KERNEL_RULE), "create entries",
          f"attach entries -p {workload.pid}", f"enable entries --entry-only '{KERNEL_RULE}'")
    change(KPROBES, 0)
    wait_until(lambda: sessions()["s"].get("gaps"), "the gap")
    assert "kprobes are switched off" in tracectl("create", "late", "--like", "s", status=1).err
    workload.do("kernel 1")
    KPROBES.write_text("1")
    tracectl("create", "late", "--like", "s")
    workload.do("kernel 1")

    events, entries = drain("s"), drain("entries")
    equal(([event["cause"] for event in only(events, "gap")], numbers(events)), (["kprobes"], [1]))
    equal((only(entries, "gap"), numbers(entries)), ([], [0, 1]))
