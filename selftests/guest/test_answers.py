# SPDX-License-Identifier: GPL-2.0-only
"""Fields, the filters that run in the kernel, and stat."""

import os

from harness import (
    Tracer,
    apply,
    drain,
    equal,
    only,
    parse,
    program,
    sessions,
    test,
    tracectl,
    undo,
    wait_until,
)
from shop import Shop, traced

NAMES = ("apple", "pear", "plum")


@test
def fields():
    events = traced(
        "fields",
        "u:restock(id=*(arg1):s32, stock=*(arg1+4):s16, name=*(arg1+8):str, raw=arg1:bytes6,"
        " next=*(*(arg1+16)+8):str, beyond=*(*(*(arg1+16)+16)), arg2:s8, byte=arg2:u8,"
        " arg3:x16, arg4:ptr, arg7, arg8:s32)",
        "u:price(net=arg1:f64, count=arg1:s32, tax=arg2:f32, ret:f64)", "u:label(text=arg1:str)")
    restock, price, *labels = only(events, "entry")
    equal(restock["args"], {
        "id": 7, "stock": -2, "name": "apple", "raw": "07000000feff", "next": "pear",
        "beyond": None, "arg2": -3, "byte": 253, "arg3": "0xffff", "arg4": "0x4", "arg7": -7,
        "arg8": 8})
    equal(price["args"], {"net": 1.5, "count": 3, "tax": 0.25})
    equal(only(events, "exit", name="price")[0]["ret"], 4.75)

    null, empty, hostile, long, untouched = (label["args"]["text"] for label in labels)
    equal((null, empty, hostile, untouched), (None, "", 'a "b"\n\033[2J\ufffd', "untouched"))
    equal(set(long), {"x"})
    equal([label.get("truncated") for label in labels], [None, None, None, ["text"], None])


@test
def prototype():
    entry, exit = traced("sell 1", "u:sell(*)")
    equal((entry["args"], exit["ret"]), ({"n": 0, "name": "apple", "flags": 1}, 0))
    entry, exit = traced("read 12345", "k:vfs_read(*) if count == 12345")
    equal(list(entry["args"]), ["file", "buf", "count", "pos"])
    equal((entry["args"]["count"], exit["ret"]), (12345, 12345))


@test
def predicates():
    cases = {
        "n == 3": lambda n: n == 3,
        "n != 3 && n <= 5": lambda n: n != 3 and n <= 5,
        "n > -1 && n < 2 || n >= 28": lambda n: n < 2 or n >= 28,
        "!(n > 4 || n == 1)": lambda n: n <= 4 and n != 1,
        "arg3 & 0x6": lambda n: n % 4 in (1, 2),
        'name == "pear"': lambda n: n % 3 == 1,
        'name ~ "p*" && name != "pear"': lambda n: n % 3 == 2,
        "*(arg1) == 0 || *(arg1) != 0": lambda n: False,
        "ret == -ENOENT && n > 10": lambda n: n in (19, 29),
    }
    shop = Shop()
    apply(*(line for i, predicate in enumerate(cases) for line in (
        f"create s{i} --buffer 16K", f"attach s{i} -p {shop.pid}",
        f"enable s{i} 'u:sell(n=arg1, name=arg2:str) if {predicate}'")))
    shop.ask("sell 30")
    status = sessions()
    for i, (predicate, holds) in enumerate(cases.items()):
        events = only(drain(f"s{i}"), "entry", "exit")
        wanted = [{"n": n, "name": NAMES[n % 3]} for n in range(30) if holds(n)]
        equal([event["args"] for event in events if "args" in event], wanted)
        equal(len(events), len(wanted) * (1 if "ret" in predicate else 2))
        equal(status[f"s{i}"]["hits"], len(wanted))


@test
def filtered_calls_touch_no_ring():
    shop = Shop()
    apply("create s --buffer 4K", f"attach s -p {shop.pid}",
          "enable s 'u:sell(arg1) if arg1 == 1999'", "enable s --slower-than 1m u:nest")
    shop.ask("nest 200")
    shop.ask("sell 2000")
    equal([event["type"] for event in only(drain("s"), "entry", "exit", "lost")], ["entry", "exit"])


