# SPDX-License-Identifier: GPL-2.0-only
"""Turns results into Markdown tables, for the terminal and for the performance page."""

import re
from pathlib import Path
from typing import TypedDict

from rows import BEST, FIRST_RELEASE, FIRST_RELEASE_FIGURES, TABLES, Row, Table, Target


class Result(TypedDict):
    """What one experiment gave for one tool. `run` is when its scripts/bench started."""

    run: str
    commit: str
    release: str
    figures: dict[str, float]


# By kernel (or "native", or "host"), then by EXPERIMENT:TOOL.
Results = dict[str, dict[str, Result]]

NAMES = {"lttng": "LTTng", "xray": "XRay", "binutils": "nm + readelf"}
ROW_NAMES = {
    "redis-untraced": "untraced",
    "kernel-entry": "recorded",
    "kernel-exit": "recorded",
    "more-user-0": "with 2",
    "more-kernel-0": "with 2",
    "apply-user-glob": "the glob",
    "apply-kernel-glob": "the glob",
}
ORDER = ["tracectl", "bpftrace", "tracefs", "trace-cmd", "perf"]


def number(value: float, fractions: bool = False) -> str:
    if fractions and 0 < value <= 0.5:
        return f"{value:.2g}"
    return f"{value:.1f}" if 0.5 < value < 20 and round(value, 1) % 1 else f"{round(value):,}"


class Sheet:
    """The figures of one kernel."""

    def __init__(self, kernel: str, results: dict[str, Result], mark_older: bool) -> None:
        self.kernel = kernel
        self.label = ""
        self.figures: dict[str, dict[str, float]] = {}
        self.older: set[tuple[str, str]] = set()
        latest = max(result["run"] for result in results.values())
        for task, result in results.items():
            tool = task.split(":")[1]
            if kernel != "host":
                self.label = ".".join(re.split(r"\D", result["release"])[:2])
            for row, value in result["figures"].items():
                self.figures.setdefault(row, {})[tool] = value
                if mark_older and result["run"] != latest:
                    self.older.add((row, tool))

    def cell(self, row: Row, tool: str) -> str:
        if tool not in self.figures[row.name]:
            return ""
        aside = self.figures.get(f"{row.name}:aside", {}).get(tool)
        return (
            number(self.figures[row.name][tool], row.fractions)
            + ("" if aside is None else f" ({number(aside, True)})")
            + ("†" if (row.name, tool) in self.older else "")
        )

    def targets(self, row: Row) -> list[Target]:
        return [target for target in row.targets if target.kernel in ("", self.kernel)]

    def reference(self, row: Row, target: Target) -> float | None:
        """Return the figure of which the target is a multiple, if it is known."""
        figures = self.figures.get(target.row or row.name, {})
        if target.tool == FIRST_RELEASE:
            return FIRST_RELEASE_FIGURES.get(self.kernel, {}).get(row.name)
        if target.tool == BEST:
            return min((v for tool, v in figures.items() if tool != "tracectl"), default=None)
        return figures.get(target.tool or "tracectl")

    def ratio(self, row: Row, target: Target) -> str:
        """Return tracectl's figure as a multiple of another that this run has, if it is one."""
        ours = self.figures[row.name].get("tracectl")
        if ours is None or target.tool == FIRST_RELEASE or not (target.tool or target.row):
            return ""
        reference = self.reference(row, target)
        return f"{ours / reference:.2f}x {compared_with(target)}" if reference else ""

    def verdict(self, row: Row, target: Target) -> str:
        ours = self.figures[row.name].get("tracectl")
        if ours is None:
            return ""
        if not target.tool and not target.row:
            return outcome(target, ours if is_fraction(target) else round(ours))
        reference = self.reference(row, target)
        if not reference:
            return ""
        ratio = ours / reference
        digits = 3 if round(ratio, 2) == target.limit else 2
        return f"{ratio:.{digits}f}x {outcome(target, ratio)}"


def is_fraction(target: Target) -> bool:
    """Tell whether the target is a figure between 0 and 1, which rounding would hide."""
    return not target.tool and not target.row and 0 < target.limit < 1


def outcome(target: Target, value: float) -> str:
    met = value >= target.limit if target.at_least else value <= target.limit
    return "met" if met else "MISSED"


def compared_with(target: Target) -> str:
    if target.tool:
        return NAMES.get(target.tool, target.tool)
    return ROW_NAMES.get(target.row, "the first")


def goal(target: Target) -> str:
    if target.tool or target.row:
        return f"{target.limit:g}x {compared_with(target)}"
    return number(target.limit, True)


def markdown(lines: list[list[str]]) -> str:
    """Align the columns, and drop the empty ones."""
    columns = [column for column in zip(*lines, strict=True) if any(column[1:])]
    widths = [max(len(cell) for cell in column) for column in columns]
    text = [
        "| " + " | ".join(cell.ljust(n) for cell, n in zip(line, widths, strict=True)) + " |\n"
        for line in zip(*columns, strict=True)
    ]
    text.insert(1, "|" + "|".join("-" * (n + 2) for n in widths) + "|\n")
    return "".join(text)


def render(table: Table, sheets: list[Sheet], with_targets: bool) -> str:
    pairs = [(row, sheet) for row in table.rows for sheet in sheets if row.name in sheet.figures]
    if not pairs:
        return ""
    present = {tool for row, sheet in pairs for tool in sheet.figures[row.name]}
    tools = [tool for tool in ORDER if tool in present] + sorted(present - set(ORDER))
    unit = table.unit.format(cost="Nanoseconds" if sheets[0].kernel == "native" else "Instructions")
    last_columns = ["Target", "Result"] if with_targets else ["Ratio"]
    lines = [[unit, "Linux", *(NAMES.get(tool, tool) for tool in tools), *last_columns]]
    previous: tuple[Row | None, str] = None, ""
    for row, sheet in pairs:
        goals = "; ".join(goal(target) for target in sheet.targets(row))
        verdicts = [sheet.verdict(row, target) for target in sheet.targets(row)]
        result = "; ".join(verdict or "?" for verdict in verdicts) if any(verdicts) else ""
        title = "" if row is previous[0] else row.title
        cells = (sheet.cell(row, tool) for tool in tools)
        if with_targets:
            last = [goals * ((row, goals) != previous), result]
        else:
            last = ["; ".join(filter(None, (sheet.ratio(row, t) for t in sheet.targets(row))))]
        lines.append([title, sheet.label, *cells, *last])
        previous = row, goals
    return markdown(lines)


def show(results: Results, rows: set[str] | None = None) -> None:
    """Print all rows, or those named."""
    sheets = [Sheet(kernel, tasks, True) for kernel, tasks in results.items() if tasks]
    for table in TABLES:
        chosen = [row for row in table.rows if rows is None or row.name in rows]
        if text := render(Table(table.name, table.unit, chosen), sheets, True):
            print("\n" + text, end="")


def update_page(page: Path, results: Results) -> None:
    """Replace the table after each <!-- table NAME --> line."""
    sheets = [Sheet(kernel, tasks, False) for kernel, tasks in results.items()]
    tables = {table.name: render(table, sheets, False) for table in TABLES}
    pattern = r"(<!-- table (\S+) -->\n)(?:\n*(?:\|.*\n)+)?\n*"
    page.write_text(re.sub(pattern, lambda m: f"{m[1]}\n{tables[m[2]]}\n", page.read_text()))
