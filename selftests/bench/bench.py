# SPDX-License-Identifier: GPL-2.0-only
"""Chooses what to measure, has runner.py measure it, and keeps the results. See scripts/bench."""

import argparse
import fnmatch
import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_args

import tables
from experiment import Machine
from machine import CACHE, TOP, run
from runner import EXPERIMENTS

OUT = TOP / "build/bench"
PUBLISHED = TOP / "selftests/bench/results.json"
PAGE = TOP / "Documentation/performance.md"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/bench", usage="see --help", add_help=False)
    parser.add_argument("--kernel", action="append", choices=["6.12", "newest"])
    parser.add_argument("--tool", action="append")
    for flag in ("--native", "--no-task-work", "--list", "--show", "--publish"):
        parser.add_argument(flag, action="store_true")
    parser.add_argument("globs", nargs="*")
    options = parser.parse_intermixed_args()

    for glob in options.globs:
        if not fnmatch.filter(EXPERIMENTS, glob):
            parser.error(f"no experiment matches '{glob}': try --list")
    if options.native and (options.kernel or options.publish):
        parser.error("--native goes with neither --kernel nor --publish")
    if options.no_task_work and (options.native or options.publish):
        parser.error("--no-task-work goes with neither --native nor --publish")
    options.tasks = [
        f"{name}:{tool}"
        for name, experiment in EXPERIMENTS.items()
        if any(fnmatch.fnmatch(name, glob) for glob in options.globs or ["*"])
        if not (options.native and experiment.unloads_module)
        for tool in experiment.tools
        if tool in (options.tool or [tool])
    ]
    for tool in options.tool or []:
        if not any(task.endswith(f":{tool}") for task in options.tasks):
            parser.error(f"none of these experiments measures '{tool}': try --list")
    if not options.tasks:
        parser.error("these experiments unload the module, and run only in a guest")
    return options


def launcher(kernel: str, machine: Machine, tasks: list[str], variant: list[str]) -> list[str]:
    if kernel in ("native", "host"):
        return []
    options = ["--kernel", kernel, "--out", str(OUT / "out"), "--timeout", "330", *variant]
    if machine == "counted":
        options.append("--icount")
    if not any(task.endswith(":tracectl") for task in tasks):
        options += ["--no-module", "--no-build"]
    settings = [f"BENCH_CACHE={CACHE}", f"BENCH_MACHINE={machine}"]
    return [str(TOP / "scripts/vm"), *options, "env", *settings]


def measure(kernel: str, tasks: list[str], variant: list[str]) -> Iterator[dict[str, Any]]:
    """Yield the runner's line for each task, starting it as often as that takes."""
    log = OUT / f"out/log-{os.getpid()}"
    log.parent.mkdir(parents=True, exist_ok=True)
    runner = [sys.executable, str(Path(__file__).with_name("runner.py")), str(log)]
    for machine in get_args(Machine):
        if kernel != "native" and (kernel == "host") != (machine == "host"):
            continue
        left = [task for task in tasks if EXPERIMENTS[task.split(":")[0]].machine == machine]
        while left:
            log.write_text("")
            command = [*launcher(kernel, machine, left, variant), *runner, *left]
            status = subprocess.run(command).returncode
            lines = [json.loads(line) for line in log.read_text().splitlines()]
            log.unlink()
            if status:  # A kernel that has warned is not to be believed.
                sys.exit(f"bench: the run on {kernel} ended with status {status}")
            yield from lines
            left = left[len(lines) :]


def load(path: Path) -> tables.Results:
    return json.loads(path.read_text()) if path.exists() else {}


def save(path: Path, results: tables.Results) -> None:
    """One line for each result, so that a diff shows what changed."""
    kernels = (
        f'"{kernel}": {{\n'
        + ",\n".join(f'  "{task}": {json.dumps(result)}' for task, result in sorted(tasks.items()))
        + "\n}"
        for kernel, tasks in sorted(results.items())
    )
    path.write_text("{" + ",\n".join(kernels) + "}\n")


def main() -> int:
    options = parse_arguments()
    if options.list:
        for experiment in EXPERIMENTS.values():
            print(f"{experiment.name:20}{' '.join(experiment.tools)}")
        return 0

    variant = ["--no-task-work"] if options.no_task_work else []
    path = OUT / ("native.json" if options.native else
                  "no-task-work.json" if variant else "results.json")
    results = load(path)
    if options.show or options.publish:
        if not results:
            sys.exit("bench: nothing has been measured yet")
        tables.show(results)
        if options.publish:
            save(PUBLISHED, results)
            tables.update_page(PAGE, results)
        return 0

    began = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    commit = run("sh", "-c", f"git -C '{TOP}' rev-parse --short HEAD || echo unknown").strip()
    kernels = ["native"] if options.native else [*(options.kernel or ["6.12", "newest"]), "host"]
    rows: set[str] = set()
    failed = []
    for kernel in kernels:
        for line in measure(kernel, options.tasks, variant):
            results = load(path)
            kept = results.setdefault(kernel, {})
            kept.pop(line["task"], None)
            if "error" in line:
                failed.append(f"{line['task']} on {kernel}")
            else:
                figures = {row: round(value, 3) for row, value in line["figures"].items()}
                kept[line["task"]] = tables.Result(
                    run=began, commit=commit, release=line["release"], figures=figures
                )
                rows.update(figures)
            save(path, results)

    tables.show({kernel: results.get(kernel, {}) for kernel in kernels}, rows)
    print(f"\nResults are in {path}. † marks a figure from an earlier run.")
    if failed:
        print(f"bench: failed: {', '.join(failed)}", file=sys.stderr)
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
