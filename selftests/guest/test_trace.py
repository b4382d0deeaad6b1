# SPDX-License-Identifier: GPL-2.0-only
"""One-off tracing, end to end."""

from harness import equal, only, parse, program, test, tracectl


@test(each=["pie", "nopie", "static", "lld"])
def linked(how):
    result = tracectl("trace", "--format", "json", "u:leaf(arg1)", "--", program(f"nested-{how}"))
    events = parse(result.out)
    equal([event["args"]["arg1"] for event in only(events, "entry")], list(range(20)))
    equal([event["ret"] for event in only(events, "exit")], list(range(1, 21)))
