# SPDX-License-Identifier: GPL-2.0-only
"""Real recordings, through trace files and every format."""

import json
import os
import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

from harness import TOP, Process, Tracer, equal, only, parse, program, run, test, tracectl, undo
from machine import wait_for_read

NESTED = ("u:main", "u:branch(n=arg1)", "u:leaf(n=arg1)")
BUSY = ("--entry-only", "k:vfs_read(size=arg3)", "--",
        "dd", "if=/dev/zero", "of=/dev/null", "bs=1", "count=10000")


def report(format, *options, path="trace"):
    return tracectl("report", "--format", format, *options, path).out


def functions(tree):
    """The last column of a tree, without its comments."""
    lines = [line.partition("| ")[2] for line in tree.splitlines()[1:]]
    return [line for line in lines if not line.lstrip().startswith("/*")]


@test
def round_trip():
    """What a reader is given live, a snapshot gives to a user with no privilege and no binary."""
    shutil.copy(program("nested"), "app")
    tracectl("apply", "-", input="create s\nattach s -a\n"
             "enable s 'u:./app:*a*(n=arg1)' --stack\n")
    run("./app")
    tracectl("snapshot", "s", "-o", "trace")
    live = parse(tracectl("stream", "s", "--drain", "--format", "json").out)
    os.unlink("app")
    equal(os.stat("trace").st_mode & 0o777, 0o600)

    shutil.copy(shutil.which("tracectl"), ".")
    os.chmod(".", 0o755)
    with open("trace") as trace:
        result = run("sh", "-c", f"./tracectl report --format json - <&{trace.fileno()}",
                     user=65534, pass_fds=[trace.fileno()])
    equal(result.err, "")
    equal(only(parse(result.out), "entry", "exit"), only(live, "entry", "exit"))
    equal(len(only(live, name="leaf")), 40)


@test(each={"0_1_0": "v1.trace", "0_2_0": "v1-0.2.0.trace"})
def kept_file(name):
    """A file of each release still says the same; events may only gain keys."""
    kept = TOP / "selftests/compat" / name
    expected = parse(kept.with_suffix(".json").read_text())
    result = tracectl("report", "--format", "json", kept)
    assert "damaged" not in result.err and "cut short" not in result.err, result.err
    for event, old in zip(parse(result.out), expected, strict=True):
        equal({key: event.get(key) for key in old}, old)


@test
def formats():
    tracectl("record", "-o", "trace", "--zstd", *NESTED, "--", program("nested"))
    events = parse(report("json"))
    (whole,) = (event["duration"] for event in only(events, "exit", name="main"))

    equal(report("JSON"), report("json"))
    tree = functions(report("tree"))
    equal(tree[:5], ["main() {", "  branch(n=0) {", "    leaf(n=0) = 1;", "    leaf(n=1) = 2;",
                     "  } = 3; /* branch */"])
    equal(len(tree), 42)
    equal(re.findall(r"^ *(\d+) .* (\w+) \(nested\)$", report("summary"), re.M),
          [("1", "main"), ("10", "branch"), ("20", "leaf")])

    folded = dict(line.rsplit(" ", 1) for line in report("folded").splitlines())
    equal(list(folded), ["nested;main", "nested;main;branch", "nested;main;branch;leaf"])
    equal(sum(map(int, folded.values())), whole)
    titles = ElementTree.fromstring(report("flamegraph")).findall(".//{*}title")
    equal([title.text.split()[0] for title in titles], ["all", "nested", "main", "branch", "leaf"])

    chrome = json.loads(report("chrome"))["traceEvents"]
    equal([event["args"]["n"] for event in only(chrome, ph="B", name="leaf")], [*range(20)])
    equal([event["args"]["ret"] for event in only(chrome, ph="E", name="leaf")], [*range(1, 21)])

    report("ctf", "-o", "ctf")
    lines = run("babeltrace2", "--clock-cycles", "ctf").out.splitlines()
    equal([int(line[1:21]) for line in lines], [event["ts"] for event in events])


@test
def slow_calls_nest():
    result = tracectl("trace", "--format", "tree", "--slower-than", "1ns", *NESTED,
                      "--", program("nested"))
    tree = functions(result.out)
    equal(tree[:3], ["main() {", "  branch(n=0) {", "    leaf(n=0) = 1;"])
    equal(tree[41:], ["} = 0; /* main */"])


def whole_chunks(path):
    result = tracectl("report", "--format", "summary", path)
    assert "cut short" in result.err, result.err
    return int(result.out.splitlines()[1].split()[0])


