# SPDX-License-Identifier: GPL-2.0-only
"""What every guest test builds on. Arguments of commands may be numbers or paths."""

import ast
import collections
import contextlib
import functools
import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import time
from pathlib import Path

TOP = Path(__file__).resolve().parents[2]
TMPFS = Path("/dev/shm/selftests")
MODULE = Path("/sys/module/tracectl")
KO = Path(os.environ.get("TRACECTL_KO", "tracectl.ko"))
KERNEL = os.environ.get("TRACECTL_KERNEL")  # 6.1, 6.12, newest or debug
SLOWDOWN = 8 if KERNEL == "debug" else 1  # stretches every timeout

Case = collections.namedtuple("Case", "name function timeout long last starves skip jumps")
Result = collections.namedtuple("Result", "status out err")

# The module's parameters in each mode of the suite.
JUMP_MODES = {
    "default": {"jumps": "Y", "jump_after": 64},
    "forced": {"jumps": "Y", "jump_after": 1},
    "off": {"jumps": "N", "jump_after": 64},
}

CASES = []
journal = []  # (time, line), shown if the test fails
processes = []
parameters = {}  # what the module has been given, and gets again if the test reloads it

# undo.callback(function, *arguments) runs after the test, once its processes are dead.
undo = contextlib.ExitStack()


class Timeout(BaseException):
    """Not an Exception, so that no test catches it by accident."""


def condition_of(function):
    """Returns the source text of the when= in a test's decorator."""
    source = Path(function.__code__.co_filename).read_text()
    for node in ast.parse(source).body:
        if isinstance(node, ast.FunctionDef) and node.name == function.__name__:
            for part in (part for decorator in node.decorator_list for part in ast.walk(decorator)):
                if isinstance(part, ast.keyword) and part.arg == "when":
                    return " ".join(ast.get_source_segment(source, part.value).split())
    return "its when= holds"


def test(function=None, *, timeout=60, each=None, when=True, long=False, last=False,
         starves=False, jumps=None):
    """Registers a test, as @test or @test(...).

    timeout  seconds; only there to end a hang, so be generous
    each     a list: one test for each item, which is the argument and ends the name;
             or a dict from the end of the name to the argument
    when     if false, the test is reported as skipped, with this condition as the reason
    long     runs only when asked for by its full name
    last     runs after the others, for it leaves the guest changed
    starves  makes allocations fail, which the kernel reports with a stack but no warning
    jumps    one of JUMP_MODES: the test runs once, in this mode, whichever are asked for.
             That is for tests of jumps, and for those that never hit a user probe
    """
    def register(function):
        name = f"{function.__module__.removeprefix('test_')}.{function.__name__}"
        if each is None:
            variants = {name: function}
        else:
            items = each.items() if isinstance(each, dict) else zip(each, each, strict=True)
            variants = {f"{name}.{key}": functools.partial(function, arg) for key, arg in items}
        skip = None if when else f"only when {condition_of(function)}"
        CASES.extend(Case(*variant, timeout, long, last, starves, skip, jumps)
                     for variant in variants.items())
        return function

    return register(function) if function else register


def note(line):
    journal.append((time.monotonic(), line))


def equal(actual, expected):
    assert actual == expected, f"got {actual!r:.2000}, expected {expected!r:.2000}"


def wait_until(condition, what):
    """Polls until condition() is true, and returns its value. The test's timeout applies."""
    note(f"waiting for {what}")
    while not (value := condition()):
        time.sleep(0.02)
    return value


@functools.cache
def program(name):
    """The path of a copy on tmpfs of a built program, such as "calls" or "cases/deep".

    The shared libraries of its directory come along. Tests share the copy: do not change it.
    """
    source, copy = TOP / "build/programs" / name, TMPFS / "programs" / name
    assert source.exists(), f"no {source}: run make -C selftests/programs O=$PWD/build/programs"
    copy.parent.mkdir(parents=True, exist_ok=True)
    for path in source, *source.parent.glob("*.so"):
        if not (copy.parent / path.name).exists():
            shutil.copy(path, copy.parent)
    return str(copy)


def _words(argv):
    words = [str(word) for word in argv]
    note("$ " + shlex.join(words))
    return words


def run(*argv, status=0, input="", **options):
    """Runs a command to its end, and checks its status unless that is None.

    Returns .status, .out and .err; output that is not UTF-8 has lone surrogates.
    The options are those of subprocess.run().
    """
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    done = subprocess.run(_words(argv), input=input.encode(errors="surrogateescape"), **options)
    out, err = ((s or b"").decode(errors="surrogateescape") for s in (done.stdout, done.stderr))
    for line in err.splitlines()[-10:]:
        note("  " + line)
    assert status in (None, done.returncode), (
        f"status {done.returncode}, expected {status}\n{out[-1000:]}{err[-2000:]}")
    return Result(done.returncode, out, err)


def tracectl(*argv, **options):
    return run("tracectl", *argv, **options)


