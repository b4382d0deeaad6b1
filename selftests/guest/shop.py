# SPDX-License-Identifier: GPL-2.0-only
"""Drives programs/shop.c."""

from harness import Process, only, parse, program, tracectl


class Shop(Process):
    """A shop that has started up, and waits for commands."""

    def __init__(self):
        super().__init__(program("shop"))
        self.ask("serve 0")


def traced(command, *arguments):
    """The entries and exits of a shop that carries out one command."""
    result = tracectl("trace", "--format", "json", *arguments, "--", program("shop"), command)
    return only(parse(result.out), "entry", "exit")
