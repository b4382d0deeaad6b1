# SPDX-License-Identifier: GPL-2.0-only
"""t:SYSTEM:NAME. Where it can, a test takes what tracefs records in the same run as the truth."""

import collections
import ctypes
import fcntl
import os
import re
import signal
import socket
import struct
from pathlib import Path

from harness import (
    Process,
    Tracer,
    apply,
    drain,
    equal,
    only,
    parse,
    run,
    sessions,
    test,
    tracectl,
    undo,
    wait_until,
)
from library import Connection
from machine import SMALL_KERNEL, TRACEFS, assert_untouched, tracefs_probe, wait_for_read
from workload import Workload, rule, stream

SO_VM_SOCKETS_CONNECT_TIMEOUT = 6
NUMBERED = f"t:raw_syscalls:sys_enter(n=regs->dx) if id == 72 && regs->si == {fcntl.F_GETPIPE_SZ}"


def tracefs_events(filters):
    """Enables each "SYSTEM/NAME" with its filter. Returns a function that gives their lines."""
    instance = TRACEFS / "instances/selftests"
    instance.mkdir()
    undo.callback(instance.rmdir)
    for event, condition in filters.items():
        (instance / "events" / event / "filter").write_text(condition)
        (instance / "events" / event / "enable").write_text("1")
    return lambda: re.findall(r"\d: (\w+): (.*)", (instance / "trace").read_text())


def functions(event):
    return [frame["function"] for frame in event["stack"]]


@test(jumps="default")
def who_sends_this_signal():
    victim = Process("cat")
    victim.ask("it has its name now")
    tracer = Tracer("trace", "t:signal:signal_generate if sig == 9")
    recorder = Tracer("record", "-o", "trace", "--stack", "-p", os.getpid(),
                      "t:signal:signal_g*(sig, to=task->comm, parent=task->real_parent->tgid)"
                      f" if task->pid == {victim.pid}")
    victim.send_signal(signal.SIGURG)
    victim.kill()
    tracer.stop()
    recorder.stop()

    (line,) = (line for line in tracer.out.splitlines() if "signal:signal_generate" in line)
    assert re.search(rf"\b{os.getpid()}\b.*sig=9, info=0x\w+, task=0x\w+, group=1, result=0", line)
    events = only(parse(tracectl("report", "--format", "json", "trace").out), "marker",
                  name="signal:signal_generate", pid=os.getpid())
    equal([event["args"] for event in events],
          [{"sig": sig, "to": "cat", "parent": os.getpid()}
           for sig in (signal.SIGURG, signal.SIGKILL)])
    # A kernel that is built for debugging leaves the tracepoint's own function out of line.
    dispatchers = "__traceiter_signal_generate", "trace_signal_generate"
    stack = [name for name in functions(events[1]) if name not in dispatchers]
    assert stack[0].startswith("__send_signal"), stack
    assert stack.index("__x64_sys_kill") < stack.index("kill"), stack


@test(jumps="default")
def counts_equal_those_of_tracefs():
    """These fire under the scheduler's locks, and a timer's wake-up does so in an interrupt."""
    sleeper = Process("bash", "-c", "while read; do for i in {1..100}; do read -t 0.001; done;"
                                    " echo; done")
    sleeper.ask("")
    wait_for_read(sleeper.pid)
    truth = tracefs_events({"sched/sched_switch": f"prev_pid == {sleeper.pid}",
                            "sched/sched_waking": f"pid == {sleeper.pid}"})
    rules = (f"'t:sched:sched_switch(to=next->pid) if prev->pid == {sleeper.pid}'"
             f" 't:sched:sched_waking if p->pid == {sleeper.pid}'")
    apply("create all", "attach all -a", f"enable all {rules}",
          "create own", f"attach own -p {sleeper.pid}", "enable own t:sched:sched_switch")
    sleeper.ask("")
    wait_for_read(sleeper.pid)

    lines, events = truth(), only(drain("all"), "marker")
    counts = collections.Counter(f"sched:{name}" for name, _ in lines)
    equal(len(counts), 2)
    equal(collections.Counter(event["name"] for event in events), counts)
    equal(sorted(event["args"]["to"] for event in only(events, name="sched:sched_switch")),
          sorted(int(pid) for _, text in lines for pid in re.findall(r"next_pid=(\d+)", text)))
    status = sessions()
    equal([probe["hits"] for probe in status["own"]["probes"]], [counts["sched:sched_switch"]])
    assert not any(status["all"]["lost"].values())


