# SPDX-License-Identifier: GPL-2.0-only
"""Drives programs/unfinished/jobs.cc."""

from harness import Process, Tracer, equal, program
from machine import wait_for_read

QUERY = "usdt:jobs:start(sql=arg1:str) until usdt:jobs:done"
JOB = "u:submit(id=arg1:s64) until u:complete(id=arg1:s64) on id"


class Jobs(Process):
    def __init__(self):
        super().__init__(program("unfinished/jobs"))
        equal(self.readline(), "ready")
        wait_for_read(self.pid)

    def do(self, *commands):
        for command in commands:
            equal(self.ask(command), "done")

    def hang(self, command):
        equal(self.ask(command), "waiting")
        wait_for_read(self.pid)

    def trace(self, *argv):
        return Tracer("trace", "--format", "json", "-p", self.pid, *argv)


def result_of(tracer):
    tracer.stop()
    return tracer.events()
