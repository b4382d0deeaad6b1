# SPDX-License-Identifier: GPL-2.0-only
"""Real programs, with every function traced, give the output that they give untraced."""

import re
import shutil
import signal
from pathlib import Path

from harness import Process, Tracer, apply, equal, note, program, run, sessions, tracectl
from hot import REASONS, assert_mostly_jumps, test
from machine import changed_code
from servers import POSTGRES, Redis


def trace_everything(pid, *files):
    """The events go through the whole event path, and are then overwritten."""
    rules = " ".join(f"'u:{file}:*(arg1)'" for file in files)
    apply("create s --on-full overwrite", f"attach s -p {pid} -f", f"enable s {rules}")


def totals(session="s"):
    """The number of probes, of their hits, of hits by jump, and of probes that had such a hit."""
    probes = sessions()[session]["probes"]
    found = (len(probes), sum(probe["hits"] for probe in probes),
             sum(probe["jumps"] for probe in probes), sum(probe["jumps"] > 0 for probe in probes))
    note(f"probes, hits, jumps, probes with jumps: {found}")
    return found


def assert_traced_by_jump(least_probes, least_jumping, share):
    probes, hits, jumps, jumping = totals()
    assert probes > least_probes and jumping > least_jumping, (probes, jumping)
    assert_mostly_jumps(hits, jumps, share)


@test(timeout=240, jumps="default")
def redis_with_stat():
    server = Redis()
    expected = server.benchmark(400)
    tracer = Tracer("stat", "--format", "json", "-p", server.pid, "u:*")
    session, = sessions()
    equal(server.benchmark(400), expected)
    _, hits, jumps, _ = totals(session)
    equal(server.benchmark(400), expected)
    probes, more_hits, more_jumps, _ = totals(session)
    tracer.stop()
    assert probes > 2000
    assert_mostly_jumps(more_hits - hits, more_jumps - jumps)
    equal({entry["name"]: entry["count"] for entry in tracer.events()}["incrCommand"], 800)
    equal(changed_code(server.pid), {})


@test(timeout=240)
def redis():
    server = Redis()
    expected = server.benchmark(80)
    trace_everything(server.pid, f"/proc/{server.pid}/exe", "libc")
    equal(server.benchmark(80), expected)
    assert_traced_by_jump(3000, 200, 0.8)
    tracectl("destroy", "s")
    equal(changed_code(server.pid), {})
    equal(server.benchmark(80), expected)


# It saves what the transactions of pgbench have done, and undoes them.
SUMMARY = """
COPY (SELECT tid, bid, aid, delta, abalance, tbalance, bbalance FROM pgbench_history
      JOIN pgbench_accounts USING (aid, bid) JOIN pgbench_tellers USING (tid, bid)
      JOIN pgbench_branches USING (bid) ORDER BY aid, delta) TO '{}';
UPDATE pgbench_accounts SET abalance = 0 WHERE aid = ANY (ARRAY (SELECT aid FROM pgbench_history));
UPDATE pgbench_tellers SET tbalance = 0;
UPDATE pgbench_branches SET bbalance = 0;
DELETE FROM pgbench_history;
"""


@test(timeout=240)
def postgres():
    """The copy of the cluster belongs to root, and leaves out the templates, databases 1 and 4."""
    programs, here = POSTGRES / "usr/lib/postgresql/15/bin", Path.cwd()
    assert programs.exists(), "run scripts/fetch-postgres"
    shutil.copytree(POSTGRES / "data", "data", ignore=shutil.ignore_patterns("4", "1"))
    server = Process("unshare", "--map-user=1000", "--map-group=1000", programs / "postgres",
                     "-D", "data", "-k", here, "-h", "", "-F", "-c", "autovacuum=off",
                     "-c", "jit=off", "-c", "shared_buffers=4MB", "-c", "max_connections=8")
    server.wait_for("ready to accept connections")
    Path("summary.sql").write_text(SUMMARY.format(here / "summary"))

    def pgbench(*options):
        return run(programs / "pgbench", "-n", "-h", here, "-U", "postgres", *options,
                   "postgres").out

    def benchmark():
        assert "processed: 20/20" in pgbench("--random-seed", 1, "-c", 2, "-t", 10)
        pgbench("-t", 1, "-f", "summary.sql")
        return Path("summary").read_text()

    expected = benchmark()
    equal(len(expected.splitlines()), 20)
    trace_everything(server.pid, programs / "postgres")
    equal(benchmark(), expected)
    assert_traced_by_jump(5000, 1000, 0.8)
    tracectl("destroy", "s")
    equal(changed_code(server.pid), {})
    server.stop(signal.SIGINT)
    assert not re.search("ERROR|FATAL|PANIC|terminated by", server.err), server.err


SCRIPT = """
import _thread, os, sys

def work(seed):
    words = sorted(str(n * seed % 1009) for n in range(300))
    try:
        return len(set(words)) / (seed % 2)
    except ZeroDivisionError as error:
        return f"{error}: {sum(map(float, words)) ** 0.5:.9f} {3 ** 200 % 1000003}"

def in_thread():
    print(work(7), flush=True)
    done.release()

done = _thread.allocate_lock()
done.acquire()
_thread.start_new_thread(in_thread, ())
done.acquire()
if not os.fork():
    print(work(8), flush=True)
    os._exit(3)
print(os.wait()[1], work(10))
"""


def from_its_start(command, *files):
    """Runs a command untraced, and then with every function of these files traced."""
    expected = run(*command).out
    assert expected
    shell = Process("sh", "-c", 'read line; exec "$@"', "sh", *command)
    trace_everything(shell.pid, *files)
    shell.send("go")
    equal(shell.wait(), expected)


@test(timeout=240)
def python():
    Path("script.py").write_text(SCRIPT)
    from_its_start(["/usr/bin/python3", "-IS", "script.py"], "/usr/bin/python3", "libc")
    assert_traced_by_jump(2000, 300, 0.7)


@test(timeout=240)
def java():
    """A JVM acts on the addresses of its faults, and stops its threads at any moment."""
    shutil.copy(program("jumps/Churn.class"), ".")
    java = Process("java", "-Xshare:auto", "-Xmx32m", "-XX:+UseSerialGC", "-XX:-UsePerfData",
                   "-XX:TieredStopAtLevel=1", "-cp", ".", "Churn")
    equal(java.readline(), "ready")
    expected = java.ask("work")
    trace_everything(java.pid, "libjvm", "libc")
    equal(java.ask("work"), expected)
    assert_traced_by_jump(20000, 500, 0.7)
    tracectl("destroy", "s")
    equal(changed_code(java.pid), {})
    equal(java.ask("work"), expected)
    java.wait()


@test(timeout=240)
def go():
    """Its stacks are small and move, so its sites stay traps."""
    from_its_start([program("jumps/churn")], program("jumps/churn"))
    probes = sessions()["s"]["probes"]
    descend = next(probe for probe in probes if probe["name"] == "main.descend")
    equal(descend["hits"], 101 + 102 + 103 + 104)
    assert len(probes) > 1000 and REASONS["go"] in descend["trap"]
    equal(sum(probe["jumps"] for probe in probes), 0)
