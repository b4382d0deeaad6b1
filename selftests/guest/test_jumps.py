# SPDX-License-Identifier: GPL-2.0-only
"""A jump is a faster trap: which sites become one, and that every feature works through it."""

import os
import re
import shutil
from pathlib import Path

from harness import (
    Process,
    Tracer,
    apply,
    drain,
    equal,
    only,
    program,
    run,
    sessions,
    set_parameters,
    tracectl,
    wait_until,
)
from hot import (
    FIELDS,
    JUMP,
    LAYOUTS,
    REASONS,
    Hot,
    all_arrived,
    assert_mostly_jumps,
    assert_same,
    by_jump,
    by_trap,
    calls_of,
    jump_mappings,
    peek,
    probes,
    repeat_until,
    start,
    stays_a_trap,
    test,
)
from library import Connection
from machine import (
    JUMP_MAPPING,
    PAGE,
    changed_code,
    counting_breakpoints,
    move_to_cgroup,
    new_cgroup,
    wait_until_blocked,
)
from workload import exactly_once, lost, numbers, save, stream, tally

BUFFER_SIZE = 16384


@test(each=LAYOUTS, jumps="default")
def hot_site_becomes_a_jump(layout):
    hot = Hot(layout)
    hot.trace("plain", "other")
    hot.do("pin 0", "call_plain 20")
    equal((hot.jumps("plain"), jump_mappings(hot.pid)), (0, []))
    equal([probes()["plain"][key] for key in ("hits", "jumps", "trap")], [20, 0, None])

    hot.heat("plain", command="call_plain 100")
    equal(hot.code("plain")[:4], JUMP)
    equal(hot.code("other")[:2], b"\xcc" + hot.original("other")[1:2])
    with by_jump("plain", share=0.99), counting_breakpoints() as breakpoints:
        calls = hot.do("call_plain 2000")
        equal(breakpoints(), 0)
    equal(probes()["plain"]["trap"], None)
    all_arrived(calls)


@test(each=LAYOUTS)
def kinds_of_window(layout):
    """Neither the entry nor an exit of any of them takes a breakpoint."""
    functions = "tiny", "with_endbr", "relative", "branching"
    hot = Hot(layout)
    hot.trace(*functions)
    hot.do("pin 0")  # The buffer for another CPU would take a trap.
    for function in functions:
        hot.heat(function, command=f"call_{function} 2")
    with counting_breakpoints() as breakpoints:
        counts = [0]

        def call_each(times):
            calls = hot.do(*(f"call_{function} {times}" for function in functions))
            counts.append(breakpoints())
            return calls

        # An exit may get its jump later than the entry.
        repeat_until(lambda: call_each(2), lambda: counts[-1] == counts[-2], "an exit")
        with by_jump(*functions):
            calls = call_each(100)
        equal(counts[-1], counts[-2])
    all_arrived(calls, prefix="")


@test
def library():
    hot = Hot()
    address = hot.do("open_plugin")
    apply("create s", f"attach s -p {hot.pid}", f"enable s 'u:libplugin:plugged{FIELDS}'")
    repeat_until(lambda: hot.do("call_plugged 1"),
                 lambda: peek(hot.pid, address, 64).count(JUMP) == 2, "plugged")
    with by_jump("plugged"):
        calls = hot.do("call_plugged 100")
    all_arrived(calls, prefix="plugged")


@test
def marker_with_a_semaphore():
    server = Process(program("cases/server"))
    equal(server.ask("call"), "0")
    apply("create s", f"attach s -p {server.pid}", "enable s usdt:cases:request")

    def jumps():
        return [probe["jumps"] for probe in sessions()["s"]["probes"]]

    repeat_until(lambda: server.ask("call"), lambda: all(jumps()), "a marker")
    drain("s")
    before = sum(jumps())
    for _ in range(25):
        assert server.ask("call") != "0"
    equal([event["args"]["arg1"] for event in calls_of()], [1, 2] * 25)
    assert_mostly_jumps(50, sum(jumps()) - before)
    tracectl("disable", "s", "usdt:cases:request")
    equal((server.ask("call"), changed_code(server.pid)), ("0", {}))


@test
def predicates():
    """Each session has its own, at one site."""
    hot = start()
    first = hot.do("call 0")
    tests = {"entry": f"n >= {first} && n & 1", "exit": f"ret >= {first + 50}", "never": "n < 0"}
    apply(*(line for name, text in tests.items() for line in (
        f"create {name}", f"attach {name} -p {hot.pid}",
        f"enable {name} '{hot.rule('plain')} if {text}'")))
    hot.heat("plain")
    with by_jump("plain", session="entry"), by_jump("plain", session="exit"):
        calls = hot.do("call_plain 300")

    odd = [n for n in range(first, calls) if n & 1]
    events = calls_of("entry")
    equal((numbers(events), [event["ret"] for event in only(events, "exit")]), (odd, odd))
    equal([(event["type"], event["args"]["n"], event["ret"]) for event in calls_of("exit")],
          [("exit", n, n) for n in range(first + 50, calls)])
    equal(calls_of("never"), [])
    all_arrived(calls)


