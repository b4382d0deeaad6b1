# SPDX-License-Identifier: GPL-2.0-only
"""Listing tracepoints, misspelling them, and those that BTF does not describe."""

import os

from harness import TOP, equal, only, parse, test, tracectl
from machine import SMALL_KERNEL


@test(jumps="default")
def listing():
    listed = {site["probe"]: site for site in parse(tracectl("list", "--format=json", "t:*:*").out)}
    equal(listed["t:signal:signal_generate"]["arguments"],
          "(int sig, struct kernel_siginfo *info, struct task_struct *task, int group, int result)")
    equal(listed["t:9p:9p_client_req"].get("module"), None if SMALL_KERNEL else "9pnet")
    assert "t:vmlinux:pelt_cfs_tp" in listed


@test(jumps="default")
def near_misses():
    for wrong, right in {
        "t:sched_switch": "t:sched:sched_switch",
        "k:sys_openat": "sys:openat",
        "t:sched:sched_switch(nextt->pid)": "next",
    }.items():
        assert f"did you mean {right}" in tracectl("trace", wrong, status=None).err.replace("'", "")


@test(when=not SMALL_KERNEL, jumps="default")
def without_btf():
    """The modules that a guest boots with have none. Its host's files come by 9P.

    A small kernel has 9P built in, and so has its BTF.
    """
    walk = 110  # P9_TWALK
    result = tracectl("trace", "--format", "json", "t:9p:9p_client_req(type=arg2:u8)",
                      "t:9p:9p_client_res", "--", "test", "!", "-e", TOP / f"absent.{os.getpid()}")
    assert "there is no BTF for 9p:9p_client_res" in result.err
    events = parse(result.out)
    assert only(events, name="9p:9p_client_req", args={"type": walk})
    equal({len(event.get("args", {})) for event in only(events, name="9p:9p_client_res")}, {0})
