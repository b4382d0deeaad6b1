# SPDX-License-Identifier: GPL-2.0-only
"""One-off tracing, end to end."""

import re
import signal
import socket
import time

from harness import (
    MODULE,
    Process,
    Tracer,
    equal,
    load_module,
    module_users,
    only,
    parse,
    program,
    run,
    test,
    tracectl,
    wait_until,
)
from machine import assert_untouched, changed_code, hooks, wait_for_state
from workload import KERNEL_RULE, Workload, exactly_once, numbers, probe, rule, tally


def trace(*arguments):
    return Tracer("trace", "--format", "json", *arguments)


def closing_line(tracer):
    """The events recorded and lost, by the last line of stderr that counts them."""
    recorded, lost = re.findall(r"([\d,]+) events?\D+([\d,]+) lost", tracer.err)[-1]
    return int(recorded.replace(",", "")), int(lost.replace(",", ""))


@test(timeout=120)
def redis():
    server = Process("redis-server", "--port", 0, "--unixsocket", "redis", "--save", "")
    while "ready to accept" not in server.readline().lower():
        pass
    with socket.socket(socket.AF_UNIX) as client:
        def set_key():
            client.sendall(b"SET key value\r\n")
            equal(client.recv(16), b"+OK\r\n")

        client.connect("redis")
        set_key()
        tracer = trace("-p", server.pid, "u:setCommand", "u:libc:read(arg1)", "k:vfs_*")
        equal(sorted(changed_code(server.pid)), ["libc.so.6", "redis-check-rdb"])
        for _ in range(10):
            set_key()
        tracer.stop()
        assert_untouched(server.pid)
        set_key()

    calls = only(tracer.events(), "entry", "exit")
    equal({(event["pid"], event["comm"]) for event in calls}, {(server.pid, "redis-server")})
    equal(calls, sorted(calls, key=lambda event: event["ts"]))
    request = [("entry", "read"), ("entry", "vfs_read"), ("exit", "vfs_read"), ("exit", "read"),
               ("entry", "setCommand"), ("exit", "setCommand")]
    timeline = [(event["type"], event["name"]) for event in calls]
    starts = [i for i in range(len(calls)) if timeline[i:i + len(request)] == request]
    equal((len(starts), timeline.count(request[4])), (10, 10))
    for i in starts:
        read, vfs_read, vfs_read_exit, read_exit = calls[i:i + 4]
        equal((read_exit["ret"], vfs_read_exit["ret"]), (15, 15))
        equal(read_exit["duration"], read_exit["ts"] - read["ts"])
        equal(vfs_read_exit["duration"], vfs_read_exit["ts"] - vfs_read["ts"])
        equal(read["args"], calls[starts[0]]["args"])
        assert 2 < read["args"]["arg1"] < 32


@test(timeout=240)
def numbered_calls():
    traced, twin = Workload(), Workload()
    tracer = trace("--buffer", "16M", "-p", traced.pid, rule())
    equal(changed_code(twin.pid), {})
    twin.do("migrate 25000")
    equal(traced.do(*["migrate 25000"] * 4, "join"), 100000)
    twin.do("join")
    traced.process.wait()
    tracer.wait()
    found = exactly_once(100000, tracer.path)
    equal(found.threads, 4)
    assert found.migrations >= 900


@test(jumps="default")
def kernel_calls():
    traced, twin = Workload(), Workload()
    tracer = trace("-p", traced.pid, KERNEL_RULE)
    equal(hooks(), ["pipe_fcntl"])
    for cpu in 0, 1, 0, 1:
        twin.do("kernel 500")
        traced.do(f"pin {cpu}", "kernel 500")
    tracer.stop(signal.SIGTERM)
    equal(exactly_once(2000, tracer.path, prefix="pipe_fcntl").threads, 1)


