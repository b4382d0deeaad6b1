# SPDX-License-Identifier: GPL-2.0-only
"""Probes on source lines, listings of lines and types, and the kernel's globals.

selftests/unit/values.c holds the same rules against many more builds of the program.
"""

import re
from collections import defaultdict
from pathlib import Path

from harness import TOP, Process, Tracer, equal, only, parse, program, test, tracectl

SOURCE = (TOP / "selftests/programs/values/server.c").read_text().splitlines()
# With -O2 these begin at the instruction of another line, where a session has only one rule.
SHARING = {"caller", "before"}


def rules_in_source():
    """Returns the name and the rule for each line of which a comment speaks; see saw.h."""
    return {f"server.c:{number}": (found[1], f"line:server.c:{number}{found[2]}")
            for number, text in enumerate(SOURCE, 1)
            if (found := re.search(r"/\* (\w+): line:@(.*) \*/", text))
            and found[1] not in SHARING}


@test(each={"gcc": "server-gcc-O2-5", "clang": "server-clang-O0-4"}, jumps="forced")
def what_the_program_prints(name):
    """The functions are traced too, so some lines are within their jumps."""
    rules = rules_in_source()
    server = Process(program(f"values/{name}"), "ready")
    equal(server.readline(), "ready")
    tracer = Tracer("trace", "--format", "json", "-p", server.pid, "u:handle", "u:shadows",
                    *(rule for _, rule in rules.values()))
    printed, seen = defaultdict(list), defaultdict(list)
    for line in server.wait().splitlines():
        label, *values = line.split()
        printed[label].append([int(value) for value in values])
    tracer.wait()
    events = tracer.events()
    for event in only(events, "marker"):
        seen[rules[event["name"]][0]].append(list(event["args"].values()))
    equal(seen["loop"], [[0, 0], [1, 5], [2, 0], [3, 5]])
    for label, _ in rules.values():
        equal((label, len(seen[label])), (label, len(printed[label])))
        for values, expected in zip(seen[label], printed[label], strict=True):
            if "-O2-" in name:
                expected = [None if v is None else e for v, e in zip(values, expected, strict=True)]
            equal((label, values), (label, expected))
    equal([event["name"] for event in only(events, "exit")], ["handle", "shadows", "shadows"])


@test(jumps="off")
def a_listed_line_is_a_rule():
    path = program("values/server-gcc-O2-5")
    line = next(site for site, (label, _) in rules_in_source().items() if label == "loop")
    listed = parse(tracectl("list", path, "--lines", "handle", "--format", "json").out)
    probe = only(listed, name=line)[0]["probe"]
    out = tracectl("trace", f"{probe}(*, state->phase) if state->phase == READING", "--", path).out
    hits = [text for text in out.splitlines() if line in text]
    equal([re.search(r"\bn=(\d+)", text)[1] for text in hits], ["1", "3"])
    assert all("count=4" in text and "READING" in text for text in hits), out


@test(jumps="off")
def types_are_listed():
    members = parse(tracectl("list", "-k", "--type", "struct list_head", "--format", "json").out)
    equal(members, [
        {"type": "type", "name": "struct list_head", "size": 16},
        *({"type": "member", "name": name, "declared": "struct list_head *", "offset": offset,
           "size": 8} for name, offset in (("next", 0), ("prev", 8)))])
    text = tracectl("list", program("values/server-gcc-O2-5"), "--type", "state").out
    assert "\n      12  level  int  5 bits from bit 1\n" in text, text


@test(jumps="off")
def kernel_globals():
    result = tracectl("trace", "--format", "json", "k:do_exit(most=max_threads:s32, "
                      "first=((struct task_struct *)&init_task)->comm, queue=*((int *)&runqueues))",
                      "--", "true")
    most = int(Path("/proc/sys/kernel/threads-max").read_text())
    equal(only(parse(result.out), "entry")[0]["args"],
          {"most": most, "first": "swapper/0", "queue": None})
    assert "it is a per-CPU variable" in result.err, result.err
    error = tracectl("trace", "k:do_exit(max_threads)", "--", "true", status=None).err
    assert "no type for the variable max_threads, so give it one" in error, error