@test
def slower_than_keeps_the_arguments():
    """A stall of the guest can make a fast call slow, so the session s tells which ones were."""
    hot = Hot()
    hot.trace("numbered")
    hot.trace("numbered", session="slow", options="--slower-than 2ms")
    hot.heat("numbered", command="call 1")
    with by_jump("numbered", session="slow"):
        first = hot.do("call 100", "spin 3000")
        hot.do("call 20", "spin 0", "call 100")
    slow = calls_of("slow")
    equal([(event["type"], event["args"], event["ret"], event["duration"]) for event in slow],
          [("exit", {"n": event["ret"], "who": hot.pid}, event["ret"], event["duration"])
           for event in only(calls_of(), "exit") if event["duration"] > 2_000_000])
    assert set(range(first, first + 20)) <= {event["ret"] for event in slow}


@test
def sample():
    hot = Hot()
    hot.do("pin 0")
    hot.trace("plain", options="--sample 10")
    hot.heat("plain")
    with by_jump("plain"):
        calls = hot.do("call_plain 1000")
    events = calls_of()
    kept = numbers(events)
    assert kept[0] < 10
    equal(kept, list(range(kept[0], calls, 10)))
    equal([event["ret"] for event in only(events, "exit")], kept)


@test
def max_rate():
    hot = Hot()
    hot.trace("plain", options="--max-rate 500")
    hot.heat("plain")
    hot.do("call_plain 20000")
    wait_until(lambda: not changed_code(hot.pid), "the jumps to go")
    events, status = drain("s"), probes()["plain"]
    equal(([event["name"] for event in only(events, "throttle")], status["state"]),
          (["plain"], "throttled"))
    kept = numbers(events)
    assert 500 <= len(kept) < 5000 and status["jumps"] >= 400
    equal(kept, list(range(len(kept))))


@test(jumps="default")
def stat():
    hot = Hot()
    tracer = Tracer("stat", "--format", "json", "-p", hot.pid, "u:numbered")
    session, = sessions()
    hot.do("pin 0", "spin 50")
    hot.heat("numbered", command="call 100")
    with by_jump("numbered", session=session):
        calls = hot.do("call 2000")
    tracer.stop()
    found, = tracer.events()
    equal(found["count"], calls)
    # The calls spin until the clock has advanced by 50 whole microseconds.
    assert 45_000 < found["min"] <= found["p50"] <= found["max"], found


@test(timeout=120)
def full_ring_blocks():
    hot = Hot()
    hot.do("pin 0")
    hot.trace("plain", create="--on-full block --buffer 256K --block-timeout 600s")
    hot.heat("plain")
    with by_jump("plain"):
        hot.send("call_plain 20000")
        wait_until_blocked(hot.pid)
        reader = stream("s")
        calls = hot.answer()
    reader.stop()
    exactly_once(calls, "s", prefix="plain")
    equal(lost("s"), {})


@test
def full_ring_counts_its_losses():
    hot = start(create="--buffer 4K")
    with by_jump("plain"):
        calls = hot.do("call_plain 5000")
    save("s")
    found = tally("s", prefix="plain", allow=("lost", "gaps", "unpaired"))
    equal(found.entries + found.exits + found.lost, 2 * calls)
    equal(lost("s")["full"], found.lost)


@test(timeout=120)
def batches_are_one_instant():
    """The 200 sites stay jumps while their rules go from one session to the other."""
    hot, connection = Hot(), Connection()
    apply("create a --buffer 4M", "create b --buffer 4M", f"attach a -p {hot.pid}",
          f"attach b -p {hot.pid}", f"enable a '{hot.rule('step_*')}' --entry-only",
          "create s --buffer 4K --on-full overwrite", f"attach s -p {hot.pid}",
          "enable s u:step_* --entry-only")
    hot.do("spin 100", "cycle")
    hot.heat(*(f"step_{n:03}" for n in range(200)), command="steps 200")
    with by_jump("step_000", "step_199"):
        for source, target in ["ab", "ba"] * 5:
            batch = connection.batch().disable(source, "u:step_*")
            batch.enable(target, hot.rule("step_*"), entry_only=True).commit()
            hot.do("steps 210")
    steps = hot.do("join 1", "steps 0")
    save("a")
    save("b")
    found = tally("a", "b", prefix="step_")
    equal(found.entries, steps)
    # The rules events enclose the calls exactly: every other stretch between them is empty.
    for name, first in ("a", -11), ("b", -10):
        segments = found.sessions[name]["segments"]
        equal(sum(segments[first::2]), sum(segments))