@test(jumps="default")
def disabled_tracepoint_is_unhooked():
    """The kernel calls the iterator of a tracepoint only while it has a second probe."""
    def iterations():
        before = hits()
        with open("lock", "w") as file:
            fcntl.lockf(file, fcntl.LOCK_UN)
        return hits() - before

    tracefs_events({"filelock/fcntl_setlk": "ret == 0"})
    connection = Connection()
    with tracefs_probe("kprobe", "iterator", "__traceiter_fcntl_setlk") as hits:
        connection.batch().create("s").enable("s", "t:filelock:fcntl_setlk").commit()
        equal(iterations(), 1)
        connection.batch().disable("s", "t:filelock:*").commit()
        equal(iterations(), 0)


@test(jumps="default")
def hand_over_and_stat():
    workload = Workload()
    counter = Tracer("stat", "--format", "json", "-p", workload.pid, NUMBERED,
                     "t:sched:sched_process_exit")
    apply("create a", f"attach a -p {workload.pid}", f"enable a '{NUMBERED}'", "create b --like a")
    batch = Connection().batch().handover("a", "b", workload.pid)
    workload.do("kernel 10")
    workload.send("kernel 980")
    batch.commit()
    workload.answer()
    workload.do("kernel 10")
    workload.process.wait()
    counter.wait()

    first, second = ([event["args"]["n"] for event in only(drain(s), "marker")] for s in "ab")
    assert len(first) >= 10 and len(second) >= 10
    equal(first + second, list(range(1000)))
    equal({row["name"]: row["count"] for row in counter.events()},
          {"raw_syscalls:sys_enter": 1000, "sched:sched_process_exit": 1})


@test(timeout=120, when=not SMALL_KERNEL, jumps="default")
def module_takes_its_tracepoints_away():
    """The tracepoint has more parameters than there are registers for."""
    module, name = "vmw_vsock_virtio_transport_common", "vsock:virtio_transport_alloc_pkt"
    size, data = 77, 5  # the operation that carries data is VIRTIO_VSOCK_OP_RW

    def unload():
        wait_until(lambda: not run("modprobe", "-r", "vsock_loopback", status=None).status,
                   "the sockets to go")
        assert not Path("/sys/module", module).exists()

    def send():
        local = 1, 1234  # VMADDR_CID_LOCAL, and a port
        with socket.socket(socket.AF_VSOCK) as server, socket.socket(socket.AF_VSOCK) as client:
            server.bind(local)
            server.listen()
            # Two seconds may not do on a busy host, and Python cannot pass a timeval here.
            equal(ctypes.CDLL(None).setsockopt(client.fileno(), int(socket.AF_VSOCK),
                                               SO_VM_SOCKETS_CONNECT_TIMEOUT,
                                               struct.pack("qq", 60, 0), 16), 0)
            client.connect(local)
            with server.accept()[0] as peer:
                client.send(bytes(size))
                peer.recv(size)

    run("modprobe", "vsock_loopback")
    undo.callback(unload)
    apply("create s", "attach s -a", f"enable s 't:{name} if op == {data}' t:vsock:*recv_pkt",
          "enable s t:filelock:flock_lock_inode")
    send()
    unload()
    events = drain("s")
    (sent,) = (event["args"] for event in only(events, "marker", name=name))
    equal([sent[key] for key in ("dst_cid", "dst_port", "len", "type", "op", "flags")],
          [1, 1234, size, socket.SOCK_STREAM, data, 0])
    equal([event["cause"] for event in only(events, "gap")], ["module_unloaded"])
    equal([probe["name"] for probe in sessions()["s"]["probes"]], ["filelock:flock_lock_inode"])

    run("modprobe", "vsock_loopback")
    tracectl("enable", "s", f"t:{name}(arg5:u32) if arg7:u16 == {data}")
    send()
    equal([event["args"] for event in only(drain("s"), "marker", name=name)], [{"arg5": size}])


@test(timeout=300, jumps="default")
def every_tracepoint():
    """The tracer's own wake-ups, faults and drains of jumps pass tracepoints too."""
    workload = Workload()
    apply("create s --on-full overwrite --buffer 64K", "enable s t:*:*",
          "create live --buffer 64K", f"attach live -p {workload.pid} --follow",
          f"enable live '{rule()}'", "enable live --stack t:sched:* t:exceptions:* t:irq_vectors:*",
          "attach s -a")
    reader = stream("live")
    workload.do("spin 100", "forks", "busy -1", "await 200", "kernel 100", "join 1")
    tracectl("detach", "s", "-a")
    reader.stop()

    probes = sessions()["s"]["probes"]
    known = (TRACEFS / "available_events").read_text().split()
    equal({name for name in known if not name.startswith("syscalls:")} -
          {probe["name"] for probe in probes}, set())
    assert sum(probe["hits"] > 0 for probe in probes) > 30
    assert only(drain("s"), "marker")
    apply("destroy s", "destroy live")
    assert_untouched()
