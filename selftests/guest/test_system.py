# SPDX-License-Identifier: GPL-2.0-only
"""The machine changes under a trace, or is traced as a whole."""

from pathlib import Path

from harness import apply, drain, equal, only, run, test, tracectl, undo
from library import Connection
from machine import assert_untouched, hooks, set_cpu1
from workload import KERNEL_RULE, Workload, exactly_once, save, stream, trace_into


@test(timeout=300, jumps="default")
def every_kernel_function():
    workload = Workload()
    workload.do("spin 1000", "forks")
    apply("create s --on-full overwrite --buffer 64K", "attach s -a")
    connection = Connection()
    assert connection.batch().enable("s", "k:*", entry_only=True).commit() > 20000
    workload.do("await 9", "kernel 100", "join 1")
    tracectl("disable", "s", "k:*")
    connection.close()
    assert len({event["name"] for event in only(drain("s"), "entry")}) > 50
    tracectl("destroy", "s")
    assert_untouched()


@test(each={"entry": ["--entry-only"], "entry_and_exit": []}, jumps="default")
def traced_module_is_reloaded(options):
    """Its probes go with it, and those of other functions stay."""
    function = "k:dummy:dummy_get_stats64"

    def load():
        run("modprobe", "dummy", "numdummies=1")

    def calls():
        Path("/proc/net/dev").read_text()
        workload.do("kernel 1")
        return [event["name"] for event in only(drain("s"), "entry", "exit")]

    expected = 1 if options else 2
    workload = Workload()
    load()
    undo.callback(run, "rmmod", "dummy", status=None)
    apply("create s", "attach s -a", f"enable s {function} '{KERNEL_RULE}' {' '.join(options)}")
    equal(calls(), ["dummy_get_stats64"] * expected + ["pipe_fcntl"] * expected)
    run("rmmod", "dummy")
    equal(hooks(), ["pipe_fcntl"])
    load()
    drain("s")
    equal(calls(), ["pipe_fcntl"] * expected)
    tracectl("enable", "s", function, *options)
    equal(calls(), ["dummy_get_stats64"] * expected + ["pipe_fcntl"] * expected)
    tracectl("disable", "s", "k:pipe_fcntl")
    run("rmmod", "dummy")
    equal(hooks(), [])


@test(timeout=120)
def cpu_goes_offline_and_comes_back():
    workload = Workload()
    apply(*trace_into("early", "-p", workload.pid))
    reader = stream("early")
    workload.do("spin 300", "busy 1", "busy 0", "await 20")
    set_cpu1(False)
    workload.do("await 20", "join 1")
    before = workload.do("call 0")
    apply("create late --like early", f"attach late -p {workload.pid}")
    workload.do("busy -1", "busy -1", "await 20")
    set_cpu1(True)
    equal(workload.do("pin 1"), 1)
    calls = workload.do("call 20", "join 1")
    reader.stop()
    save("late")
    exactly_once(calls, "early")
    exactly_once(calls - before, "late")
    assert '"cpu":1' in Path("late").read_text()
