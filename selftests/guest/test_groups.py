# SPDX-License-Identifier: GPL-2.0-only
"""stat --by and --value. Their figures are compared with a recording of the same calls."""

import collections
import json
import re
import signal

from harness import (
    MODULE,
    Process,
    Tracer,
    apply,
    drain,
    equal,
    only,
    parse,
    program,
    run,
    sessions,
    set_parameters,
    test,
    tracectl,
    undo,
)

ORDER = "u:order(kind=arg1:s64, name=arg2:str, amount=arg3:s64, colour=colour, callback=arg5:sym)"
SPAN = "u:begin(id=arg1, kind=arg2, amount=arg3:s64) until u:end(id=arg1)"


def orders(name="orders"):
    return program(f"groups/{name}")


def run_json(verb, *options, commands, name="orders"):
    return tracectl(verb, "--format", "json", *options, "--", orders(name), *commands.split())


def stat(*options, **how):
    return parse(run_json("stat", *options, **how).out)


def record(*options, **how):
    """The calls, markers and spans of a run. A call has what its entry and its exit have."""
    events = parse(run_json("trace", *options, **how).out)
    assert not only(events, "lost")
    calls, running = [], {}
    for event in only(events, "entry", "exit", "span"):
        if event["type"] == "exit" and event["tid"] in running:
            running.pop(event["tid"])["ret"] = event["ret"]
            continue
        calls.append(event)
        if event["type"] == "entry":
            running[event["tid"]] = event
    assert calls
    return calls


def field(call, name):
    return call[name.lstrip("$")] if name in ("ret", "$comm", "$stack") else call["args"][name]


def expected(calls, keys, value=None):
    groups = collections.defaultdict(list)
    for call in calls:
        key = json.dumps({name: field(call, name) for name in keys}, sort_keys=True)
        groups[call["name"], key].append(field(call, value) if value else 0)
    return {key: (len(all), sum(all), min(all), max(all)) if value else (len(all),)
            for key, all in groups.items()}


def figures(rows, value=None):
    names = ("count", "total", "min", "max") if value else ("count",)
    found = {(row["name"], json.dumps(row.get("by", {}), sort_keys=True)):
             tuple(row[name] for name in names) for row in rows}
    equal(len(found), len(rows))
    equal({row.get("value") for row in rows}, {value})
    return found


def compare(calls, keys, value, *options, **how):
    """Checks stat against the recording, and returns its rows."""
    rows = stat(*(["--by", ",".join(keys)] if keys else []), *(["--value", value] if value else []),
                *options, **how)
    equal(figures(rows, value), expected(calls, keys, value))
    return rows


def limit_groups(most):
    before = (MODULE / "parameters/max_groups").read_text()
    undo.callback((MODULE / "parameters/max_groups").write_text, before)
    set_parameters(max_groups=most)


def callers(row):
    return [frame["function"] for frame in row["by"]["$stack"]]


