# SPDX-License-Identifier: GPL-2.0-only
"""A batch takes effect at one instant, or not at all."""

import signal
from pathlib import Path

from harness import (
    Process,
    apply,
    drain,
    equal,
    module_users,
    only,
    program,
    run,
    sessions,
    test,
    tracectl,
    wait_until,
)
from library import Connection
from machine import assert_untouched, changed_code, hooks
from workload import (
    KERNEL_RULE,
    Workload,
    exactly_once,
    probe,
    rule,
    save,
    tally,
    trace_into,
)


def start_many():
    process = Process(program("many"))
    process.readline()
    return process


@test(timeout=120)
def starts_and_stops_with_no_gap():
    """A thread calls 200 functions in turn, so half a batch would show as a gap."""
    rounds = 3
    workload, connection = Workload(), Connection()
    apply("create s --buffer 4M", f"attach s -p {workload.pid}")
    workload.do("spin 100", "cycle")
    for n in range(rounds):
        batch = connection.batch().enable("s", rule("step_0*"), entry_only=n > 0)
        batch.enable("s", rule("step_1*"), entry_only=n > 0).commit()
        workload.do("steps 250")
        connection.batch().disable("s", probe("step_*")).commit()
        equal(changed_code(workload.pid), {})
        workload.do("steps 2")
    save("s")
    found = tally("s", prefix="step_", allow=("late", "gaps"))
    equal(found.gaps, rounds - 1)

    # The rules events enclose the calls exactly.
    segments = found.sessions["s"]["segments"]
    while_enabled = segments[-2 * rounds::2]
    equal((len(while_enabled), sum(while_enabled)), (rounds, sum(segments)))
    assert min(while_enabled) >= 249


@test(timeout=120)
def one_instant_for_several_sessions():
    workload, connection = Workload(), Connection()
    apply("create a --buffer 16M", f"attach a -p {workload.pid}",
          "create b --buffer 16M", f"attach b -p {workload.pid}",
          f"enable a '{rule('step_*')}' --entry-only")
    workload.do("spin 100", "cycle")
    for source, target in ["ab", "ba"] * 5:
        batch = connection.batch().disable(source, probe("step_*"))
        batch.enable(target, rule("step_*"), entry_only=True).commit()
        workload.do("steps 20")
    steps = workload.do("join 1", "steps 0")
    save("a")
    save("b")
    equal(tally("a", "b", prefix="step_").entries, steps)


@test
def replacing_a_rule_leaves_no_gap():
    workload, connection = Workload(), Connection()
    apply(*trace_into("s", "-p", workload.pid))
    workload.do("spin 100", "busy -1", "busy -1")
    for i in range(20):
        text = f"{probe()}(n=arg1,who=arg2,extra{i}=arg3)"
        connection.batch().enable("s", text, entry_only=i % 4 == 0).commit()
        workload.do("await 4")
    calls = workload.do("join 1")
    save("s")
    equal(tally("s").entries, calls)


@test
def subset_of_a_glob():
    workload = Workload()
    apply("create s", f"attach s -p {workload.pid}", "enable s 'u:step_00?' --entry-only",
          "enable s 'k:vfs_*link' --entry-only")
    hooked = hooks()
    tracectl("disable", "s", "u:step_00[2-7]", "u:step_009", "k:vfs_unlink")
    equal(changed_code(workload.pid), {"workload": 3})
    equal(set(hooked) - set(hooks()), {"vfs_unlink"})
    workload.do("spin 100", "cycle", "steps 200", "join 1")
    equal({event["name"] for event in only(drain("s"), "entry")},
          {"step_000", "step_001", "step_008"})


@test(timeout=120)
def larger_than_a_message():
    many = start_many()
    apply("create s", f"attach s -p {many.pid}", "enable s 'u:f_*(n=arg1)' --entry-only")
    equal(changed_code(many.pid), {"many": 10000})
    many.ask(10000)
    tracectl("disable", "s", "u:f_*")
    equal(changed_code(many.pid), {})
    save("s")
    equal(tally("s", prefix="f_").entries, 10000)


