# SPDX-License-Identifier: GPL-2.0-only
"""Runs each tracectl command of the page for users of other tracers, as it is written there."""

import re

from cookbook import DOCUMENTATION, shell, show, watch
from harness import equal, test
from servers import Python

ROW = re.compile(r"^\| (.*?) \| `.*` \| `(tracectl .*)` \|$", re.M)
COMMANDS = dict(ROW.findall((DOCUMENTATION / "other-tracers.md").read_text()))

WORK = ("os.read(os.open('/etc/passwd', 0), 7)", "os.close(os.open('/dev/zero', 0))",
        "os.open('none', 0)", "os.system('/bin/true now')", "time.sleep(0.01)",
        "bytes(1000) * 5000", "import gc; gc.collect()")


def alone(line):
    return shell(line)


def on_python(line):
    return watch(line, *WORK, server=Python)


def on_shop(line):
    return watch(line, "serve 20", "open")


def recorded(line):
    on_shop(COMMANDS["a recording"])
    return shell(line)


def recording(line):
    on_shop(line)
    return shell("tracectl report app.trace")


# For each row: how it is run, a pattern that the output has, and one that it has not.
EXPECTED = {
    "kernel functions by name": (alone, r"k:vfs_read\b", "k:tcp_"),
    "files being opened": (on_python, r'python3 .*openat\(.*"/etc/passwd"', "<-"),
    "programs being started": (on_python, r'execve\(.*argv="/bin/true now"', "<-"),
    "system calls by process": (on_python, r'\b1 .*sys:clock_nanosleep +"python3"', None),
    "the sizes of reads": (on_python, r"ret of sys:read\n +\d+ \.\. +7 ", None),
    "a function's latency": (on_python, r"\nk:vfs_read\n +[\d.]+ .s \.\. .*\|#*", None),
    "a member of a structure": (on_python, r'k:vfs_open\(name="passwd"\)', "<-"),
    "where a process leaves the CPU": (on_python, r"do_nanosleep(.*\n)+.*_PyEval_", None),
    "the sizes of allocations": (on_python, r"\b5000033 +size +malloc", None),
    "an SDT marker": (on_python, r"python:gc__start\(arg1=2\)", None),
    "the system calls of a command": (alone, r'sys:openat\(.*"/".*\) = 3;', None),
    "those of a process and its new children": (on_python, r'execve\(.*"/bin/true"', None),
    "only some calls": (on_python, r'openat\(.*"/dev/zero"(.*\n)+.*sys:close', "sys:read"),
    "only those that fail": (on_python, r'"none".* = -ENOENT', "passwd"),
    "who opens one path": (on_python, r'"/etc/passwd"(.*\n)+.*_PyEval_', "/dev/zero"),
    "counts and times": (on_python, r"\b1 .* sys:clock_nanosleep", None),
    "all calls, as a tree": (on_shop, r"handle_request\(\) \{(?s:.*)\|   +wait_for_stock", None),
    "one function and what it calls": (on_shop, r"\|   +wait_for_stock", r"\| (?!handle_req)\w"),
    "only slow calls": (on_shop, r"handle_request(.*\n)+.*wait_for_stock", r"\d us \["),
    "arguments and results": (on_shop, r"handle_request\(id=19\)", None),
    "a recording": (recording, "<- wait_for_stock", None),
    "its outermost calls": (recorded, r"\| \w+\(", r"\|   +\w+\("),
    "its time by function": (recorded, r"\b20\b.* handle_request", None),
    "it as a timeline": (recorded, r'"traceEvents"(?s:.*)"wait_for_stock"', None),
}


@test(each={re.sub(r"\W+", "_", row): row for row in EXPECTED}, jumps="default", timeout=180)
def command(row):
    how, present, absent = EXPECTED[row]
    out = how(COMMANDS[row])
    if how in (alone, recorded):
        show(out)
    assert re.search(present, out), out[-2000:]
    assert not absent or not re.search(absent, out), out[-2000:]


@test(jumps="default")
def every_command_is_tested():
    equal(set(COMMANDS), set(EXPECTED))
