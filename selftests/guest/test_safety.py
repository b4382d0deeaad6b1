# SPDX-License-Identifier: GPL-2.0-only
"""Programs that tracers break or miscount: each must run as it does untraced."""

import re
from collections import Counter
from pathlib import Path

from cases import firsts, results, trace
from harness import KERNEL, Process, Tracer, apply, drain, equal, only, program, run, test, tracectl
from machine import wait_for_state

TEN = list(range(10))
EVEN = TEN[::2]


def plus_100(numbers):
    return [n + 100 for n in numbers]


# The probe, the first argument of each call, and each result.
CASES = {
    "backtrace": ("u:target", None, [100]),
    "deep": ("u:target", list(range(1500, 0, -1)), [n * (n + 1) // 2 for n in range(1, 1501)]),
    "fibers": ("u:target", [0, 1] * 5, [100, 101] * 5),
    "ifunc": ("u:target", TEN, plus_100(TEN)),
    "ifunc-nopie": ("u:target", TEN, plus_100(TEN)),
    "ifunc-static": ("u:target", TEN, plus_100(TEN)),
    "late_dlopen": ("u:liblate_dlopen:target", TEN, plus_100(TEN)),
    "leader_exit": ("u:target", TEN, plus_100(TEN)),
    "longjmp": ("u:target", TEN, plus_100(EVEN)),
    "panic": ("u:panic::target", TEN, plus_100(EVEN)),
    "recover": ("u:main.target", TEN, [-n if n % 2 else n + 100 for n in TEN]),
    "seccomp": ("u:target", TEN, plus_100(TEN)),
    "signals": ("u:target", [m for n in TEN for m in (n, n + 10)],
                plus_100(m for n in TEN for m in (n + 10, n)[:2 - n % 2])),
    "tailcall": ("u:target", TEN, [2 * n + 200 for n in TEN]),
    "tailcall-patchable": ("u:target", TEN, [2 * n + 200 for n in TEN]),
    "throw": ("u:target", TEN, plus_100(EVEN)),
    "xray": ("u:target", list(range(30)), plus_100(range(30))),
}


@test(each=list(CASES))
def case(name):
    probe, arguments, returned = CASES[name]
    events, _ = trace(name, f"{probe}(arg1)")
    if arguments:
        equal(firsts(events), arguments)
    equal(results(events), returned)
    # A call that was skipped lends its start to no other.
    starts = Counter(event["ts"] for event in only(events, "entry"))
    began = Counter(event["ts"] - event["duration"] for event in only(events, "exit"))
    equal(began - starts, Counter())


@test(each=["grow", "grow-stripped"])
def moving_stacks(name):
    """Two calls can start in the same nanosecond, and a call can end in another thread."""
    events, _ = trace(name, "u:main.target(arg1)")
    equal(sorted(firsts(events)), sorted(list(range(1, 51)) * 4))
    due = Counter((event["ts"], sum(range(event["args"]["arg1"] + 1)))
                  for event in only(events, "entry"))
    returned = Counter((event["ts"] - event["duration"], event["ret"])
                       for event in only(events, "exit"))
    equal((due - returned, returned - due), (Counter(), Counter()))


@test
def clones():
    events, messages = trace("clones", "u:target(n=arg2)", "u:scaled(arg1)")
    equal([event["args"]["n"] for event in only(events, "entry", name="target")], [0, 1, 2, 3])
    equal(results(events, name="target"), [0, 107, 114, 121])
    assert "target is also inlined in 2 places" in messages
    clone = only(events, "entry")[-1]["name"]
    assert clone.startswith("scaled.constprop."), clone
    equal((firsts(events, name=clone), results(events, name=clone)), ([None] * 4, [0, 10, 20, 30]))


@test
def cold_string():
    events, _ = trace("cold_string", "u:target(arg1:str)")
    equal((firsts(events), results(events)), (["cold string"], ["tail"]))


@test
def page_of_a_userfaultfd_is_not_waited_for():
    events, _ = trace("userfault", "u:target(arg1:str)")
    equal((firsts(events), results(events)), ([None], [1]))


@test
def shapes():
    events, _ = trace("shapes", "u:choose", "u:count_down(arg1)", "u:through_*", "u:nothing",
                      "u:libc:strlen", "u:libc:memset(n=arg3) if n == 33",
                      "u:libc:memcpy(n=arg3) if n == 18")
    equal(results(events, name="choose"), [13, 50, 3, 160, 11, 100, -1, -1])
    equal((firsts(events, name="count_down"), results(events, name="count_down")), ([5], [42]))
    equal(results(events, name="through_pointer") + results(events, name="through_plt"),
          ["tail", "tail"])
    equal(results(events, name="strlen").count(50), 1)
    for name in "nothing", "memset", "memcpy":
        equal([event["type"] for event in only(events, name=name)], ["entry", "exit"])


@test
def loop_at_entry_counts_once():
    events, _ = trace("shapes", "--entry-only", "u:count_down(arg1)")
    equal((firsts(events), results(events)), ([5], []))


@test
def uretprobe_sees_tail_calls_return():
    events, _ = trace("shapes", "--uretprobe", "u:through_*")
    equal(results(events), [2, 12])


@test
def uretprobe_stays_in_its_session():
    """Where the kernel would put it into the other session's process too, it is refused."""
    plain, other = Process(program("cases/server")), Process(program("cases/server"))
    rule = f"u:{program('cases/server')}:target"
    apply("create plain", f"attach plain -p {plain.pid}", f"enable plain {rule}")
    result = apply("create other", f"attach other -p {other.pid}",
                   f"enable other --uretprobe {rule}", status=int(KERNEL != "newest"))
    plain.ask("call")
    equal(results(drain("plain")), [101])
    if result.status:
        assert "would reach the processes of both" in result.err
    else:
        other.ask("call")
        equal(results(drain("other")), [101])


@test
def uretprobe_is_refused_for_go():
    result = tracectl("trace", "--uretprobe", "u:main.target", "--", program("cases/grow"),
                      status=125)
    assert "Go program" in result.err and not result.out


@test
def vex_store_is_refused_or_skipped():
    result = tracectl("trace", "u:target", "--", program("cases/vex_store"), status=125)
    assert "cannot probe target" in result.err and "VEX" in result.err
    events, messages = trace("vex_store", "u:*")
    assert "skipped 1 function " in messages
    equal((only(events, name="target"), results(events, name="main")), ([], [0]))


@test
def rewritten_code_is_refused():
    server = Process(program("cases/server"))
    equal(server.ask("patch"), "7")
    assert "rewritten" in tracectl("trace", "-p", server.pid, "u:target", status=1).err


@test
def attach_after_the_leader_has_exited():
    process = Process(program("cases/leader_exit"))
    wait_for_state(process.pid, "Z")
    tracer = Tracer("trace", "--format", "json", "-p", process.pid, "u:target")
    equal(process.wait(), "ok\n")
    tracer.wait()
    equal(results(tracer.events()), plus_100(TEN))


SCRIPT = """
try:
    print(sorted({3, 1, 2}), 1 / 0)
except ZeroDivisionError as error:
    print(error)
raise SystemExit(3)
"""

# The command, and the rules besides those for its executable.
WHOLE = {
    "sort": (lambda: ["sort", "-n", "numbers"], ["u:libc:*"]),
    "python": (lambda: ["/usr/bin/python3", "-IS", "script.py"], ["u:libc:*"]),
    "c++": (lambda: [program("cases/throw")], ["u:libc:*", "u:libgcc_s:*", "u:libstdc++:*"]),
    "go": (lambda: [program("cases/grow")], []),
}


@test(each=WHOLE, timeout=240)
def every_function(whole):
    command, rules = whole[0](), whole[1]
    Path("numbers").write_text("".join(f"{n * 7919 % 101}\n" for n in range(100)))
    Path("script.py").write_text(SCRIPT)
    untraced = run(*command, status=None)
    traced = tracectl("record", "-o", "trace", "u:*", *rules, "--", *command,
                      status=untraced.status)
    assert untraced.out
    equal(traced.out, untraced.out)
    probes, events = (int(re.search(pattern, traced.err.replace(",", ""))[1])
                      for pattern in (r"tracing (\d+) probes", r"(\d+) events"))
    assert probes > 1000 and events > 500, traced.err
