# SPDX-License-Identifier: GPL-2.0-only
"""Drives programs/fields/store.c."""

from harness import Process, program


class Store(Process):
    """A store that has started up, and waits for commands."""

    def __init__(self):
        super().__init__(program("fields/store"))
        self.ask("get")