@test(each={"in_the_module": "create kept", "in_the_tool": "enable kept u:no_such_function"})
def last_operation_fails(last):
    traced, moved, other = Workload(), Workload(), Workload()
    apply(*trace_into("kept", "-p", traced.pid, "-p", moved.pid), "create doomed")
    drain("kept")
    before, code = sessions(), changed_code(traced.pid)
    apply("create new --like kept", f"handover kept new -p {moved.pid}", "destroy doomed",
          f"attach kept -p {other.pid}", f"enable kept {probe('held')} '{KERNEL_RULE}'",
          f"disable kept {probe()}", f"detach kept -p {traced.pid}", last, status=1)
    equal(sessions(), before)
    equal((changed_code(traced.pid), changed_code(other.pid), hooks()), (code, {}, []))

    tracectl("create", "next")
    for workload in traced, moved, other:
        workload.do("call 1", "kernel 1", "hold 0", "go")
    equal([(event["type"], event["pid"], event.get("name")) for event in drain("kept")],
          [(kind, w.pid, "numbered") for w in (traced, moved) for kind in ("entry", "exit")])
    equal(sorted(sessions()), ["doomed", "kept", "next"])


@test(timeout=120)
def aborts_while_the_process_forks():
    """Children copy the memberships that a batch has prepared, and the abort must find them."""
    workload, connection = Workload(), Connection()
    apply("create s", f"enable s '{rule()}'")
    workload.do("forks")
    for _ in range(20):
        assert connection.batch().attach("s", workload.pid, follow=True).create("s").attempt()
        connection.batch().create("next").destroy("next").commit()
        workload.do("await 3")
    equal(only(drain("s"), "entry", "fork", "task_exit"), [])


@test(timeout=120, jumps="default")
def sender_is_killed_half_way():
    many = start_many()
    Path("batch").write_text(f"create s\nattach s -p {many.pid}\nenable s u:f_* --entry-only\n")
    strace = "strace", "-o", "calls", "-e", "trace=sendmsg", "-e", "verbose=none"
    run(*strace, "tracectl", "apply", "--dry-run", "batch")
    run(*strace, "-e", f"inject=sendmsg:signal=KILL:when={last_staging_call()}",
        "tracectl", "apply", "batch", status=-signal.SIGKILL)
    wait_until(lambda: not module_users(), "the batch to be discarded")
    assert_untouched(many.pid)
    tracectl("create", "next")
    equal((list(sessions()), changed_code(many.pid)), (["next"], {}))


def last_staging_call():
    """The number of the last long sendmsg(), which must have others like it before it."""
    sizes = [int(line.rpartition("= ")[2]) for line in Path("calls").read_text().splitlines()
             if line.startswith("sendmsg")]
    long = [number for number, size in enumerate(sizes, 1) if size > 1024]
    assert len(long) >= 2
    return long[-1]


@test(timeout=120, jumps="default")
def sender_is_killed_while_it_commits():
    many = start_many()
    sender = Process("tracectl", "apply", "-")
    sender.send(f"create s\nattach s -p {many.pid}\nenable s u:f_00[0-2]* --entry-only")
    sender.popen.stdin.close()
    wait_until(lambda: changed_code(many.pid), "the first breakpoint")
    sender.popen.kill()
    sender.popen.wait()
    tracectl("create", "next")
    outcome = sorted(sessions()), changed_code(many.pid)
    assert outcome in ((["next"], {}), (["next", "s"], {"many": 3000}))


@test(timeout=180)
def several_clients_at_once():
    """Each client has a session of its own, and all of them change one more."""
    workload = Workload()
    apply(*trace_into("s", "-p", workload.pid, create="--buffer 4M"))
    workload.do("spin 1000", "busy -1", "cycle")
    clients = []
    for n, other in enumerate(("k:vfs_read", "u:held", "u:step_1?0")):
        Path(f"on{n}").write_text("\n".join((
            *trace_into(f"c{n}", "-p", workload.pid, create="--buffer 4K"),
            f"enable c{n} {other} --entry-only", f"enable s u:step_00{n}")))
        Path(f"off{n}").write_text(f"destroy c{n}\ndisable s u:step_00{n}")
        clients.append(Process("sh", "-ec", f"tracectl apply on{n}; tracectl apply off{n};" * 2))
    for client in clients:
        client.wait()
    calls = workload.do("join 1")
    save("s")
    exactly_once(calls, "s")
    tracectl("disable", "s", "u:numbered")
    equal((list(sessions()), changed_code(workload.pid), hooks()), (["s"], {}, []))