@test
def fields_agree_with_a_recording():
    how = {"commands": "fork orders=210"}
    calls = record("--follow", ORDER, **how)
    equal(len(calls), 420)

    for row in compare(calls, ["kind"], None, "--follow", "--sched", ORDER, **how):
        assert 0 <= row["min"] <= row["p50"] <= row["max"] <= row["total"], row
        equal(row["on_cpu"] + row["asleep"] + row["runnable"], row["total"])
    compare(calls, ["name", "$comm"], "amount", "--follow", ORDER, **how)
    compare(calls, ["name"], "ret", "--follow", ORDER, **how)
    rows = compare(calls, ["ret", "colour", "callback"], "amount", "--follow", ORDER, **how)
    equal({row["labels"]["colour"] for row in rows}, {"RED", "GREEN", "BLUE"})
    assert "direct" in {row["by"]["callback"] for row in rows}

    [row] = compare(calls, [], "amount", "--follow", ORDER, **how)
    amounts = sorted(field(call, "amount") for call in calls)
    for percent in 50, 90, 99:
        exact = amounts[-(-len(amounts) * percent // 100) - 1]
        assert abs(row[f"p{percent}"] - exact) <= abs(exact) * 0.07, (percent, exact, row)


@test(jumps="default")
def errors_and_sizes_in_the_kernel():
    how = {"commands": "files"}
    rows = compare(record("sys:openat", **how), ["ret"], None, "sys:openat", **how)
    equal({row["errno"]["ret"]: row["count"] for row in rows if "errno" in row},
          {"ENOENT": 16, "ENOTDIR": 8, "EISDIR": 8})

    rule = "k:vfs_write(size=count)"
    rows = compare(record("--stack", rule, **how), ["$comm", "$stack"], "size", rule, **how)
    equal(len(rows), 2)
    for row in rows:
        assert row["by"]["$stack"][0]["kernel"] and "use_files" in callers(row), row


@test
def stacks_agree_with_a_recording():
    how = {"commands": "fork stacks=15 signal"}
    rule = "--follow", "u:leaf(n=arg1)"
    rows = compare(record("--stack", *rule, **how), ["$stack"], "n", *rule, **how)
    equal(sorted((row["count"], callers(row)[:2]) for row in rows if row["count"] > 2),
          [(10, ["roomy", "make_stacks"]), (10, ["roomy", "roomy"]), (10, ["roomy", "roomy"]),
           (30, ["direct", "make_stacks"]), (30, ["roomy", "stretchy"])])
    assert not any("stack_cut" in row for row in rows)

    short = "--stack-size", 256
    rows = compare(record(*short, *rule, **how), ["$stack"], None, *short, *rule, **how)
    assert any(row.get("stack_cut") for row in rows)


@test(each={"unwind_tables": "orders", "frame_pointers": "orders-fp"})
def leftovers_do_not_fill_the_table(name):
    """Once the stacks have been unwound, thousands of patterns of leftovers take no room."""
    limit_groups(64)
    task = Process(orders(name))
    tracer = Tracer("stat", "--format", "json", "-i", "50ms", "--by", "$stack", "--stack-size",
                    "32k", "-p", task.pid, "u:leaf")
    task.ask("stacks=3")
    tracer.wait_for_count(9)
    task.ask("stacks=900")
    tracer.stop()

    counts = collections.Counter()
    for row in tracer.events():
        assert "other" not in row, row
        counts[tuple(callers(row))] += row["count"]
    equal(sorted(counts.values()), [301, 301, 301, 903, 903])
    assert all("main" in stack for stack in counts)


@test
def keys_leave_the_names_of_earlier_events_alone():
    """The reader meets the keys of the second process before the events of the first."""
    apply("create s", "attach s --comm orders", f"enable s --by '$stack' u:{orders()}:leaf",
          f"enable s --stack --entry-only u:{orders()}:end")
    reader = Process("tracectl", "stream", "s", "--format", "json")
    reader.wait_for("reading session")
    reader.send_signal(signal.SIGSTOP)
    run(orders(), "spans=1")
    run(orders(), "stacks=1")
    reader.send_signal(signal.SIGCONT)
    while (event := json.loads(reader.readline()))["type"] != "entry":
        pass
    equal(event["stack"][0]["function"], "make_spans")


@test
def intervals_add_up():
    whole = expected(record(ORDER, commands="orders=50 orders=120 orders=9"), ["kind"], "amount")
    task = Process(orders())
    tracer = Tracer("stat", "--format", "json", "-i", "50ms", "--by", "kind", "--value", "amount",
                    "-p", task.pid, ORDER)
    for count, so_far in (50, 50), (120, 170), (9, 179):
        task.ask(f"orders={count}")
        tracer.wait_for_count(so_far)
    tracer.stop()

    rows = tracer.events()
    assert len({row["ts"] for row in rows}) >= 3
    for (_, key), figure in whole.items():
        parts = [row for row in rows if row["by"] == json.loads(key)]
        equal((sum(row["count"] for row in parts), sum(row["total"] for row in parts),
               min(row["min"] for row in parts), max(row["max"] for row in parts)), figure)


@test
def what_does_not_fit_is_counted():
    limit_groups(16)
    options = "--by", "kind", "--value", "amount", ORDER
    result = run_json("stat", *options, commands="keys=16")
    equal([row["by"]["kind"] for row in parse(result.out)], list(range(16)))
    assert "max_groups" not in result.err

    result = run_json("stat", "--top", 2, *options, commands="keys=17 keys=40")
    equal([(row["by"], row.get("other"), row["count"], row["total"]) for row in parse(result.out)],
          [({"kind": 0}, None, 2, 2), ({"kind": 1}, None, 2, 4),
           (None, True, 25, 17 + sum(range(17, 41)))])
    assert "max_groups" in result.err and "57 calls counted, 0 lost" in result.err


@test(jumps="forced")
def the_table_holds_its_stated_number():
    text = tracectl("stat", "--by", "kind", "--entry-only", "u:order(kind=arg1)", "--", orders(),
                    "keys=16390").out
    equal(text.count("\n"), 1 + 16384 + 1)
    assert re.search(r" order +16383\n +6 .* order +\(other\)\n$", text), text[-300:]


@test
def spans_agree_with_a_recording():
    how = {"commands": "spans=60"}
    spans = record("--stack", SPAN, **how)
    compare(spans, ["kind", "$stack"], "amount", SPAN, **how)
    [row] = compare(spans, [], None, SPAN, **how)
    assert row["count"] == 60 and 0 < row["min"] <= row["max"] < row["total"]

    limit_groups(16)
    rows = stat("--by", "id", SPAN, **how)
    equal([(row["by"], row["count"]) for row in rows],
          [({"id": i}, 1) for i in range(16)] + [(None, 44)])


@test
def hostile_keys_stay_text():
    how = {"commands": "hostile"}
    calls = record(ORDER, **how)
    rows = compare(calls, ["name"], None, ORDER, **how)
    equal([row["truncated"] for row in rows if "truncated" in row], [["name"]])
    compare(calls, ["kind"], "amount", ORDER, **how)

    text = tracectl("stat", "--by", "name", "--histograms", 0, ORDER, "--", orders(), "hostile").out
    equal(text.count("\n"), 1 + 7)
    assert text.replace("\n", "").isprintable() and r'"line\nbreak"' in text, text


@test
def a_named_session_counts_without_events():
    task = Process(orders())
    apply("create s", f"attach s -p {task.pid}", f"enable s --by kind --value amount '{ORDER}'",
          "enable s --by '$stack' u:leaf", "enable s --stat u:begin", "enable s u:end")
    for command in "orders=70", "stacks=3", "spans=4":
        task.ask(command)

    shown = tracectl("stat", "--session", "s", "--format", "json").out
    rows = parse(shown)
    equal(figures(only(rows, name="order"), "amount"),
          expected(record(ORDER, commands="orders=70"), ["kind"], "amount"))
    equal(sorted(callers(row)[0] for row in only(rows, name="leaf")), ["direct"] + ["roomy"] * 4)
    equal([(row["name"], row["count"]) for row in rows if "by" not in row], [("begin", 4)])
    equal(tracectl("stat", "--session", "s", "--format", "json").out, shown)
    equal({event["name"] for event in only(drain("s"), "entry", "exit")}, {"end"})
    assert "s" in sessions()

    watcher = Process("tracectl", "stat", "--session", "s", "-i", "50ms")
    assert "the last" in watcher.readline()
    task.ask("spans=5")
    counted = re.findall(r"^ +(\d+) .*\d.*  (\w+)$", watcher.stop(), re.MULTILINE)
    equal(({name for _, name in counted}, sum(int(count) for count, _ in counted)), ({"begin"}, 5))


@test(jumps="default")
def nonsense_is_refused():
    apply("create s", "enable s sys:read")
    for arguments, reason in (
        (["--by", "missing", "sys:read"], "missing"),
        (["--value", "name", "sys:read(name=arg2:str)"], "integer"),
        (["--value", "$stack", "sys:read"], "$stack"),
        (["--by", "ret", "--entry-only", "sys:read"], "exit"),
        (["--session", "s"], "counts no calls"),
        (["--session", "gone"], "no session named"),
        (["--session", "s", "--by", "ret"], "--session"),
    ):
        result = tracectl("stat", "-d", 1, *arguments, status=None)
        assert result.status in (1, 2) and reason in result.err and not result.out, result
    equal(list(sessions()), ["s"])
