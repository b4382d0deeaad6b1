# SPDX-License-Identifier: GPL-2.0-only
"""What a call costs if its rule does more than to store a register.

Each event has the time, the thread and one value. A predicate that rejects gives no event.
"""

from dataclasses import dataclass
from functools import partial

from calls import added_cost
from experiment import Experiment, Figures
from machine import resident
from tracers import Bpftrace, Job, Kind, Tracectl
from workload import Workload, untraced_cost

KERNEL_FUNCTION, USER_FUNCTION = "__task_pid_nr_ns", "target_push"
LEVEL = "task->nsproxy->pid_ns_for_children->level"


@dataclass(frozen=True)
class Work:
    """`rule` follows the function's name for tracectl. The rest says the same to bpftrace."""

    kind: Kind
    target: str
    rule: str
    value: str
    conversion: str = "%ld"
    condition: str = ""


WORK = {
    "kernel-reject": Work("kernel", "kernel", "(type) if type == 99", "args.type",
                          condition="(uint32)args.type == 99"),
    "kernel-string": Work("kernel", "kernel", "(name=task->comm)", "args.task->comm", "%s"),
    "kernel-members": Work("kernel", "kernel", f"(level={LEVEL})", f"args.{LEVEL}"),
    "user-reject": Work("user", "push", "(arg1) if arg1 < 0", "arg0", condition="(int64)arg0 < 0"),
    "user-string": Work("user", "string", "(text=arg1:str)", "str(arg0, 64)", "%s"),
    "user-members": Work("user", "members", "(id=*(*(*(arg1+8)+8)+8))",
                         "*(int64 *)(*(uint64 *)(*(uint64 *)(arg0 + 8) + 8) + 8)"),
}


class TracectlValues(Tracectl):
    def __init__(self, work: Work, job: Job) -> None:
        self.work = work
        super().__init__(job)

    def command(self) -> list[str]:
        job = self.job
        prefix = "k" if job.kind == "kernel" else f"u:{job.path}"
        options = ["--buffer", str(job.buffer), "--entry-only", "-p", str(job.pids[0])]
        return [resident("tracectl"), "trace", *options, f"{prefix}:{job.globs[0]}{self.work.rule}"]


class BpftraceValues(Bpftrace):
    def __init__(self, work: Work, job: Job) -> None:
        self.work = work
        super().__init__(job)

    def program(self) -> str:
        job, work = self.job, self.work
        # The predicate comes first, since it is cheaper than asking for the process.
        conditions = [work.condition] if work.condition else []
        if job.kind == "kernel":
            probe = f"fentry:{job.globs[0]}"
            conditions.append(f"pid == {job.pids[0]}")
        else:
            probe = f"uprobe:{job.path}:{job.globs[0]}"
        predicate = f"/{' && '.join(conditions)}/" if conditions else ""
        action = f'printf("%lu %d {work.conversion}\\n", nsecs, tid, {work.value})'
        return f"{probe} {predicate} {{ {action} }}"


def measure(row: str, tool: str) -> Figures:
    work = WORK[row]
    function = KERNEL_FUNCTION if work.kind == "kernel" else USER_FUNCTION
    tracer_for = TracectlValues if tool == "tracectl" else BpftraceValues
    base = untraced_cost(work.target)
    with Workload() as workload:
        with tracer_for(work, Job(work.kind, [function], workload.path, [workload.pid])) as tracer:
            figures = added_cost(row, workload, work.target, base)
        tracer.check(0 if work.condition else workload.calls)
    return figures


EXPERIMENTS = [Experiment(row, ["tracectl", "bpftrace"], partial(measure, row)) for row in WORK]
