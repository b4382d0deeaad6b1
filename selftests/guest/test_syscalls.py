# SPDX-License-Identifier: GPL-2.0-only
"""System calls as events: sys:NAME."""

import collections
import errno
import os
import re
import shlex
from pathlib import Path

from harness import (
    KERNEL,
    Process,
    Tracer,
    apply,
    drain,
    equal,
    only,
    parse,
    program,
    test,
    tracectl,
    wait_until,
)
from machine import all_hooks, assert_untouched, tracefs_probe, wait_for_read, wait_for_syscall

ERESTARTSYS, ERESTART_RESTARTBLOCK = 512, 516

# strace decodes these, and shows the arguments of all other calls as numbers.
DECODED = "access", "execve", "mkdir", "newfstatat", "openat", "read", "rmdir", "statx", "write"

Call = collections.namedtuple("Call", "name args ret entry exit")


def calls_by_process(events):
    """Pairs the entries with their exits. A call that has none has the ret "?"."""
    calls, waiting = collections.defaultdict(list), {}
    for event in only(events, "entry", "exit"):
        made = calls[event["pid"]]
        caller = event["pid" if event["name"] == "execve" else "tid"], event["name"]
        if event["type"] == "entry":
            waiting[caller] = len(made)
            made.append(Call(event["name"], event.get("args", {}), "?", event, None))
        else:
            index = waiting.pop(caller)
            made[index] = made[index]._replace(args=made[index].args | event.get("args", {}),
                                               ret=event["ret"], exit=event)
    return calls


def strace_result(text):
    value, *rest = text.split()
    if rest and rest[0].startswith("ERESTART"):
        return {"ERESTARTSYS": -512, "ERESTARTNOINTR": -513, "ERESTARTNOHAND": -514}[rest[0]]
    if value == "-1":
        return -getattr(errno, rest[0])
    return value if value == "?" else int(value, 0)


def compare_decoded(call, shown):
    theirs = [bytes.fromhex(text.replace("\\x", "")) for text in re.findall(r'"(.*?)"', shown)]
    ours = [call.args[key] for key in ("filename", "pathname", "argv", "data") if key in call.args]
    if call.name == "write":
        ours = [call.args["buf"]]
    elif call.name == "execve":
        theirs[1:] = [b" ".join(theirs[1:])]
    # JSON cannot have the bytes of an ELF header as they are.
    if all(text.isascii() for text in theirs):
        equal([text.encode() for text in ours], theirs)
    for label in call.entry.get("labels", {}).values():
        assert set(label.split("|")) <= {"0", *re.findall(r"\w+", shown)}, (label, shown)


def compare_numbers(call, shown):
    theirs = [int(word, 0) for word in shown.split(", ") if word]
    ours = call.entry.get("args", {}).values()
    equal((call.name, len(ours)), (call.name, len(theirs)))
    for our, their in zip(ours, theirs, strict=True):
        if isinstance(our, int):
            assert their in (our % 2**64, our % 2**32), (call, shown)
        elif our and re.fullmatch("0x[0-9a-f]+", our):
            equal(int(our, 16), their)


@test(jumps="default")
def equal_to_strace():
    Path("file").write_text("one\ntwo\n")
    script = "mkdir made; cat file missing; rmdir made"
    result = tracectl("trace", "--format", "json", "-o", "events", "--follow", "--buffer", "4M",
                      "sys:*", "--", "strace", "-ff", "-o", "strace", "-xx", "-s", 64,
                      "-E", "LC_ALL=C", "-e", "signal=none", "-e", "raw=!" + ",".join(DECODED),
                      "sh", "-c", script)
    equal(result.out, "one\ntwo\n")
    calls = calls_by_process(parse(Path("events").read_text()))
    logs = list(Path().glob("strace.*"))
    assert len(logs) >= 4, logs
    for log in logs:
        theirs = re.findall(r"^(\w+)\((.*)\) += (.*)$", log.read_text(), re.M)
        # strace's own child makes some calls before it is traced.
        ours = calls[int(log.suffix[1:])]
        if "execve" == theirs[0][0]:
            ours = ours[[call.name for call in ours].index("execve"):]
        equal([(call.name, call.ret) for call in ours],
              [(name, strace_result(result)) for name, _, result in theirs])
        for call, (_, shown, _) in zip(ours, theirs, strict=True):
            (compare_decoded if call.name in DECODED else compare_numbers)(call, shown)


def story(calls, *names):
    return [(call.name, call.ret) for call in calls if call.name in names]


def named(calls, name):
    return [call for call in calls if call.name == name]


