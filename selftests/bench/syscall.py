# SPDX-License-Identifier: GPL-2.0-only
"""What a traced system call costs: its entry and its exit, with time, thread and one value.

bpftrace has two cheap ways to see a call, and its figure in each row is that of the cheaper.
Its third way, tracepoint:syscalls, builds a record for perf first and costs several times more.
"""

from collections.abc import Callable
from functools import partial

from experiment import Experiment, Figures
from machine import WORK, resident
from tracers import Bpftrace, Job, Tracectl, Tracer
from workload import Workload, untraced_cost

# The workload's target "syscall" makes this call.
NAME, NUMBER, TARGET = "getpgid", 121, "syscall"
REGS = "((struct pt_regs *)arg0)"

# Each way gives the probe, the condition and the value, for the entry and for the exit.
WAYS = {
    "raw": [("rawtracepoint:sys_enter", f" && arg1 == {NUMBER}", f"{REGS}->di"),
            ("rawtracepoint:sys_exit", f" && {REGS}->orig_ax == {NUMBER}", "arg1")],
    "function": [(f"fentry:__x64_sys_{NAME}", "", "args.regs->di"),
                 (f"fexit:__x64_sys_{NAME}", "", "retval")],
}


class TracectlSyscall(Tracectl):
    def command(self) -> list[str]:
        options = ["--buffer", str(self.job.buffer), "-p", str(self.job.pids[0])]
        return [resident("tracectl"), "trace", *options, f"sys:{NAME}"]


class BpftraceSyscall(Bpftrace):
    def __init__(self, way: str, job: Job) -> None:
        self.way = way
        super().__init__(job)

    def command(self) -> list[str]:
        """It takes types from BTF, but insists on this header if the kernel has a build tree."""
        header = WORK / "include/linux/kconfig.h"
        header.parent.mkdir(parents=True, exist_ok=True)
        header.touch()
        env, *rest = super().command()
        return [env, f"BPFTRACE_KERNEL_SOURCE={WORK}", *rest]

    def program(self) -> str:
        return "\n".join(
            f"{probe} /pid == {self.job.pids[0]}{condition}/"
            f' {{ printf("%lu %d %ld\\n", nsecs, tid, {value}) }}'
            for probe, condition, value in WAYS[self.way]
        )


def costs(tool: Callable[[Job], Tracer], base: float) -> Figures:
    with Workload() as traced, Workload() as bystander:
        with tool(Job("kernel", [NAME], traced.path, [traced.pid], exits=True)) as tracer:
            figures = {
                "syscall": traced.cost(TARGET) - base,
                "syscall-bystander": bystander.cost(TARGET) - base,
            }
        tracer.check(traced.calls)
    return figures


def cheapest(tool: str) -> Figures:
    base = untraced_cost(TARGET)
    if tool == "tracectl":
        return costs(TracectlSyscall, base)
    results = [costs(partial(BpftraceSyscall, way), base) for way in WAYS]
    return {row: min(figures[row] for figures in results) for row in results[0]}


EXPERIMENTS = [Experiment("syscall", ["tracectl", "bpftrace"], cheapest)]
