# SPDX-License-Identifier: GPL-2.0-only
"""How spans, roots and keys fit the one rule that a session has for each probe."""

from harness import equal, only, parse, test, tracectl

MALLOC, CALLOC = (f"u:libc:{name}(p=ret) until u:libc:free(p=arg1) on p"
                  for name in ("malloc", "calloc"))


def enabled():
    status, = parse(tracectl("status", "s", "--format", "json").out)
    return sorted(probe["name"] for probe in status["probes"])


@test(jumps="default")
def a_shared_second_side_goes_with_its_last_span():
    tracectl("create", "s")
    equal(tracectl("enable", "s", MALLOC, CALLOC).err, "")
    assert "other spans end there" in tracectl("disable", "s", MALLOC).err
    equal(enabled(), ["calloc", "free"])
    equal(tracectl("enable", "s", "--stack", MALLOC).err, "")
    equal(tracectl("disable", "s", MALLOC, CALLOC).err, "")
    equal(enabled(), [])


@test(jumps="default")
def only_a_plain_rule_of_the_command_gives_way():
    result = tracectl("trace", "--under", "sys:getppid", "sys:getp*id", "--", "true")
    assert "replace" not in result.err, result
    result = tracectl("trace", "sys:getppid until sys:getpid", "sys:getp*id", "--", "true",
                      status=125)
    assert "already a root, a trigger or a side of a span" in result.err, result


@test(jumps="default")
def what_a_system_call_fills_in_is_read_at_its_exit():
    command = ["--format", "json", "--", "sh", "-c", "read line"]
    rows = parse(tracectl("stat", "--by", "data", "--value", "count", "sys:read if fd == 0",
                          *command, input="aab\n").out)
    equal({row["by"]["data"]: row["count"] for row in rows}, {"a": 2, "b": 1, "\n": 1})
    events = parse(tracectl("trace", 'sys:read(data) if data == "b" until sys:exit_group',
                            *command, input="aab\n").out)
    equal([span["args"] for span in only(events, "span")], [{"data": "b"}])