@test
def cut_file_and_full_disk():
    tracectl("record", "-o", "trace", *BUSY)
    os.truncate("trace", os.path.getsize("trace") - 70000)
    assert 4000 < whole_chunks("trace") < 7200

    os.mkdir("small")
    run("mount", "-t", "tmpfs", "-o", "size=100k", "tmpfs", "small")
    undo.callback(run, "umount", Path("small").absolute())
    result = tracectl("record", "-o", "small/trace", *BUSY, status=None)
    assert result.status and "No space left" in result.err, result
    assert 1000 < whole_chunks("small/trace") < 4300


@test
def hostile_text():
    tracectl("record", "-o", "trace", "u:evil*(text=arg1:str)", "--", program("hostile"))
    (entry,) = only(parse(report("json")), "entry")
    equal(entry["comm"], '<"\033[2J\n\ufffd;')
    equal(entry["name"], "evil</text>&\033[2J\ufffd")
    equal(entry["args"]["text"], '"\\</script>\033]0;title\a\n\ufffd\x9b caf\xe9')

    report("ctf", "-o", "ctf")
    texts = {format: report(format)
             for format in ("text", "tree", "summary", "folded", "flamegraph", "chrome")}
    texts["ctf"] = run("babeltrace2", "ctf").out
    for format, text in texts.items():
        assert "evil" in text and text.replace("\n", "").replace("\t", "").isprintable(), format
    json.loads(texts["chrome"])
    ElementTree.fromstring(texts["flamegraph"])


@test(jumps="forced")
def cuts_leave_what_they_leave_live():
    def calls(text):
        return [[event.get(key) for key in ("type", "name", "args", "ret")]
                for event in only(parse(text), "entry", "exit")]

    tracectl("record", "-o", "trace", *NESTED, "--", program("nested"))
    live = tracectl("trace", "--format", "json", "--slower-than", "1ns", "--under", NESTED[1],
                    NESTED[2], "--", program("nested"))
    cut = calls(report("json", "--under", "branch", "--slower-than", "1ns"))
    equal(cut, calls(live.out))
    equal(len(cut), 40)

    folded = ["main() {", "  branch(n=*) { /* 10 times */", "    leaf(n=*) = *; /* 20 times */",
              "  } = *; /* branch */", "} = 0; /* main */"]
    equal(functions(report("tree", "--fold")), folded)


@test(jumps="off")
def a_stream_folds():
    tracectl("apply", "-", input=f"create s\nattach s -a\nenable s 'u:{program('nested')}:leaf'\n")
    run(program("nested"))
    tree = functions(tracectl("stream", "s", "--drain", "--format", "tree", "--fold").out)
    equal(tree, ["leaf() = *; /* 20 times */"])


@test(jumps="forced")
def a_throw_ends_a_root():
    tracectl("record", "-o", "trace", "u:main", "u:fail", "u:recover",
             "--", program("output/after_throw"))
    equal(report("folded", "--under", "fail", "--weight", "calls"), "after_throw;fail 3\n")


@test(jumps="off")
def numbered_files_read_alone_and_together():
    """The writer copies these events from the rings in bulk."""
    tracectl("record", "-o", "app.trace", "--max-size", "64k", *BUSY[1:-1], "count=3000")
    paths = sorted(Path().glob("app.*.trace"))
    assert len(paths) > 2 and max(path.stat().st_size for path in paths) <= 65536, paths

    together = tracectl("report", "--format", "json", *reversed(paths))
    equal(together.err, "")
    equal("".join(report("json", path=path) for path in paths), together.out)
    equal(together.out.count('"args":{"size":1}'), 3000)
    tree = functions(tracectl("report", "--format", "tree", "--fold", *paths).out)
    equal(tree[-1], "k:vfs_read(size=1) = 1; /* 3000 times */")


@test(jumps="forced")
def open_calls_and_leaks_of_a_file():
    rule = "u:branch(size=arg1) until u:main(size=arg1) on size"
    tracectl("record", "-o", "trace", "--open", "--stack", rule, "--", program("nested"))
    (leak,) = only(parse(report("json", "--open")), "open")
    equal((leak["name"], leak["count"], leak["total"]), ("branch", 10, 45))
    assert report("folded").endswith(";main;branch 45\n"), report("folded")

    cat = Process("cat")
    tracer = Tracer("record", "-o", "trace", "-p", cat.pid, "sys:read(fd=arg1)")
    cat.ask("line")
    wait_for_read(cat.pid)
    tracer.stop()
    (call,) = only(parse(report("json", "--open")), "open")
    equal(call["args"], {"fd": 0})
    equal(functions(report("tree", "--slower-than", "1ns"))[-1],
          "sys:read(fd=0); /* still running */")
