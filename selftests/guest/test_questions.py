# SPDX-License-Identifier: GPL-2.0-only
"""The cookbook's recipes for groups, trees, spans and triggers, on real programs."""

import re
import shutil
import socket
from pathlib import Path

from cookbook import finish, recipe, shell, show, start
from harness import KERNEL, Process, equal, run
from machine import wait_for_syscall
from servers import POSTGRES, Python, Redis

CLOCK_NANOSLEEP = 230


def pipeline(*lines):
    """Sends the commands to Redis at once, and waits for the answer to the last."""
    with socket.socket(socket.AF_UNIX) as client:
        client.connect("redis")
        client.sendall("".join(f"{line}\r\n" for line in (*lines, "QUIT")).encode())
        while client.recv(65536):
            pass


def rows(out):
    """The lines of a table that begin with a count, each split into words."""
    return [line.split() for line in out.splitlines() if re.match(r" +\d+ ", line)]


@recipe("Which errors, and how often?", jumps="default")
def errors(line):
    python = Python()
    tracer = start(line, python.pid)
    for call, times in ("os.open('none', 0)", 7), ("os.mkdir('.')", 3), ("os.open('.', 1)", 2):
        for _ in range(times):
            python.ask(call)
    found = [(int(row[0]), *sorted(word for word in row if word.startswith(("sys:", "-E"))))
             for row in rows(finish(tracer)) if any(word.startswith("sys:") for word in row)]
    equal(found, [(7, "-ENOENT", "sys:openat"), (3, "-EEXIST", "sys:mkdir"),
                  (2, "-EISDIR", "sys:openat")])


@recipe("Which process writes most, and in what sizes?", jumps="default")
def writers(line):
    tracer = start(line)
    run("dd", "if=/dev/zero", "of=/dev/null", "bs=64K", "count=30", "status=none")
    first = rows(finish(tracer))[0]
    equal(first[:3], ["30", str(30 * 65536), "65536"])
    assert '"dd"' in first, first


@recipe("Who calls this?", jumps="default")
def callers(line):
    server = Redis()
    tracer = start(line, server.pid)
    pipeline(*["GET a", "GET b", "STRLEN a"] * 100)
    out = finish(tracer)
    equal([row[0] for row in rows(out)], ["200", "100"])
    assert re.search(r" 200 .*getGenericCommand.* 100 .*strlenCommand.*processCommand", out, re.S)


@recipe("What did the one slow request do, all the way into the kernel?", jumps="default")
def slow_request(line):
    server = Redis()
    tracer = start(line, server.pid)
    pipeline(*["GET a"] * 500, "DEBUG SLEEP 0.51", *["SET a b"] * 500)
    out = finish(tracer)
    equal(out.count("processCommand("), 1)
    calls = "debugCommand", "sys:clock_nanosleep", "k:do_nanosleep", "addReply"
    assert re.search(r"\(.*".join(calls), out, re.S)
    assert "getCommand" not in out and "setCommand" not in out and " 0 lost" in tracer.err


@recipe("Which kernel functions run under this system call, and which failed first?",
        jumps="default", long=True)
def failing_mount(line):
    result = run("sh", "-c", line, status=32)
    out = result.out
    show(out)
    failed = [line for line in out.splitlines() if re.search(r"= -(2|ENOENT)\b", line)]
    assert "sys:mount" in failed[-1] and any("k:filename_lookup" in line for line in failed), failed
    assert "undecided" not in result.err
    assert len(set(re.findall(r"k:(\w+)", out))) > 25 and "k:do_sys_openat2" not in out


@recipe("How long does each query take?", jumps="default")
def queries(line):
    shutil.copytree(POSTGRES / "data", "data", ignore=shutil.ignore_patterns("4", "1"))
    backend = Process("unshare", "--map-user=1000", "--map-group=1000",
                      POSTGRES / "usr/lib/postgresql/15/bin/postgres", "--single", "-D", "data",
                      "-F", "-c", "jit=off", "-c", "shared_buffers=4MB", "postgres")

    def query(*statements):
        for statement in *statements, "SELECT 'all' || 'done'":
            backend.send(statement)
        while "alldone" not in backend.readline():
            pass

    query("SELECT 1", "SELECT pg_sleep(0)")
    tracer = start(line, backend.pid)
    query(*["SELECT 1"] * 20, "SELECT pg_sleep(0.21)")
    statements = re.findall(r'sql="(.*?)(?:\\n)?"', finish(tracer))
    # A busy host can make any query slow.
    assert "SELECT pg_sleep(0.21)" in statements and len(statements) < 5, statements


@recipe("How long is this lock held?", jumps="default")
def locks(line):
    python = Python()
    python.ask("import ctypes; libc = ctypes.CDLL(None); m = ctypes.create_string_buffer(64)")
    address = python.ask("print(hex(ctypes.addressof(m)), end='')")
    tracer = start(line, python.pid)
    for _ in range(3):
        python.ask("libc.pthread_mutex_lock(m); time.sleep(0.05); libc.pthread_mutex_unlock(m)")
    (row,) = (row for row in rows(finish(tracer)) if address in row)
    equal(row[0], "3")
    assert row[4] == "s" or (row[4] == "ms" and float(row[3]) >= 50), row


@recipe("What was allocated and never freed?", jumps="default")
def leaks(line):
    python = Python()
    tracer = start(line, python.pid)
    python.ask("kept = [bytes(1000) * 100 for _ in range(25)]")
    python.ask("for _ in range(40): bytes(1000) * 200")
    out = finish(tracer)
    assert re.search(r"malloc\(size=100033,.*\b25\b.*\b2500825\b", out.splitlines()[0]), out
    assert "size=200033" not in out and "not exact" not in tracer.err


@recipe("Where is it stuck now?", jumps="default")
def stuck(line):
    python = Python()
    tracer = start(line, python.pid)
    python.send("os.getppid(); time.sleep(1000)")
    wait_for_syscall(python.pid, CLOCK_NANOSLEEP, "the sleep")
    out = finish(tracer)
    equal(re.findall(r"sys:\w+", out), ["sys:clock_nanosleep"])
    assert "_PyEval_EvalFrameDefault" in out


@recipe("What led up to the failure that comes once a night?", jumps="default")
def failure(block):
    record, report = block.splitlines()
    server = Redis()
    tracer = start(record, server.pid)
    pipeline(*["PING"] * 200, "SET a b", "INCR a", *["GET a"] * 500)
    tracer.wait()
    out = shell(report)
    show(out)
    names = re.findall(r"(\w+)\(", out)
    equal((names.count("pingCommand"), names[-1]), (200, "afterErrorReply"))
    assert "incrDecrCommand" in names[-3:] and "getCommand" not in names


@recipe("Can I leave it recording for a week?", when=KERNEL == "6.12", jumps="default")
def week(block):
    record, report = block.splitlines()
    server = Redis()
    tracer = start(record.replace("100M", "256K"), server.pid)
    run("redis-benchmark", "-s", "redis", "-q", "-P", 50, "-n", 10000, "-t", "get")
    server.request("ECHO last")
    tracer.stop()
    files = sorted(path.name for path in Path().glob("app.*.trace"))
    assert len(files) == 3 and files[0] > "app.000001.trace", files
    assert re.search(r"^ +1 .* echoCommand", shell(report), re.M)
