# SPDX-License-Identifier: GPL-2.0-only
"""The programs of programs/symbols, whose functions, exits or operands are hard to find."""

import shutil
from pathlib import Path

from cases import results
from harness import TOP, Process, apply, equal, only, parse, program, sessions, test, tracectl

HAS_NEW_GO = (TOP / "build/programs/symbols/cgo_stripped-new").exists()


def trace(name, *rules):
    """The program checks its own results, and tracectl passes its status on."""
    result = tracectl("trace", "--format", "json", *rules, "--", program(f"symbols/{name}"))
    return parse(result.out), result.err


def arguments(events, **keys):
    return [event["args"] for event in only(events, "entry", "marker", **keys)]


@test(each=["sections", "thunk", "inline", "bolt"], jumps="forced")
def exits_behind_jump_tables(build):
    """The first call of each comes by traps, and the others by jumps where there is room."""
    events, _ = trace(f"jump_tables-{build}", "u:pick", "u:interpret")
    equal(results(events), [102, 6] * 3)


@test(jumps="forced")
def function_that_starts_with_lock():
    events, _ = trace("atomics", "u:take(arg2, arg3)", "u:release")
    equal(arguments(events, name="take"), [{"arg2": None, "arg3": i} for i in range(3)])
    equal(results(events), [10, 0, 15, 0, 20, 1])


@test(jumps="off")
def memory_that_the_lock_changed_is_null():
    events, _ = trace("atomics", "u:take(counter=*(arg1))")
    equal(arguments(events), [{"counter": None}] * 3)


@test(jumps="forced")
def thread_local_marker_operand():
    events, messages = trace("marker_operands", "usdt:app:*")
    equal(arguments(events), [{"arg1": 7}, {"arg1": None}, {"arg1": 1, "arg2": None}])
    assert "app:constant" in messages and "app:second" in messages, messages
    assert "app:tls" not in messages, messages


@test(jumps="off")
def function_that_starts_with_vmovd():
    events, messages = trace("float_math", "u:libm:logf(x=arg1:f32)")
    equal(arguments(events), [{"x": 2}])
    assert "skipped" not in messages, messages


@test(each={"no_type": ("untyped_symbol", "add", 3),
            "no_sections": ("debug_formats-bare", "work", 41)}, jumps="forced")
def function_with(case):
    name, function, result = case
    equal(results(trace(name, f"u:{function}")[0]), [result])


@test(when=HAS_NEW_GO, jumps="off")
def stripped_cgo_program_of_a_new_go():
    events, _ = trace("cgo_stripped-new", "u:main.Work(arg1)")
    equal((arguments(events), results(events)), ([{"arg1": 21}], [42]))


@test(jumps="off")
def path_under_proc_disables_after_the_process_has_gone():
    path = program("symbols/proc_path_gone")
    other = Path(shutil.copy(path, "other")).absolute()
    process = Process(path)
    by_root, by_exe = (f"u:/proc/{process.pid}/{entry}:work" for entry in (f"root{path}", "exe"))
    apply("create a", f"enable a {by_root} u:{other}:work",
          "create b", f"enable b {by_exe}")
    process.kill()
    assert "several files" in tracectl("disable", "a", by_exe, status=1).err
    apply(f"disable a {by_root}", f"disable b {by_exe}")
    equal({name: [probe["probe"] for probe in session["probes"]]
           for name, session in sessions().items()}, {"a": [f"u:{other}:work"], "b": []})
