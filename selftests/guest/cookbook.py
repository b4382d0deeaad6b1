# SPDX-License-Identifier: GPL-2.0-only
"""Takes the commands of the cookbook's recipes, for the tests that run them."""

import os
import re
import shlex

from harness import TOP, Tracer, run, test
from shop import Shop

DOCUMENTATION = TOP / "Documentation"
BLOCK = re.compile(r"^```sh\n(.*?)^```", re.M | re.S)
COOKBOOK = {section.split("\n")[0]: BLOCK.findall(section)
            for section in (DOCUMENTATION / "cookbook.md").read_text().split("\n## ")[1:]}
answered = set()


def recipe(question, **options):
    """Registers a test, which is given the blocks of commands under that heading."""
    def register(function):
        def check():
            function(*COOKBOOK[question])

        answered.add(question)
        check.__name__, check.__module__ = function.__name__, function.__module__
        return test(check, timeout=180, **options)

    return register


def shell(block, **variables):
    return run("sh", "-ec", block, env=os.environ | {k: str(v) for k, v in variables.items()}).out


def start(line, pid=None):
    return Tracer(*shlex.split(line.replace("\\\n", "").replace("$PID", str(pid)))[1:])


def watch(line, *commands, server=Shop):
    """What the line prints while a server carries out the commands."""
    process = server()
    tracer = start(line, process.pid)
    for command in commands:
        process.ask(command)
    return finish(tracer)


def finish(tracer):
    tracer.stop()
    show(tracer.out)
    return tracer.out


def show(text):
    """The cookbook's sample output comes from here."""
    if os.environ.get("TRACECTL_VERBOSE"):
        print(re.sub("(?m)^", "# ", text))
