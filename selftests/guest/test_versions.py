# SPDX-License-Identifier: GPL-2.0-only
"""Tools and a module of different releases work together, or say which to upgrade."""

import os
import re
from pathlib import Path

from harness import (
    KO,
    apply,
    drain,
    equal,
    load_module,
    program,
    run,
    sessions,
    test,
    tracectl,
    undo,
)
from workload import Workload, numbers, trace_into


@test(each={"older": ("0", "upgrade the module"), "newer": ("9", "upgrade the tools")})
def module(case):
    digit, advice = case
    ours = re.search(r"\d+\.\d+\.\d+", tracectl("--version").out)[0]
    other = re.sub(r"\d", digit, ours)
    Path("other.ko").write_bytes(KO.read_bytes().replace(f"{ours}\0".encode(),
                                                         f"{other}\0".encode()))
    run("rmmod", "tracectl")
    load_module(path="other.ko")
    undo.callback(run, "rmmod", "tracectl")

    report = tracectl("doctor").out
    assert f"version {other} works with tools of version {ours}" in report and advice in report
    workload = Workload()
    apply(*trace_into("s", "-p", workload.pid))
    workload.do("call 2")
    equal(numbers(drain("s")), [0, 1])
    tracectl("destroy", "s")


@test
def tools_ask_for_what_the_module_lacks():
    result = tracectl("create", "s", status=1,
                      env=os.environ | {"LD_PRELOAD": program("libnewer.so")})
    assert "the module is too old" in result.err and "upgrade it" in result.err
    equal(sessions(), {})
