# SPDX-License-Identifier: GPL-2.0-only
"""The list of experiments. Each measures one tool, and gives figures for rows of rows.py."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

Figures = dict[str, float]

# Where an experiment runs, unless the whole benchmark is native: in a guest
# that counts instructions, in one with two CPUs, or outside any.
Machine = Literal["counted", "parallel", "host"]


@dataclass(frozen=True)
class Experiment:
    name: str
    tools: list[str]
    measure: Callable[[str], Figures]
    machine: Machine = "counted"
    unloads_module: bool = False
