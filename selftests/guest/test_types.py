# SPDX-License-Identifier: GPL-2.0-only
"""Arguments and results as prototypes give them, and the notes of a batch.

selftests/unit/prototypes.c checks the places and types for many more builds.
"""

from harness import apply, equal, only, parse, program, test, tracectl


def trace(name, *rules):
    """Returns the arguments and the result of each function's last call, and the messages."""
    result = tracectl("trace", "--format", "json", *rules, "--", program(f"types/{name}"))
    events = parse(result.out)
    return ({event["name"].partition(".constprop")[0]: event.get("args")
             for event in only(events, "entry")},
            {event["name"]: event["ret"] for event in only(events, "exit")}, result.err)


@test(jumps="forced")
def results():
    args, found, notes = trace("results", "u:r_*", "u:p_*(*)")
    equal({name: value for name, value in found.items() if name.startswith("r_")}, {
        "r_int": -2, "r_unsigned": 2**32 - 2, "r_char": -2, "r_bool": 1, "r_long": -2,
        "r_enum": -1, "r_pointer": -1, "r_void": None, "r_double": None,
        "r_extended": None, "r_wide": None})
    equal(args.pop("p_cloned"), {"unused": None, "value": 21, "factor": 3})
    equal([values["last"] for values in args.values() if values and "last" in values], [77] * 7)
    assert "ret is null in r_double" in notes and "it is a clone" in notes, notes


@test(jumps="off")
def negative_results():
    _, found, notes = trace("results", "u:r_* if ret < 0")
    equal(found, {"r_int": -2, "r_char": -2, "r_long": -2, "r_enum": -1, "r_pointer": -1,
                  "r_double": -0.5})
    assert "unsigned value is negative" in notes, notes


@test(jumps="off")
def kernel_results():
    result = tracectl("trace", "--format", "json", "k:filename_lookup if ret < 0", "k:putname",
                      "--", program("types/results"), "/missing")
    events = parse(result.out)
    equal({event["ret"] for event in only(events, "exit", name="filename_lookup")}, {-2})
    equal({event["ret"] for event in only(events, "exit", name="putname")}, {None})


@test(jumps="forced")
def dead_argument():
    args, found, notes = trace("dead_argument", "u:scale(*)", "u:note(*)")
    equal(args, {"scale": {"unused": None, "value": 21, "factor": 3}, "note": {"value": 1}})
    equal(found, {"scale": 63, "note": None})
    assert "unused is null in scale" in notes and "ret is null in note" in notes, notes


@test(jumps="off")
def small_structures_and_enums():
    args, _, _ = trace("struct_classes", "u:t_*(*)")
    equal([values["last"] for values in args.values()], [77] * 6)
    equal(args["t_packed"]["s"], "0x201")
    equal(trace("enum_sign", "u:step(*)")[:2],
          ({"step": {"delta": -1, "level": -300, "mask": 0xFFFF0000}}, {"step": -1}))


@test(jumps="off")
def generic_go():
    args, found, _ = trace("generic", "u:main.Pick*(*)", "u:main.*Get(*)")
    pick, get = args.values()
    equal((pick, get["n"], list(found.values())), ({"v": 5, "n": 21}, 23, [42, 24]))


@test(jumps="off")
def rust_and_coroutines():
    args, found, _ = trace("layouts", "u:layouts::mixed(*)", "u:layouts::scaled(*)")
    equal(list(args["layouts::mixed"].values())[1:], [2, 3, 2, 1, 7])
    equal(args["layouts::scaled"], {"_unused": None, "value": 21})
    equal(list(found.values()), [-6, 63])
    args, _, _ = trace("coroutine", "u:serve*(*)")
    equal((args.pop("serve"), [values["n"] for values in args.values()]), ({"n": 2}, [None] * 2))


@test(jumps="off")
def notes_of_a_batch():
    rule = f"u:{program('types/results')}:r_int"
    equal(apply("create s", f"enable s {rule}", f"enable s {rule}").err, "")
    assert "replaces the earlier rule of 1 function" in apply(f"enable s '{rule}(arg1)'").err
    notes = apply("create t", f"enable t {rule} {rule[:-3]}*(arg1) --exclude r_v* --exclude typo",
                  "enable t k:vfs_read --entry-only --uretprobe --no-jumps").err
    for part in "replaces the", "'typo' leaves nothing", "--uretprobe is ig", "--no-jumps is ig":
        equal((part, notes.count(part)), (part, 1))
    assert "r_v*" not in notes, notes
