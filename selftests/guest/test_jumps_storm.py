# SPDX-License-Identifier: GPL-2.0-only
"""Millions of calls by jump, checked one by one in programs/jumps/storm_check.c."""

import itertools
import json
import struct
from pathlib import Path

from harness import SLOWDOWN, Process, apply, equal, note, program, set_parameters, wait_until
from hot import FIELDS, LAYOUTS, assert_mostly_jumps, probes, test
from library import Connection
from machine import changed_code
from workload import KERNEL_RULE

KERNEL_PERIOD = 50  # as in storm.h


class Storm:
    """Starts the program and its checker, on session s."""

    def __init__(self, layout, signal_period, *rules, eager=False):
        self.process = Process(program(f"jumps/storm-{layout}"), signal_period)
        self.process.readline()
        self.pid = self.process.pid
        apply("create s --buffer 16M", f"attach s -p {self.pid}",
              f"enable s 'u:plain{FIELDS}' 'u:other{FIELDS}'",
              f"enable s --entry-only '{KERNEL_RULE}' {' '.join(rules)}")
        self.checker = Process(program("jumps/storm_check"), "s", *["eager"] * eager)
        self.checker.readline()
        self.process.send("start")

    def calls(self):
        for process in self.process, self.checker:
            assert process.popen.poll() is None, process.describe()
        return struct.unpack("<qq", Path("progress").read_bytes())[0]

    def wait_for_calls(self, more):
        goal = self.calls() + more
        wait_until(lambda: self.calls() >= goal, f"{goal} calls")

    def finish(self):
        """Every event has arrived. Returns the totals of both programs, and status."""
        made = json.loads(self.process.ask("stop"))
        status = probes()
        apply("destroy s")
        seen = json.loads(self.checker.wait())
        self.process.wait()
        note(f"{made} {seen} {status}")
        equal((seen["plain"], seen["other"], seen["kernel"]),
              (2 * made["calls"], 2 * made["signals"], made["calls"] // KERNEL_PERIOD))
        equal(status["plain"]["hits"], made["calls"])
        return made, seen, status


@test(each=LAYOUTS, timeout=200)
def signals_and_changing_rules(layout):
    """The rule that is checked stays, while its jumps go in and out under the threads."""
    storm, connection = Storm(layout, 2000 * SLOWDOWN), Connection()
    connection.batch().create("t", buffer=4096, on_full="overwrite").attach("t", storm.pid).commit()

    def for_a_moment(session, rule, **options):
        connection.batch().enable(session, rule, **options).commit()
        storm.wait_for_calls(300)
        connection.batch().disable(session, rule.partition("(")[0]).commit()

    def switch_off():
        set_parameters(jumps="N")
        storm.wait_for_calls(300)
        set_parameters(jumps="Y")

    changes = itertools.cycle((
        lambda: for_a_moment("s", "u:tiny(n=arg1)", entry_only=True),
        lambda: for_a_moment("t", "u:plain(arg3, arg4)"),
        lambda: for_a_moment("t", "u:plain(arg7)"),  # It reads memory, which takes a trap.
        switch_off,
    ))
    rounds = 0
    while storm.calls() < 2_000_000 or rounds < 20:
        next(changes)()
        storm.wait_for_calls(40_000)
        rounds += 1
    made, seen, status = storm.finish()
    assert made["signals"] > 1000 and made["signals_in_plain"] and seen["tiny"], (made, seen)
    assert_mostly_jumps(status["plain"]["hits"], status["plain"]["jumps"], share=0.7)
    assert status["other"]["jumps"]


@test(timeout=200)
def drains_from_interrupts():
    """The reader's flushes, and events in the timer's interrupt, find stubs half way."""
    storm = Storm("pie", 0, "k:hrtimer_interrupt", "'u:tiny(n=arg1)'", eager=True)
    storm.wait_for_calls(300_000)
    assert changed_code(storm.pid)
    made, seen, status = storm.finish()
    equal(seen["tiny"], made["calls"])
    assert seen["else"] > 10 and seen["rounds"] > 10, seen
    assert_mostly_jumps(status["plain"]["hits"], status["plain"]["jumps"])
