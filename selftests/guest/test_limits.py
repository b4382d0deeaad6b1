# SPDX-License-Identifier: GPL-2.0-only
"""The stated limits hold, what is beyond them is refused, and memory does not grow."""

import os

from harness import (
    MODULE,
    Process,
    apply,
    drain,
    equal,
    load_module,
    note,
    program,
    run,
    sessions,
    test,
    tracectl,
    undo,
    wait_until,
)
from library import Connection
from machine import assert_untouched, changed_code, kernel_memory
from workload import Workload, numbers, rule, save, tally, trace_into

MAX_SESSIONS = 4096
MAX_SITES = 524288


@test(timeout=180)
def a_thousand_sessions_on_one_function():
    workload = Workload()
    lines = list(trace_into("s0", "-p", workload.pid, create="--buffer 4K"))
    for n in range(1, 1024):
        lines += f"create s{n} --like s0", f"attach s{n} -p {workload.pid}"
    apply(*lines)
    workload.do("call 3")
    equal([session["hits"] for session in sessions().values()], [3] * 1024)
    equal(numbers(drain("s1023")), [0, 1, 2])
    apply(*(f"destroy s{n}" for n in range(1024)))
    assert_untouched(workload.pid)


@test(timeout=180)
def too_many_sessions():
    result = apply(*(f"create s{n} --buffer 4K" for n in range(MAX_SESSIONS + 1)), status=1)
    assert str(MAX_SESSIONS) in result.err
    assert_untouched()


@test
def event_too_large_for_its_ring():
    workload = Workload()
    apply(*trace_into("large", "-p", workload.pid, create="--buffer 64K"),
          f"enable large --stack '{rule()}'")
    for batch in (["create small --buffer 16K", f"enable small --stack '{rule()}'"],
                  ["create small --buffer 16K --like large"]):
        assert "larger buffer" in apply(*batch, status=1).err
    equal(list(sessions()), ["large"])
    for n in range(12):
        workload.do("call 1")
        equal(numbers(drain("large")), [n])


@test(jumps="default")
def ring_memory_is_capped():
    cap = 4 * os.cpu_count()
    run("rmmod", "tracectl")
    load_module(f"max_memory_mb={cap}")
    undo.callback(run, "rmmod", "tracectl")
    equal((MODULE / "parameters/max_memory_mb").read_text(), f"{cap}\n")
    tracectl("create", "first", "--buffer", "2M")
    assert "max_memory_mb" in tracectl("create", "second", "--buffer", "4M", status=1).err
    equal(list(sessions()), ["first"])
    tracectl("destroy", "first")
    # More than the cap in all, so what a session took must come back.
    for _ in range(2):
        tracectl("create", "again", "--buffer", "2M")
        tracectl("destroy", "again")


@test(timeout=180, jumps="default")
def memory_does_not_grow():
    """Were 64 bytes of each probe to stay behind, they would be twice the margin."""
    margin = 256 << 10
    workload, connection = Workload(), Connection()
    sites = f"u:{program('many')}:f_000*"
    apply("create s --buffer 4K --on-full overwrite", f"attach s -p {workload.pid}")

    def switch(rounds):
        for n in range(rounds):
            connection.batch().enable("s", f"{sites}(round{n}=arg1)", entry_only=True).commit()
            connection.batch().disable("s", sites).commit()

    def settled():
        note(f"grown by {kernel_memory() - before}")
        return kernel_memory() - before < margin

    switch(2)
    before = kernel_memory()
    switch(8)
    wait_until(settled, "the memory to be freed")


@test(long=True, timeout=1800)
def two_hundred_thousand_sites():
    many = Process(program("many-270000"))
    many.readline()
    apply("create s --buffer 16M", f"attach s -p {many.pid}")
    assert str(MAX_SITES) in tracectl("enable", "s", "u:f_*", status=1).err
    equal(changed_code(many.pid), {})

    before = kernel_memory()
    tracectl("enable", "s", "u:f_[01]*(n=arg1)", "--entry-only")
    note(f"{(kernel_memory() - before) // 200000} bytes a site")
    assert kernel_memory() - before < 200000 * 1024
    many.ask(270000)
    save("s")
    equal(tally("s", prefix="f_").entries, 200000)
    tracectl("destroy", "s")
    assert_untouched(many.pid)
