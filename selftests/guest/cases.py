# SPDX-License-Identifier: GPL-2.0-only
"""Tracing the programs of selftests/programs/cases."""

from harness import equal, only, parse, program, tracectl


def trace(name, *rules):
    """Runs a program of cases/, and returns its events and tracectl's messages."""
    result = tracectl("trace", "--format", "json", *rules, "--", program(f"cases/{name}"))
    lines = result.out.splitlines()
    equal([line for line in lines if not line.startswith("{")], ["ok"])
    return parse("\n".join(line for line in lines if line != "ok")), result.err


def firsts(events, **keys):
    return [event["args"]["arg1"] for event in only(events, "entry", **keys)]


def results(events, **keys):
    return ["tail" if event.get("tail") else event["ret"] for event in only(events, "exit", **keys)]