@test
def slower_than():
    events = traced("serve 100", "--slower-than", "40ms", "u:handle_request(id=arg1)")
    assert all(event["type"] == "exit" and event["duration"] >= 40e6 for event in events)
    # A busy host can make any call slow, but not most.
    assert {"id": 7} in [event["args"] for event in events] and len(events) < 20


@test
def sample():
    undo.callback(os.sched_setaffinity, 0, os.sched_getaffinity(0))
    os.sched_setaffinity(0, {0})
    events = traced("sell 1000", "--sample", 10, "u:sell(n=arg1) if n >= 500")
    kept = [event["args"]["n"] for event in only(events, "entry")]
    equal(kept, list(range(kept[0], 1000, 10)))
    equal((len(kept), len(only(events, "exit"))), (50, 50))


@test
def max_rate():
    shop = Shop()
    apply("create s", f"attach s -p {shop.pid}", "enable s --max-rate 50 u:sell u:nest")
    tracer = Tracer("trace", "-p", shop.pid, "--max-rate", 50, "u:sell")
    shop.ask("sell 5000")
    shop.ask("nest 3")
    tracer.stop()
    assert "sell was switched off" in tracer.err

    events = drain("s")
    equal([event["name"] for event in only(events, "throttle")], ["sell"])
    assert 50 <= len(only(events, "entry", name="sell")) < 1000
    equal(len(only(events, "entry", name="nest")), 3)
    equal({probe["name"]: probe["state"] for probe in sessions()["s"]["probes"]},
          {"sell": "throttled", "nest": "enabled"})
    assert "sell  (throttled" in tracectl("status").out

    tracectl("enable", "s", "u:sell")
    shop.ask("sell 100")
    equal(len(only(drain("s"), "entry")), 100)


@test
def stat():
    shop = Shop()
    apply("create exact", f"attach exact -p {shop.pid}", "enable exact u:pack")
    tracer = Tracer("stat", "--format", "json", "-p", shop.pid, "u:pack", "u:nest", "u:label",
                    "u:sell if arg1 < 30")
    for command in "pack 100", "nest 200", "sell 50":
        shop.ask(command)
    shop.wait()
    tracer.wait()
    rows = tracer.events()
    equal([(row["name"], row["count"]) for row in rows],
          [("nest", 200), ("pack", 100), ("sell", 30)])
    assert "330 calls counted, 0 lost" in tracer.err

    pack, exact = rows[1], sorted(event["duration"] for event in only(drain("exact"), "exit"))
    wanted = {"p50": exact[49], "p99": exact[98], "max": exact[99], "total": sum(exact)}
    for key, value in wanted.items():
        assert abs(pack[key] - value) <= value / 10, (key, value)
    assert 100_000 <= pack["min"] <= pack["p50"]


@test
def stat_intervals():
    shop = Shop()
    tracer = Tracer("stat", "-i", "100ms", "--format", "json", "-p", shop.pid, "u:pack", "u:sell")
    shop.ask("pack 20")
    wait_until(lambda: tracer.out, "an interval")
    shop.ask("sell 7")
    # Each of these is alone in its interval, where its bucket reaches beyond the total.
    for so_far in range(27, 32):
        tracer.wait_for_count(so_far)
        shop.ask("pack 1")
    tracer.stop()
    rows = tracer.events()
    assert len({row["ts"] for row in rows}) > 1
    for name, calls in ("pack", 25), ("sell", 7):
        equal(sum(row["count"] for row in rows if row["name"] == name), calls)
    # A call may be counted in one interval and timed in the next.
    timed = [row for row in rows if row["total"] is not None]
    assert timed and all(row["min"] <= row["max"] <= row["total"] for row in timed)


@test
def stat_of_entries():
    result = tracectl("stat", "--format", "json", "--entry-only", "--top", 1, "u:sell", "u:nest",
                      "--", program("shop"), "sell 9", "nest 4")
    equal([(row["name"], row["count"]) for row in parse(result.out)], [("sell", 9)])
