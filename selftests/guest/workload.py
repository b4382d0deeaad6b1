# SPDX-License-Identifier: GPL-2.0-only
"""Drives programs/workload.c, and accounts for its numbered calls."""

import itertools
import json
import os
import types

from harness import Process, equal, note, only, program, run, sessions, tracectl, undo

KERNEL_RULE = "k:pipe_fcntl(n=arg3:u32)"
FAULTS = ("lost", "late", "gaps", "repeats", "unpaired", "wrong", "unsorted", "stray")

_fifo_numbers = itertools.count()


def probe(function="numbered"):
    return f"u:{program('workload')}:{function}"


def rule(function="numbered"):
    return probe(function) + "(n=arg1,who=arg2)"


class Task:
    """A thread that takes commands. .pid is its thread id, as it sees it."""

    def __init__(self, commands, answers):
        self.commands, self.answers = commands, answers
        self.pid = self.answer()

    def send(self, command):
        note(f"{self.pid} < {command}")
        os.write(self.commands, f"{command}\n".encode())

    def answer(self):
        line = os.read(self.answers, 32)
        assert line, "the workload has ended"
        return int(line)

    def do(self, *commands):
        """Returns the last answer."""
        for command in commands:
            self.send(command)
            answer = self.answer()
        return answer

    def start(self, how):
        """A new Task, by "fork" or as a "thread"."""
        number = next(_fifo_numbers)
        os.mkfifo(f"{number}.in")
        os.mkfifo(f"{number}.out")
        self.do(f"{how} {number}")
        ends = os.open(f"{number}.in", os.O_WRONLY), os.open(f"{number}.out", os.O_RDONLY)
        for end in ends:
            undo.callback(os.close, end)
        return Task(*ends)


class Workload(Task):
    """A new process, started by the command @wrapper if there is one."""

    def __init__(self, *wrapper):
        self.process = Process(*wrapper, program("workload"))
        super().__init__(self.process.popen.stdin.fileno(), self.process.popen.stdout.fileno())


def numbers(events, **keys):
    return [event["args"]["n"] for event in only(events, "entry", **keys)]


def trace_into(session, *scope, create="", rules=None):
    """The lines of a batch that makes a session trace the numbered calls of a scope."""
    return (f"create {session} {create}", f"attach {session} {' '.join(map(str, scope))}",
            f"enable {session} '{rules or rule()}'")


def stream(session):
    """Starts a reader, which appends to the file named as the session."""
    with open(session, "ab") as out:
        reader = Process("tracectl", "stream", session, "--format", "json", stdout=out)
    reader.wait_for("reading session")
    return reader


def save(session):
    """Appends what the session holds to the file named as the session."""
    with open(session, "ab") as out:
        tracectl("stream", session, "--drain", "--format", "json", stdout=out)


def lost(session):
    """By cause, as status has it."""
    return {cause: count for cause, count in sessions()[session]["lost"].items() if count}


def tally(*files, prefix="numbered", allow=()):
    """What programs/tally.c finds. Fails on any of FAULTS but those allowed."""
    result = run(program("tally"), prefix, *files)
    note(result.out)
    found = json.loads(result.out)
    faults = {fault: found[fault] for fault in FAULTS if found[fault] and fault not in allow}
    assert not faults, f"{faults}\n{result.err}"
    return types.SimpleNamespace(**found)


def exactly_once(calls, *files, **options):
    found = tally(*files, **options)
    equal((found.entries, found.exits), (calls, calls))
    return found