@test(timeout=120)
def handover_under_load():
    hot, connection = Hot(), Connection()
    hot.trace("numbered", session="a", create="--buffer 16M")
    tracectl("create", "b", "--like", "a")
    hot.heat("numbered", command="call 1")
    hot.do("spin 200", *["busy -1"] * 3)
    with by_jump("numbered", session="a"), by_jump("numbered", session="b"):
        for source, target in ["ab", "ba"] * 50:
            connection.batch().handover(source, target, hot.pid).commit()
            hot.do("await 2")
        calls = hot.do("join 1")
    save("a")
    save("b")
    found = exactly_once(calls, "a", "b")
    assert found.split and found.sessions["b"]["calls"]


@test
def renamed_thread():
    hot = start()
    drain("s")
    with by_jump("plain"):
        hot.do("then_rename 20")
    equal([event["comm"] for event in calls_of()], ["hot-pie"] * 40 + ["renamed"] * 40)


@test(each=["by_itself", "by_another"])
def cgroup_move(how):
    hot, old, new = Hot(), new_cgroup(), new_cgroup()
    move_to_cgroup(old, hot.pid)
    for name, group in ("a", old), ("b", new):
        hot.trace("plain", "numbered", session=name, options="--entry-only", create="--buffer 8M",
                  scope=f"--cgroup {group}")

    if how == "by_itself":
        os.symlink(new, "cgroup")
        first = hot.heat("plain", exits=False)
        with by_jump("plain", session="a"), by_jump("plain", session="b"):
            hot.do("then_change_cgroup 50")
        equal(numbers(drain("a")), list(range(first + 50)))
        equal(numbers(drain("b")), list(range(first + 50, first + 100)))
    else:
        hot.heat("numbered", command="call 1")
        with by_jump("numbered", session="a"), by_jump("numbered", session="b"):
            hot.do("spin 100", "busy 1")
            for group in [new, old] * 5:
                move_to_cgroup(group, hot.pid)
                hot.do("await 100")
            calls = hot.do("join 1")
        save("a")
        save("b")
        equal(tally("a", "b").entries, calls)


@test
def thread_scope():
    """Threads share the jumps, but not the scope."""
    hot = Hot()
    chosen = hot.start("thread")
    hot.trace("plain", scope=f"--tid {chosen.pid}")
    before = hot.heat("plain", task=chosen)
    with by_jump("plain"):
        for _ in range(5):
            hot.do("pin 0", "call_plain 20")
            chosen.do("pin 0", "call_plain 20")
    equal(all_arrived(before + 100).threads, 1)


# The arguments of enable that keep plain() on traps, and the reason.
ON_TRAPS = {
    "no_jumps": ("u:plain --no-jumps", "asked"),
    "memory": ("'u:plain(*(arg1))'", "rule"),
    "stack_argument": ("'u:plain(arg7)'", "rule"),
    "vector": ("'u:plain(arg1:f64)'", "rule"),
    "stack": ("u:plain --stack --stack-size 256", "rule"),
}


@test(each=ON_TRAPS)
def rule_of_another_session(case):
    """It takes the jumps out for as long as it is there."""
    rule, reason = case
    hot = start()
    apply("create t", f"attach t -p {hot.pid}", f"enable t {rule}")
    with by_trap("plain", reason=reason), by_trap("plain", reason=reason, session="t"):
        hot.do("call_plain 20")
    equal([event["type"] for event in calls_of("t")], ["entry", "exit"] * 20)
    tracectl("destroy", "t")
    hot.heat("plain")
    with by_jump("plain"):
        calls = hot.do("call_plain 100")
    equal(probes()["plain"]["trap"], None)
    all_arrived(calls)


@test(each={"no_jumps": ("--no-jumps", "asked"), "uretprobe": ("--uretprobe", "rule")})
def option_keeps_traps(case):
    option, reason = case
    hot = Hot()
    hot.trace("plain", options=option)
    with by_trap("plain", reason=reason):
        calls = hot.do(*["call_plain 100"] * 3)
    equal((hot.jumps("plain"), jump_mappings(hot.pid)), (0, []))
    assert REASONS[reason] in tracectl("status", "-v").out
    all_arrived(calls)


@test
def module_parameter():
    hot = start()
    set_parameters(jumps="N")
    equal(hot.jumps("plain"), 0)
    stays_a_trap(hot, "machine")
    set_parameters(jumps="Y")
    hot.heat("plain")
    with by_jump("plain"):
        calls = hot.do("call_plain 100")
    all_arrived(calls)


