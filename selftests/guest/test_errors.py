# SPDX-License-Identifier: GPL-2.0-only
"""The commonest mistakes each get one clear line, and change nothing."""

from pathlib import Path

from harness import MODULE, Process, equal, program, run, test, tracectl
from machine import assert_untouched
from workload import Workload, probe


def assert_refused(arguments, *words):
    result = tracectl("trace", *arguments, status=1)
    equal((result.out, result.err.count("\n")), ("", 1))
    for word in words:
        assert word in result.err


@test(each={"user": ("u:numbred", "numbered"), "kernel": ("k:pipe_fcnt", "pipe_fcntl")},
      jumps="default")
def unknown_function(case):
    misspelt, meant = case
    workload = Workload()
    assert_refused(["-p", workload.pid, probe("held"), misspelt], misspelt[2:], meant)
    assert_untouched(workload.pid)


@test(jumps="default")
def dead_pid():
    workload, dead = Workload(), Process("true")
    dead.wait()
    assert_refused(["-p", workload.pid, "-p", dead.pid, probe()], str(dead.pid), "process")
    assert_untouched(workload.pid)


@test(jumps="default")
def not_elf():
    workload = Workload()
    Path("script").write_text("#!/bin/sh\n" * 20)
    assert_refused(["-p", workload.pid, probe(), "u:./script:main"], "script", "ELF")
    assert_untouched(workload.pid)


@test(each=["fields", "labels"], jumps="off")
def malformed(part):
    equal(run(program("bad_client"), part).out, "ok\n")


@test(jumps="default")
def missing_module():
    run("rmmod", "tracectl")
    assert_refused(["-a", probe()], "module", "modprobe")
    assert not MODULE.exists()