@test
def tiny_ring_and_stopped_reader():
    workload = Workload()
    tracer = trace("--buffer", "4K", "-p", workload.pid, rule())
    for _ in range(2):
        tracer.send_signal(signal.SIGSTOP)
        wait_for_state(tracer.pid, "T")
        calls = workload.do("migrate 1000", "migrate 1000", "join")
        tracer.send_signal(signal.SIGCONT)
    tracer.stop()
    found = tally(tracer.path, allow=("lost", "late", "gaps", "unpaired"))
    assert found.entries and found.lost
    equal(found.entries + found.exits + found.lost, 2 * calls)
    equal({event["cause"] for event in only(tracer.events(), "lost")} - {"notice"}, {"full"})
    equal(closing_line(tracer), (found.entries + found.exits, found.lost))


@test
def killed_tracer_leaves_nothing():
    workload = Workload()
    tracer = trace("-p", workload.pid, rule(), KERNEL_RULE)
    workload.do("spin 100", "busy -1", "await 10")
    assert changed_code(workload.pid) and hooks()
    assert "in use" in run("rmmod", "tracectl", status=1).err
    tracer.kill()
    wait_until(lambda: not module_users(), "the session to end")
    assert_untouched(workload.pid)
    run("rmmod", "tracectl")
    assert not MODULE.exists()
    workload.do("await 10")
    load_module()
    equal(hooks(), [])


@test(each=["pie", "nopie", "static", "lld"])
def linked(how):
    result = tracectl("trace", "--format", "json", "u:leaf(arg1)", "--", program(f"nested-{how}"))
    events = parse(result.out)
    equal([event["args"]["arg1"] for event in only(events, "entry")], list(range(20)))
    equal([event["ret"] for event in only(events, "exit")], list(range(1, 21)))


@test
def command_from_its_first_instruction():
    result = tracectl("trace", "--format", "json", "--entry-only", "u:_start", KERNEL_RULE, "--",
                      program("workload"), "kernel 2", "exit 7", status=7)
    calls = only(parse(result.out), "entry", "exit")
    equal([event["name"] for event in calls], ["_start", "pipe_fcntl", "pipe_fcntl"])


@test
def glob_with_exclude():
    workload = Workload()
    tracer = trace("-p", workload.pid, "--entry-only", "--exclude", "step_0?5", "u:step_0[01]*")
    equal(tracer.probes, 18)
    equal(changed_code(workload.pid), {"workload": 18})
    workload.do("spin 100", "cycle", "steps 200", "join 1")
    tracer.stop()
    equal({(event["type"], event["name"]) for event in only(tracer.events(), "entry", "exit")},
          {("entry", f"step_{n:03}") for n in range(20) if n % 10 != 5})


@test
def ends_after_a_duration():
    workload = Workload()
    start = time.monotonic()
    tracectl("trace", "-d", "500ms", "-p", workload.pid, probe())
    assert time.monotonic() - start >= 0.5
    assert_untouched(workload.pid)


@test
def ends_with_its_last_process():
    first, last = Workload(), Workload()
    tracer = trace("-p", first.pid, "-p", last.pid, rule())
    first.do("call 1")
    first.process.wait()
    wait_until(lambda: "task_exit" in tracer.out, "the event of the first exit")
    last.do("call 2")
    last.process.wait()
    tracer.wait()
    events = tracer.events()
    equal((numbers(events, pid=first.pid), numbers(events, pid=last.pid)), ([0], [0, 1]))
    equal([event["pid"] for event in only(events, "task_exit")], [first.pid, last.pid])
    equal(closing_line(tracer), (6, 0))


@test
def one_event_is_printed_at_once():
    workload = Workload()
    tracer = trace("-p", workload.pid, rule())
    before = time.monotonic_ns()
    workload.do("pin 1", "call 1")
    after = time.monotonic_ns()
    wait_until(lambda: '"exit"' in tracer.out, "the exit event")
    entry, leave = only(tracer.events(), "entry", "exit")
    assert before < entry["ts"] < leave["ts"] < after
    common = {"cpu": 1, "pid": workload.pid, "tid": workload.pid, "comm": "workload",
              "probe": probe(), "name": "numbered"}
    equal(entry, common | {"type": "entry", "ts": entry["ts"],
                           "args": {"n": 0, "who": workload.pid}})
    equal(leave, common | {"type": "exit", "ts": leave["ts"], "ret": 0,
                           "duration": leave["ts"] - entry["ts"]})