def check_interruptions(cases):
    equal(story(cases["restarted"], "read", "write", "rt_sigreturn"),
          [("read", -ERESTARTSYS), ("write", 1), ("rt_sigreturn", 0), ("read", 1)])
    equal([call.args["data"] for call in named(cases["restarted"], "read")], ["", "x"])
    equal(story(cases["stopped"], "clock_nanosleep", "restart_syscall", "rt_sigreturn"),
          [("clock_nanosleep", -ERESTART_RESTARTBLOCK), ("restart_syscall", -ERESTART_RESTARTBLOCK),
           ("rt_sigreturn", -errno.EINTR)])


def check_lives(cases, calls):
    call, = named(cases["thread_exec"], "execve")
    equal((call.args["argv"], call.ret), ("awkward two words done", 0))
    assert call.entry["tid"] != call.entry["pid"] == call.exit["tid"], call
    call, = named(cases["forked"], "fork")
    equal([(made.name, made.args, made.ret) for made in calls[call.ret]],
          [("exit", {"error_code": 3}, "?")])


def check_refusals(cases):
    equal([(call.args["pathname"], call.ret) for call in cases["refused"] if "dir" in call.name],
          [("one", -errno.EROFS), ("two", -errno.EROFS), ("three", None)])
    unknown = named(cases["unknown"], "unknown")
    equal([(call.args["nr"], call.ret) for call in unknown],
          [(number, -errno.ENOSYS) for number in (9999, 400, -1)])
    equal(unknown[0].args, {"nr": 9999} | {f"arg{n}": hex(n) for n in range(1, 7)})


def check_32_bits(cases):
    equal(story(cases["int80"][:1], "getpid"), [("getpid", cases["int80"][0].entry["pid"])])
    execve, opened, getuid, seek, failed, end = cases["i386"]
    equal([(call.name, call.ret) for call in (execve, opened, getuid, seek, failed, end)],
          [("execve", 0), ("open", -errno.ENOENT), ("getuid", 0), ("compat", -errno.EBADF),
           ("execve", -errno.ENOENT), ("exit", "?")])
    equal(opened.args, {"filename": "/missing/32", "flags": 0, "mode": 0})
    equal((seek.args["nr"], seek.args["arg1"]), (140, "0x63"))
    equal(seek.entry["labels"], {"nr": "llseek"})
    equal(failed.args["argv"], "/missing/32 word")


def check_memory(cases, ports):
    equal([call.args["filename"] for call in named(cases["untouched"], "access")],
          ["/missing/cached", "/missing/postponed", "/missing/unused", None])
    call, = named(cases["untouched"], "execve")
    equal((call.args["filename"], call.args["argv"]), ("/proc/self/exe", "awkward untouched done"))

    server, client = (f"127.0.0.1:{port}" for port in ports)
    calls = cases["sockets"]
    equal([call.args["uservaddr"] for call in named(calls, "connect")], [server, "/missing/socket"])
    equal([call.args["peer"] for call in named(calls, "accept")], [None, client])
    equal(named(calls, "getsockname")[0].args["local"], server)
    equal(named(calls, "sendto")[0].args["buff"], "a\0b")
    equal(named(calls, "read")[0].args["data"], "a\0b")


@test(jumps="default")
def awkward_calls():
    result = tracectl("record", "-o", "trace", "--follow", "--buffer", "4M", "sys:*", "--",
                      program("syscalls/awkward"), program("syscalls/i386"))
    events = parse(tracectl("report", "--format", "json", "trace").out)
    equal(only(events, "lost"), [])
    calls = calls_by_process(events)
    cases = {made[0].exit["comm"]: made[1:] for made in calls_after_naming(calls)}
    check_interruptions(cases)
    check_lives(cases, calls)
    check_refusals(cases)
    check_32_bits(cases)
    check_memory(cases, result.out.split())


def calls_after_naming(calls):
    for made in calls.values():
        names = [call.name for call in made]
        if "prctl" in names:
            yield made[names.index("prctl"):]


def start_server():
    server = Process(program("syscalls/server"))
    server.ask("")
    wait_for_read(server.pid)
    return server


