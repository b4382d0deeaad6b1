# SPDX-License-Identifier: GPL-2.0-only
"""The rule language, from the text to the kernel's verdict."""

import os
import shutil

from harness import apply, drain, equal, only, parse, program, run, test, tracectl

# The rows of programs/operands.c that each predicate accepts.
PREDICATES = {
    "number < 0": [0],
    "arg2 >= 6": [2, 3],
    "arg2:u32 > 0x7fffffff": [0],
    "number == -ENOENT": [0],
    "number & 0b100 && !(number & 1)": [0, 2],
    "number": [0, 2, 3],
    "number > row": [2, 3],
    'text == "/etc"': [2],
    'text != "/etc"': [0, 1],
    '!(text == "/etc")': [0, 1, 3],
    'text ~ "/e[st]c*"': [0, 2],
    'text == "" || text == 0': [1, 3],
    "*(node) == -1": [0, 3],
    "*(node) != -1": [1],
    '*(*(arg4 + 16) + 8) == "last"': [0, 3],
    "real < 0": [0],
    "real != 2.25": [0, 1],
    "single >= -1.5 && single < 1e-3": [0, 1],
    "arg7 == 20": [2],
    "ret == -ENOENT": [0],
    "ret > 0 && text": [2],
    "row == 0 || row == 2 && ret == 6 || ret == 0": [0, 1, 2],
    "row > 0 && (ret < 1 || *(arg4) == -1)": [1, 3],
    "row > 3": [],
}


def trace(*arguments):
    return parse(tracectl("trace", "--format", "json", *arguments, "--", program("operands")).out)


@test
def predicates():
    events = trace(*(f"u:f{n}(*) if {predicate}" for n, predicate in enumerate(PREDICATES)))
    found = {}
    for n, predicate in enumerate(PREDICATES):
        entries, exits = only(events, "entry", name=f"f{n}"), only(events, "exit", name=f"f{n}")
        equal(len(entries), 0 if "ret" in predicate else len(exits))
        found[predicate] = [event["args"]["row"] for event in entries or exits]
    equal({text: rows for text, rows in found.items() if rows != PREDICATES[text]}, {})


@test
def fields():
    events = trace("u:f0(arg2, s=arg2:s8, x=arg2:x16, arg3:str4, arg3b=arg3:bytes2,"
                   " *(arg4 + 8):str, arg1:f64, single=arg2:f32, arg7:u8, low=ret:u8, ret:s32)")
    entries, exits = only(events, "entry"), only(events, "exit")
    equal(entries[0]["args"], {
        "arg2": 0xFFFFFFFE, "s": -2, "x": "0xfffe", "arg3": "/etc", "arg3b": "2f65",
        "*(arg4+8)": "first", "arg1": -1.5, "single": -1.5, "arg7": 0})
    equal([event.get("truncated") for event in entries], [["arg3"], None, None, None])
    equal([event["args"]["arg3"] for event in entries], ["/etc", "", "/etc", None])
    equal([event["args"]["*(arg4+8)"] for event in entries], ["first", "last", None, "first"])
    equal([(event["ret"], event["args"]) for event in exits[:2]],
          [(-2, {"low": 254}), (0, {"low": 0})])


@test
def a_glob_skips_what_the_rule_does_not_fit():
    result = tracectl("trace", "--format", "json", "u:[fm][1a]*(*) if seventh == 30",
                      "--", program("operands"))
    assert "skipped 1 of 12" in result.err and "main has no field 'seventh'" in result.err
    equal(len(only(parse(result.out), "entry")), 11)


@test
def disable_finds_probes_whose_file_has_gone():
    shutil.copy(program("operands"), "app")
    os.link("app", "same")
    apply("create s", "attach s -a", "enable s --entry-only u:./app:f?")
    os.remove("app")
    apply("disable s u:./app:f[0-3]", "disable s u:app:f4")
    shutil.copy(program("operands"), "app")
    apply("disable s u:./app:f5", "disable s --exclude f9 u:f[7-9]")
    assert "f5" in apply("disable s u:./app:f5", status=1).err
    run("./same")
    equal({event["name"] for event in only(drain("s"), "entry")}, {"f6", "f9"})