@test
def xray_keeps_its_sleds():
    """The jump is between them. The program patches them, and checks that they work."""
    path = program("cases/xray")
    shell = Process("sh", "-c", f"read line; exec {path}")
    apply("create s", f"attach s -p {shell.pid}", f"enable s 'u:{path}:target(n=arg1)'")
    shell.send("go")
    equal(shell.wait(), "ok\n")
    equal(numbers(drain("s")), list(range(30)))
    assert probes()["target"]["jumps"]


@test(each=["none", "right", "stale"])
def windows_of_a_raw_client(mode):
    """A client of ABI 1 sends none. The reasons are TRACECTL_TRAP_NO_WINDOW and _CODE."""
    expected = {"none": 34, "right": 0, "stale": 68}[mode]
    hits, jumps, reason = map(int, run(program("jumps/raw_client"), mode).out.split())
    equal((hits, reason), (200, expected))
    assert jumps > 100 if mode == "right" else jumps == 0


@test
def malformed_windows_are_refused():
    equal(run(program("bad_client"), "windows").out, "ok\n")


@test
def memory_is_bounded():
    """A process pays for the CPUs that it runs on, and only while it has jumps."""
    def sizes(mode):
        return sorted(end - start for start, end, has in jump_mappings(hot.pid) if has == mode)

    def assert_buffers(count):
        """Besides them there is the directory, of which one page is in use."""
        smaps = Path(f"/proc/{hot.pid}/smaps").read_text()
        used = re.findall(rf"rw-s .*{re.escape(JUMP_MAPPING)}\n(?:.*\n)*?Rss: +(\d+)", smaps)
        equal(sorted(int(kib) << 10 for kib in used), [PAGE] + [BUFFER_SIZE] * count)
        assert max(sizes("rw-s")) == BUFFER_SIZE

    hot = Hot()
    hot.do("pin 1")
    hot.trace("plain", create="--on-full overwrite")
    hot.heat("plain")
    hot.do("call_plain 5000")
    assert_buffers(1)
    code = sizes("r-xs")
    equal({mode for _, _, mode in jump_mappings(hot.pid)}, {"rw-s", "r-xs"})

    threads = [hot.start("thread") for _ in range(4)]
    with by_jump("plain"):
        for thread in threads:
            thread.do("pin 0", "call_plain 1000", "pin 1", "call_plain 1000")
    assert_buffers(2)
    equal(sizes("r-xs"), code)

    # Jumps that come and go reuse their stubs.
    connection = Connection()
    for _ in range(20):
        connection.batch().enable("s", hot.rule("other")).commit()
        hot.heat("other")
        connection.batch().disable("s", "u:other").commit()
    equal(sizes("r-xs"), code)

    tracectl("disable", "s", "u:plain")
    wait_until(lambda: not jump_mappings(hot.pid), "the mappings to go")


# The command, and the files whose functions are all traced.
DETERMINISTIC = {
    **{name: ([f"cases/{name}"], []) for name in ("deep", "fibers", "longjmp", "signals",
                                                  "tailcall", "tailcall-patchable")},
    "throw": (["cases/throw"], ["libgcc_s"]),
    "sort": (["sort", "-n", "-S1M", "--parallel=1", "numbers"], ["libc"]),
}


@test(each=DETERMINISTIC, timeout=120)
def same_events_as_traps(case):
    """Large values are left out: they are addresses or random, and differ between any two runs."""
    (name, *arguments), libraries = case
    path = program(name) if "/" in name else shutil.which(name)
    Path("numbers").write_text("".join(f"{n * 7919 % 101}\n" for n in range(100)))
    rules = " ".join(f"'u:{file}:*(arg1)'" for file in (path, *libraries))

    def small(value):
        return value if value is None or abs(value) < 1 << 22 else "large"

    def trace(session):
        shell = Process("sh", "-c", 'read line; LC_ALL=C exec "$@"', "sh", path, *arguments)
        apply(f"create {session} --buffer 8M", f"attach {session} -p {shell.pid}",
              f"enable {session} {rules}")
        shell.send("go")
        output, events = shell.wait(), drain(session)
        jumps = sum(probe["jumps"] for probe in sessions()[session]["probes"])
        tracectl("destroy", session)
        events = events[[event["type"] for event in events].index("exec"):]
        return output, jumps, [
            (event["type"], event.get("probe"), event["comm"], sorted(event),
             small(event.get("args", {}).get("arg1")), small(event.get("ret")))
            for event in events]

    # No site is promoted while the module tidies up after a batch, which a short run can fit into.
    for _ in range(5):
        output, jumps, events = trace("jumps")
        if jumps:
            break
    set_parameters(jumps="N")
    expected_output, no_jumps, expected = trace("traps")
    equal((output, no_jumps), (expected_output, 0))
    assert jumps and len(events) > 20
    assert_same(events, expected)