@test(jumps="forced")
def failures_and_slow_requests():
    server = start_server()
    failures = Tracer("trace", "-p", server.pid, "sys:* if ret < 0")
    tree = Tracer("trace", "-p", server.pid, "--sched", "--format", "tree", "u:handle", "sys:*")
    for _ in range(3):
        server.ask("")
    failures.stop()
    tree.stop()
    assert f"thread {server.pid} is already in read" in failures.err, failures.err
    equal(re.findall(r"sys:.*?= \S+", failures.out),
          ['sys:openat(dfd=AT_FDCWD, filename="/missing", flags=O_RDONLY, mode=0) = -ENOENT'] * 3)
    steps = re.findall(r"\| ( *)(?:sys:|u:)?(\w+)\(", tree.out)
    request = [(0, "handle"), (1, "openat"), (1, "clock_nanosleep"), (1, "openat"), (1, "close"),
               (0, "write")]
    equal([(len(indent) // 2, name) for indent, name in steps if name != "read"], request * 3)


@test(jumps="default")
def options_and_hand_over():
    server = start_server()
    rule = shlex.quote('sys:openat(filename) if filename ~ "/dev/*" && flags & O_WRONLY')
    with tracefs_probe("kprobe", "unhooked", "syscall_unregfunc") as unhooked:
        apply("create first", f"attach first -p {server.pid}", "enable first sys:read",
              f"enable first --stack {rule}",
              "create slow", f"attach slow -p {server.pid}",
              "enable slow --slower-than 20ms --sched sys:clock_nanosleep sys:execve")
        stat = Tracer("stat", "--format", "json", "-p", server.pid, "sys:clock_nanosleep")
        server.ask("")
        wait_for_read(server.pid)
        apply("create second --like first", f"handover first second -p {server.pid}")
        server.ask("next")
        stat.stop()
        first, second, slow = (only(drain(name), "entry", "exit") for name in
                               ("first", "second", "slow"))
        equal(unhooked(), 0)
        apply("destroy first", "destroy second", "destroy slow")
        wait_until(lambda: unhooked() == 2, "the two tracepoints to be unhooked")
    assert_untouched(server.pid)
    equal(all_hooks(), set())

    equal([(event["type"], event["name"]) for event in first],
          [("entry", "openat"), ("exit", "openat"), ("entry", "read")])
    equal(first[0]["args"], {"filename": "/dev/null"})
    assert {"handle", "main"} <= {frame["function"] for frame in first[0]["stack"]}, first[0]
    equal((second[0]["type"], second[0]["args"], second[0]["ret"]), ("exit", {"data": "next\n"}, 5))
    equal([(event["type"], event["name"]) for event in slow], [("exit", "clock_nanosleep")] * 2)
    for event in slow:
        equal(event["on_cpu"] + event["asleep"] + event["runnable"], event["duration"])
        assert event["asleep"] and event["args"]["which_clock"] == 0, event
    equal([row["count"] for row in stat.events()], [2])


@test(jumps="default")
def postponed_entry_is_counted():
    os.mkfifo("fifo")
    apply("create s", "attach s --comm awkward", "enable s sys:open")
    opener = Process(program("syscalls/awkward"), "fifo", "open")
    wait_for_syscall(opener.pid, 2, "the open to sleep")
    apply("disable s sys:open")
    Path("fifo").write_text("")
    opener.wait()
    equal([(event["type"], event.get("count")) for event in only(drain("s"), "entry", "lost")],
          [("lost", 1)])


@test(jumps="default", timeout=120)
def everything_under_load():
    awkward = shlex.join([program("syscalls/awkward"), program("syscalls/i386")])
    apply("create all --buffer 64K", "attach all -a", "enable all sys:*",
          "create failures --buffer 256K", "attach failures -a")
    rounds = 1 if KERNEL != "debug" else 5
    loads = [Process("sh", "-ec", "; ".join([awkward] * rounds)) for _ in range(2)]
    while any(load.popen.poll() is None for load in loads):
        apply("enable failures --sched --stack 'sys:* if ret < 0'", "disable all sys:*e*")
        apply("disable failures sys:*", "enable all sys:*")
    for load in loads:
        load.wait()
    assert only(drain("all"), "exit")
    apply("destroy all", "destroy failures")
    assert_untouched()


@test(jumps="default")
def listing_and_near_misses():
    listed = tracectl("list", "sys:*").out
    assert re.search(r"sys:openat\b.*\(int dfd, const char \*filename, int flags, umode_t mode\)",
                     listed), listed
    ours = set(re.findall(r"sys:(\w+)", listed))
    theirs = {path.name.removeprefix("sys_enter_")
              for path in Path("/sys/kernel/tracing/events/syscalls").glob("sys_enter_*")}
    equal(theirs - ours, {"newstat", "newfstat", "newlstat", "newuname", "sendfile64", "umount"})
    for wrong, right in ("sys:opneat", "sys:openat"), ("sys:__x64_sys_read", "sys:read"):
        err = tracectl("trace", wrong, "--", "true", status=None).err
        assert f"did you mean {right}" in err, err
