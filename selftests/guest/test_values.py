# SPDX-License-Identifier: GPL-2.0-only
"""When the module reads a field, what an open call keeps, and which rules stay on jumps."""

import operator
import os
from pathlib import Path

from harness import KERNEL, TOP, Process, apply, drain, equal, only, program, sessions, test
from hot import by_jump, by_trap, probes, repeat_until
from machine import wait_for_read
from workload import Task

AT_ONCE, FAIL, FORK, WAIT = range(4)
FILL = "(before=arg1:str, after=arg1:str[ret], was=*(arg2):s32, is=*(arg2):s32 @exit)"
BEFORE, AFTER = {"before": "old", "was": 1}, {"after": "new\0text", "is": 2}
NAP = 2_000_000

# Some tests are of code that is the same on every kernel.
ONE_KERNEL = KERNEL in ("6.12", "debug")


class Keeper(Task):
    def __init__(self):
        self.path = program("keeper")
        self.process = Process(self.path)
        super().__init__(self.process.popen.stdin.fileno(), self.process.popen.stdout.fileno())

    def trace(self, attach="", **rules):
        """Makes a session for each keyword. In its rules, % stands for this program."""
        apply(*(line for name, text in rules.items() for line in (
            f"create {name} --buffer 128K", f"attach {name} -p {self.pid} {attach}",
            f"enable {name} {text.replace('%', self.path)}")))

    def heat(self, command, session, *names):
        def all_jump():
            before = probes(session)
            self.do(command)
            after = probes(session)
            return all(after[name]["hits"] - before[name]["hits"] ==
                       after[name]["jumps"] - before[name]["jumps"] for name in names)

        repeat_until(lambda: self.do(command), all_jump, " or ".join(names))


def arguments(session):
    return [(event["type"], event.get("args")) for event in only(drain(session), "entry", "exit")]


@test(each={"sites": "", "uretprobe": "--uretprobe"}, jumps="off")
def user_exits_read_what_the_call_wrote(option):
    keeper = Keeper()
    keeper.trace("--follow", a=f"{option} 'u:%:fill{FILL}'",
                 judged=f"{option} 'u:%:fill{FILL} if is == 2 && before == \"old\"'")
    keeper.do(f"fill {AT_ONCE}", f"fill {FAIL}", f"fill {FORK}")
    keeper.do(f"fill {WAIT}")
    apply("create b --like a", f"handover a b -p {keeper.pid}")
    keeper.do("go on")

    kid = AFTER | {"after": "kid\0text"}
    events = arguments("a")
    equal(events[:5], [("entry", BEFORE), ("exit", AFTER), ("entry", BEFORE),
                       ("exit", {"after": "", "is": 1}), ("entry", BEFORE)])
    assert events[5:7] in ([("exit", kid), ("exit", AFTER)], [("exit", AFTER), ("exit", kid)])
    equal((events[7:], arguments("b")), ([("entry", BEFORE)], [("exit", AFTER)]))
    equal(sorted((args for _, args in arguments("judged")), key=lambda args: args["after"]),
          [BEFORE | kid] + 3 * [BEFORE | AFTER])


@test(jumps="default")
def kernel_calls_keep_their_entry():
    """The sizes need each of the module's pools, and "judged" has its verdict at the exit."""
    keeper = Keeper()
    os.mkfifo("fifo")
    read = "'k:ksys_read(before=arg2:str1024, again=arg2:str1024, after=arg2:str[ret]) if "
    keeper.trace(a="'k:ksys_read(after=arg2:str[ret]) if arg1:s32 == 77'",
                 judged=read + "arg1:s32 == 77 && ret == 3'",
                 timed=read + "arg3 == 1234 && $duration > 1us'")
    sizes = [3, 300, 1000]
    for size in sizes:
        keeper.do(f"read {size}")
        wait_for_read(keeper.pid)
        if size == sizes[-1]:
            apply("create b --like judged", f"handover judged b -p {keeper.pid}")
        Path("fifo").write_text("new")
        equal(keeper.answer(), 3)

    whole = [("exit", {"before": size * "o", "again": size * "o", "after": "new"})
             for size in sizes]
    equal([args for kind, args in arguments("a") if kind == "exit"], 3 * [{"after": "new"}])
    equal((arguments("judged"), arguments("b"), arguments("timed")), (whole[:2], whole[2:], whole))
    equal([name for name, session in sessions().items() if any(session["lost"].values())], [])


@test(jumps="default", when=ONE_KERNEL)
def a_kernel_call_keeps_values_for_eleven_sessions():
    keeper = Keeper()
    os.mkfifo("fifo")
    names = [f"s{i}" for i in range(12)]
    keeper.trace(**dict.fromkeys(names, "'k:ksys_read(a=arg2:str) if arg3 == 1234 && ret == 3'"))
    keeper.do("read 1")
    Path("fifo").write_text("new")
    keeper.answer()
    equal(sorted((session["hits"], session["lost"]["depth"]) for session in sessions().values()),
          [(0, 1)] + 11 * [(1, 0)])


