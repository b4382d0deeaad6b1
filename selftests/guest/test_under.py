# SPDX-License-Identifier: GPL-2.0-only
"""--under: only what a thread does within a call that the root keeps is traced."""

import time

from harness import (
    Process,
    Tracer,
    apply,
    drain,
    equal,
    only,
    parse,
    program,
    sessions,
    test,
    tracectl,
    wait_until,
)
from machine import assert_untouched, changed_code, wait_for_read
from workload import Task, lost

LEAF, SYSCALL = "u:leaf(n=arg1)", "sys:getpgid"
EVERY, FAILED = "u:request(n=arg1)", "u:request(n=arg1) if ret < 0"
PID_BASE = 5_000_000  # step() adds this to the number that it gives getpgid()


class Server(Task):
    def __init__(self, name="requests-static"):
        self.process = Process(program(f"trees/{name}"))
        super().__init__(self.process.popen.stdin.fileno(), self.process.popen.stdout.fileno())


def session(server, root, *rules, name="s", buffer="1M"):
    quoted = " ".join(f"'{rule}'" for rule in rules)
    return (f"create {name} --buffer {buffer}", f"attach {name} -p {server.pid}",
            f"enable {name} --under '{root}' {quoted}")


def numbers(events, name="leaf", **keys):
    return [event["args"]["n"] for event in only(events, "entry", name=name, **keys)]


def asked_pids(events):
    return [event["args"]["pid"] - PID_BASE for event in only(events, "entry", name="getpgid")]


def shape(events):
    return [f"{event['type']} {event['name']}" for event in only(events, "entry", "exit")]


@test
def only_what_is_within():
    server = Server()
    apply(*session(server, "u:request(n=arg1) if n == 2 || n == 700", LEAF, SYSCALL, buffer="4K"))
    server.do("good 699", "beside 1", "good 300")
    events = drain("s")
    tree = ["entry request", "entry leaf", "exit leaf", "entry getpgid", "exit getpgid",
            "entry leaf", "exit leaf", "exit request"]
    equal(shape(events), 2 * tree)
    equal((numbers(events), asked_pids(events)), ([2, 2, 700, 700], [2, 700]))
    # The other 4,000 calls would have filled the rings many times over.
    equal(lost("s"), {})
    probes = sessions()["s"]["probes"]
    equal(sorted(probe["name"] for probe in probes), ["getpgid", "leaf", "request"])


@test
def one_slow_request_among_a_thousand():
    server = Server()
    tracer = Tracer("trace", "--format", "json", "-p", server.pid, "--under",
                    "u:request(n=arg1) if $duration > 1s", "u:[lrs][et][aqe]*(n=arg1)", SYSCALL)
    server.do("good 500")
    slow = server.do("wait_good 1")
    time.sleep(1.05)
    server.do("", "good 500")
    tracer.stop()
    events = tracer.events()
    equal([numbers(events, name) for name in ("request", "step", "leaf")],
          [[slow], [slow], [slow, slow]])
    equal(asked_pids(events), [slow])
    assert only(events, "exit")[-1]["duration"] > 10**9
    assert " 0 lost" in tracer.err and "replace" not in tracer.err, tracer.err


@test(each={"static": "requests-static", "shared": "requests"})
def exceptions_and_longjmp(name):
    server = Server(name)
    apply(*session(server, EVERY, LEAF, name="entry"),
          *session(server, EVERY, SYSCALL, name="kernel"),
          *session(server, FAILED, LEAF, name="exit"))
    kinds = ["good"] * 70
    kinds += ["throw", "good", "jump", "bad", "catch", "throw", "throw", "jump", "bad"]
    server.do("good 70", *(f"{kind} 1" for kind in kinds[70:]))

    within = [n for n, kind in enumerate(kinds, 1)
              for _ in range(1 if kind in ("throw", "jump") else 2)]
    equal(numbers(drain("entry")), within)
    equal(asked_pids(drain("kernel")), list(range(1, len(kinds) + 1)))
    equal(numbers(drain("exit")), [n for n in within if kinds[n - 1] in ("bad", "catch")])


@test
def an_exception_alone_is_noticed():
    """No event but a user probe's comes between the throw and the calls outside."""
    server = Server()
    apply(*session(server, EVERY, LEAF))
    server.do("good 100", "throw 50", "jump 50")
    equal(numbers(drain("s")), [n for n in range(1, 101) for _ in range(2)] + list(range(101, 201)))


@test
def recursion():
    server = Server()
    apply(*session(server, "u:descend(n=arg1) if n == 4", LEAF, name="entry"),
          *session(server, "u:descend(n=arg1) if n == 4", "u:[ld]e[as][fc]*(n=arg1)", name="glob"),
          *session(server, "u:descend(n=arg1) if ret < 0", LEAF, name="exit"))
    server.do("deep 20")
    for name, calls, top in (("entry", [4], 4), ("glob", [4, 3, 2, 1, 0], 4),
                             ("exit", [3, 2, 1, 0], 3)):
        events = drain(name)
        equal(numbers(events, "descend"), 20 * calls)
        equal(numbers(events), 20 * [*range(top, -1, -1), *range(top + 1)])
        equal(len(only(events, "exit")), len(only(events, "entry")))


