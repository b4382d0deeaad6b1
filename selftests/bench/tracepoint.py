# SPDX-License-Identifier: GPL-2.0-only
"""What a hit of a tracepoint costs the thread, when its time, thread and one value are recorded."""

from experiment import Experiment, Figures
from machine import resident
from tracers import Bpftrace, Job, Tracectl
from workload import Workload, untraced_cost

SYSTEM, NAME = "filelock", "fcntl_setlk"


class TracectlTracepoint(Tracectl):
    def command(self) -> list[str]:
        options = ["--buffer", str(self.job.buffer), "-p", str(self.job.pids[0])]
        return [resident("tracectl"), "trace", *options, f"t:{SYSTEM}:{NAME}(arg3)"]


class BpftraceTracepoint(Bpftrace):
    """A raw tracepoint is its cheapest: the kernel builds no record for perf first."""

    def program(self) -> str:
        action = 'printf("%lu %d %ld\\n", nsecs, tid, arg2)'
        return f"rawtracepoint:{NAME} /pid == {self.job.pids[0]}/ {{ {action} }}"


TOOLS = {"tracectl": TracectlTracepoint, "bpftrace": BpftraceTracepoint}


def hit(tool: str) -> Figures:
    base = untraced_cost("tracepoint")
    with Workload() as workload:
        with TOOLS[tool](Job("kernel", [NAME], workload.path, [workload.pid])) as tracer:
            cost = workload.cost("tracepoint") - base
        tracer.check(workload.calls)
    return {"tracepoint": cost}


EXPERIMENTS = [Experiment("tracepoint", list(TOOLS), hit)]