@test(jumps="off")
def strings_at_the_edge_of_memory():
    keeper = Keeper()
    keeper.trace(s="--entry-only 'u:%:look(text=arg1:str16, first=*(arg1):u8)'")
    keeper.do("edges 0")
    events = only(drain("s"), "entry")
    equal([event["args"]["text"] for event in events],
          [min(length, 16) * "x" for length in range(20)] + [10 * "x", "xxx", None, None])
    equal([event["args"]["first"] for event in events], [0] + 21 * [ord("x")] + [None, None])
    equal([i for i, event in enumerate(events) if event.get("truncated")], [17, 18, 19, 21])


@test(jumps="off", when=ONE_KERNEL)
def comparisons_of_a_register():
    """The module makes these ahead of the predicate, in a way of their own."""
    keeper = Keeper()
    numbers = [0, 1, 5, 127, 128, 255, 256, 261, -1, -5, -128, 2**31, 2**63 - 1, -2**63]
    operators = {"==": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le,
                 ">": operator.gt, ">=": operator.ge}
    constants = {"s8": [-128, -5, 127], "u8": [0, 128], "s64": [-5], "u64": [2**63]}
    cases = {f"s{i}": case for i, case in enumerate(
        (kind, op, constant, negated) for kind in constants for constant in constants[kind]
        for op in operators for negated in ([False, True] if constant == -5 else [False]))}

    def holds(kind, op, constant, negated, n):
        bits = int(kind[1:])
        n %= 2**bits
        n -= 2**bits if kind[0] == "s" and n >= 2**(bits - 1) else 0
        return operators[op](n, constant) != negated

    keeper.trace(**{name: f"'u:%:step if {'!' * negated}(arg1:{kind} {op} {constant})'"
                    for name, (kind, op, constant, negated) in cases.items()})
    for n in numbers:
        keeper.do(f"pass {n}")
    hits = {name: session["probes"][0]["hits"] for name, session in sessions().items()}
    equal({cases[name]: count for name, count in hits.items()},
          {case: sum(holds(*case, n) for n in numbers) for case in cases.values()})


@test(jumps="forced", when=ONE_KERNEL)
def variables_stay_on_jumps():
    keeper = Keeper()
    os.sched_setaffinity(keeper.pid, {1})
    keeper.trace(s="'u:%:step(n=arg1, port=arg1:be16, p=$pid, t=$tid, c=$cpu, name=$comm, "
                   "same=arg1 @exit, took=$duration)'",
                 slow="'u:%:nap(n=arg1) if $duration > 1ms && n > 0'")
    keeper.heat("steps 100", "s", "step")
    keeper.heat("naps 3", "slow", "nap")
    drain("s")
    drain("slow")
    with by_jump("step"), by_jump("nap", session="slow", share=0.5):
        keeper.do("steps 300", "naps 10")

    events = drain("s")
    equal([event["args"] for event in only(events, "entry")],
          [{"n": n, "port": n % 256 * 256 + n // 256, "p": keeper.pid, "t": keeper.pid, "c": 1,
            "name": "keeper"} for n in range(300)])
    for n, event in zip(range(300), only(events, "exit"), strict=True):
        assert event["args"]["same"] == n and event["args"]["took"] <= event["duration"]
    equal(arguments("slow"), 10 * [("exit", {"n": NAP // 1000})])

    apply(f"enable s 'u:{keeper.path}:step(user=$uid)'")
    with by_trap("step", reason="rule"):
        keeper.do("steps 100")
    equal({event["args"]["user"] for event in only(drain("s"), "entry")}, {0})


@test(jumps="forced")
def jumps_get_the_sleep_within_their_call():
    keeper = Keeper()
    os.sched_setaffinity(keeper.pid, {1})  # The buffer for another CPU might take a sleep.
    keeper.trace(s="--sched 'u:%:nap(n=arg1)' 'u:%:yield'")
    keeper.heat("naps 3", "s", "nap")
    drain("s")
    with by_jump("nap", share=0.5):
        keeper.do("naps 10")
    keeper.do("fiber 0")

    events = drain("s")
    exits = only(events, "exit", name="nap")
    equal([event["ret"] for event in exits], 10 * [NAP // 1000, 0, 0])
    assert all(event["asleep"] == 0 for event in exits if not event["ret"])
    # A host that stalls can let a timer expire before the thread has blocked.
    assert any(event["asleep"] > NAP / 2 for event in exits)
    for event in exits:
        equal(event["on_cpu"] + event["asleep"] + event["runnable"], event["duration"])
    # The times of two threads say nothing about one call.
    equal([event.get("asleep") for event in only(events, "exit", name="yield")], [None])


@test(jumps="forced")
def a_line_within_a_jump():
    source = (TOP / "selftests/programs/keeper.c").read_text().splitlines()
    second = next(i for i, text in enumerate(source, 1) if "SECOND LINE" in text)
    keeper = Keeper()
    keeper.trace(s="'u:%:step(n=arg1)'")
    keeper.heat("steps 100", "s", "step")
    apply(f"enable s 'line:{keeper.path}:keeper.c:{second - 1}' "
          f"'line:{keeper.path}:keeper.c:{second}'")
    drain("s")
    equal(keeper.do("steps 200", "steps 200"), sum(range(1, 201)))
    equal([event["type"] for event in only(drain("s"), "entry", "marker", "exit")],
          400 * ["entry", "marker", "marker", "exit"])

    apply(f"disable s 'line:{keeper.path}:keeper.c:{second}'")
    equal(keeper.do("steps 200"), sum(range(1, 201)))
    equal(len(only(drain("s"), "marker")), 200)