@test
def a_child_is_within_the_calls_of_its_parent():
    server = Server()
    apply(*session(server, FAILED, LEAF), f"attach s -f -p {server.pid}")
    server.do("good 1", "fork 1")
    events = drain("s")
    child = only(events, "fork")[0]["child"]
    equal((numbers(events, pid=server.pid), numbers(events, pid=child)), ([2, 2], [2]))


@test(each=["wait_good", "wait_bad"])
def hand_over(kind):
    server = Server()
    apply(*session(server, FAILED, LEAF, name="a"), "create b --like a")
    server.do("good 100", f"{kind} 1")
    apply(f"handover a b -p {server.pid}")
    server.do("", "good 10", "bad 1")
    before, after = drain("a"), drain("b")
    kept = [101] if kind == "wait_bad" else []
    equal((numbers(before), numbers(after)), (kept, [*kept, 112, 112]))
    equal([event["ret"] for event in only(after, "exit", name="request")], [-1] * (len(kept) + 1))


@test
def a_tree_ends_with_its_rule():
    server = Server()
    apply(*session(server, EVERY, LEAF))
    server.do("wait_good 1")
    apply("disable s u:request")
    server.do("", "good 3")
    equal(numbers(drain("s")), [1])
    # The probes that a root puts on longjmp() and its like have gone with it.
    apply("disable s u:leaf")
    equal(changed_code(server.pid), {})


@test
def a_return_that_nobody_saw():
    server = Server()
    apply(*session(server, "u:request if arg1 == 1", LEAF, name="a"), "create b")
    server.do("wait_good 1")
    apply(f"handover a b -p {server.pid}")
    server.do("", "wait_good 1")
    apply(f"handover b a -p {server.pid}")
    server.do("")
    equal(numbers(drain("a")), [1])


@test(jumps="default")
def kernel_functions_under_a_system_call():
    server = Server()
    apply(*session(server, f"sys:getpgid if ret < 0 && pid == {PID_BASE + 7}",
                   "k:find_task_by_vpid"),
          *session(server, f"k:find_task_by_vpid if arg1 == {PID_BASE + 9}",
                   "k:security_task_getpgid", SYSCALL, LEAF, name="function"))
    server.do("good 20")
    equal(shape(drain("s")), ["entry getpgid", "entry find_task_by_vpid", "exit find_task_by_vpid",
                              "exit getpgid"])
    equal(shape(drain("function")), ["entry find_task_by_vpid", "exit find_task_by_vpid"])


@test
def stat_counts_what_is_within():
    server = Server()
    tracer = Tracer("stat", "--format", "json", "-p", server.pid, "--under",
                    "u:request if arg1 > 70", "u:leaf", SYSCALL)
    server.do("good 100")
    tracer.stop()
    equal({row["name"]: row["count"] for row in tracer.events()},
          {"request": 30, "leaf": 60, "getpgid": 30})


@test
def a_hang_is_shown_with_its_tree():
    server = Server()
    tracer = Tracer("trace", "--format", "json", "-p", server.pid, "--under",
                    "u:request(n=arg1) if $duration > 1s", LEAF)
    server.do("good 10", "wait_good 1")
    time.sleep(1.05)
    tracer.stop()
    events = tracer.events()
    equal(numbers(events), [11])
    (running,) = only(events, "open")
    assert running["name"] == "request" and running["age"] > 10**9, running


@test(jumps="forced", timeout=120)
def a_tree_that_outgrows_its_room():
    server = Server()
    tracer = Tracer("record", "-o", "big.trace", "--buffer", "128M", "-p", server.pid, "--under",
                    FAILED, LEAF)
    server.do("huge_bad 1", "bad 1")
    tracer.stop()
    events = parse(tracectl("report", "--format", "json", "--exclude", "leaf", "big.trace").out)
    (loss,) = only(events, "lost")
    equal((loss["cause"], loss["tid"]), ("tree", server.pid))
    equal(shape(events), ["entry request", "exit request"] * 2)
    recorded = int(tracer.wait_for(r"([\d,]+) events recorded")[1].replace(",", ""))
    equal(recorded + loss["count"], 2 * (800_002 + 2 + 2))


@test(jumps="default")
def more_sessions_than_a_thread_has_room_for():
    server = Server()
    names = [f"s{i}" for i in range(5)]
    apply(*(line for name in names
            for line in session(server, EVERY, LEAF, name=name, buffer="16K")))
    server.do("good 3")
    wait_for_read(server.pid)
    outcomes = sorted((len(numbers(drain(name))), lost(name).get("depth", 0)) for name in names)
    equal(outcomes, [(0, 3)] + [(6, 0)] * 4)

    # The trees of sessions that have gone take no room.
    server.do("wait_good 1")
    apply(*(f"destroy {name}" for name in names[1:]), f"detach s0 -p {server.pid}",
          *session(server, "u:step", LEAF, name="later"))
    wait_until(lambda: len(sessions()) == 2, "the sessions to go")
    server.do("", "good 1")
    equal(numbers(drain("later")), [5])


@test(jumps="default")
def refusals():
    server = Server()
    for command, root, reason in (
            ("stat", FAILED, "exit"), ("trace", "t:sched:sched_switch", "exit"),
            ("trace", "u:nothing", "nothing")):
        result = tracectl(command, "-p", server.pid, "--under", root, "u:leaf", status=None)
        assert result.status and reason in result.err, result
    equal(sessions(), {})
    assert_untouched(server.pid)