def apply(*lines, **options):
    """Commits the lines as one batch. One exec() is much cheaper than several."""
    for line in lines[:8]:
        note("> " + line)
    return tracectl("apply", "-", input="".join(f"{line}\n" for line in lines), **options)


def parse(text):
    """JSON lines as a list."""
    return [json.loads(line) for line in text.split("\n") if line]


def only(events, *types, **keys):
    """The events of any of these types (of all, if none is given) that have these values."""
    return [event for event in events if (not types or event["type"] in types)
            and all(event.get(key) == value for key, value in keys.items())]


def drain(session):
    """Takes the events that a named session holds."""
    return parse(tracectl("stream", session, "--drain", "--format", "json").out)


def sessions():
    """What status says, by the name of the session."""
    return {entry["name"]: entry for entry in parse(tracectl("status", "--format", "json").out)}


def change(path, value):
    """Writes one of the kernel's settings, and puts the old value back after the test."""
    undo.callback(path.write_text, path.read_text())
    path.write_text(str(value))


def set_parameters(**values):
    """Sets parameters of the module, until the end of the test."""
    parameters.update(values)
    for name, value in values.items():
        (MODULE / "parameters" / name).write_text(str(value))


def load_module(*arguments, path=KO):
    run("insmod", path, *arguments)
    set_parameters(**parameters)


def module_users():
    return int((MODULE / "refcnt").read_text())


def children(pid):
    found = []
    for entry in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError), open(f"/proc/{entry}/stat", "rb", 0) as stat:
            if int(stat.read(512).rpartition(b")")[2].split()[1]) == pid:
                found.append(int(entry))
    return found


class Process:
    """A command in the background, with pipes for its input and output.

    Its stderr goes to a file, and is .err. The options are those of subprocess.Popen().
    """

    def __init__(self, *argv, **options):
        self._err = Path(f"stderr.{len(processes)}").absolute()
        with self._err.open("wb") as err:
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": err}
            self.popen = subprocess.Popen(_words(argv), **pipes | options)
        self.pid = self.popen.pid
        processes.append(self)

    @property
    def err(self):
        return self._err.read_text(errors="surrogateescape")

    def describe(self):
        state = "running" if self.popen.poll() is None else f"status {self.popen.returncode}"
        err = self.err[-1500:] if self._err.exists() else ""
        return f"process {self.pid}, {state}: {shlex.join(self.popen.args):.200}\n{err}"

    def send(self, line):
        note(f"{self.pid} < {line}")
        self.popen.stdin.write(f"{line}\n".encode())
        self.popen.stdin.flush()

    def readline(self):
        line = self.popen.stdout.readline().decode(errors="surrogateescape")
        assert line, f"process {self.pid} closed its output"
        note(f"{self.pid} > {line.rstrip()}")
        return line.rstrip("\n")

    def ask(self, line):
        self.send(line)
        return self.readline()

    def wait_for(self, pattern):
        """Waits until its stderr has the regular expression, and returns the match."""
        def found():
            running = self.popen.poll() is None
            match = re.search(pattern, self.err)
            assert match or running, f"process {self.pid} ended without saying '{pattern}'"
            return match

        return wait_until(found, f"'{pattern}' from {self.pid}")

    def send_signal(self, number):
        note(f"{self.pid} gets {signal.Signals(number).name}")
        os.kill(self.pid, number)

    def wait(self, status=0):
        """Closes its input, waits for its end, and returns what was left of its output.

        Checks the status unless that is None; death by a signal is minus its number.
        """
        out = self.popen.communicate()[0] or b""
        note(f"{self.pid} ended with status {self.popen.returncode}")
        assert status in (None, self.popen.returncode), (
            f"status {self.popen.returncode}, expected {status}\n{out[-1000:]}")
        return out.decode(errors="surrogateescape")

    def stop(self, number=signal.SIGINT, status=0):
        self.send_signal(number)
        return self.wait(status)

    def kill(self):
        self.stop(signal.SIGKILL, -signal.SIGKILL)


class Tracer(Process):
    """Starts `tracectl ARGV...` (trace, record or stat), and waits until its probes are live.

    .probes is their number, and .path the file that takes its output:

        tracer = Tracer("trace", "--format", "json", "-p", pid, "u:work")
        ...
        tracer.stop()
        events = tracer.events()
    """

    def __init__(self, *argv, **options):
        self.path = Path(f"stdout.{len(processes)}").absolute()
        with self.path.open("wb") as out:
            super().__init__("tracectl", *argv, **{"stdout": out} | options)
        self.probes = int(self.wait_for(r"tracing ([\d,]+) probe")[1].replace(",", ""))

    @property
    def out(self):
        return self.path.read_text()

    def events(self):
        return parse(self.out)

    def wait_for_count(self, calls):
        """Waits until the intervals that `stat -i` has printed add up to so many calls."""
        wait_until(lambda: self.out.endswith("\n") and
                   sum(row["count"] for row in self.events()) == calls, f"{calls} calls")
