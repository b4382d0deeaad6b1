# SPDX-License-Identifier: GPL-2.0-only
"""Runs the examples of the manual, as they are written there, and checks their answers."""

import json
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

from cookbook import (
    BLOCK,
    COOKBOOK,
    DOCUMENTATION,
    answered,
    finish,
    recipe,
    shell,
    show,
    start,
    watch,
)
from harness import KERNEL, Process, equal, run, test, tracectl, undo, wait_until
from shop import Shop
from store import Store


def ids(text):
    return [int(number) for number in re.findall(r"\bid=(\d+)", text)]


@recipe("Which files does it open, and what fails?")
def files(by_libc, by_kernel):
    out = watch(by_libc, "open")
    assert re.search(r'"/etc/passwd".*= 3\b.*"/etc/shop.conf".*= -1\b', out, re.S)
    failures = watch(by_kernel, "open")
    assert re.search('"/etc/shop.conf".*ENOENT', failures) and "passwd" not in failures


# Each kernel has the members of these two at other offsets.
@recipe("Who opens this file?", jumps="default")
def opener(line):
    names = "shadows", "shadow"
    for name in names:
        Path(name).touch()
    tracer = start(line)
    for name in names:
        Path(name).read_text()
    equal(re.findall(r"(\d+)/\d+ +-> k:do_dentry_open(.*)", finish(tracer)),
          [(str(os.getpid()), '(name="shadow")')])


@recipe("Where does it connect to?", jumps="default")
def connections(line):
    store, tracer = Store(), start(line)
    port = store.ask("replicaof")
    equal(re.findall("-> k:tcp_connect(.*)", finish(tracer)), [f"(to=127.0.0.9, port={port})"])


@recipe("What does it read and write?", jumps="forced")
def buffers(line):
    # The read() that takes the first command may have begun before the trace.
    out = watch(line, "get", "save", "set", server=Store)
    equal(re.findall(r'<- read = (\d+) \(data="(s.*)"\)', out), [("5", "save\\n"), ("4", "set\\n")])
    equal(re.findall("-> write(.*)", out), ['(data="0\\n")'] * 3)
    equal(set(re.findall("-> read(.*)", out)), {"(fd=0)"})


@recipe("Which Redis commands are slow?", jumps="forced")
def slow_commands(line):
    out = watch(line, "get", "get", "get", "save", server=Store)
    # A busy host can make any call slow.
    assert '<- call(cmd="save")' in out and " us>" not in out


# The tests of each source run the next five on every kernel.
@recipe("Does it get to this line, and with what?", when=KERNEL == "6.12", jumps="off")
def source_line(line):
    out = watch(line, "set", "get", server=Store)
    equal(re.findall(r"c.id=(\d+), c.cmd->access=(\w+)", out), [("2", "WRITES"), ("3", "READS")])


@recipe("Which system calls fail?", when=KERNEL == "6.12", jumps="default")
def failing_calls(line):
    out = watch(line, "open")
    assert re.search('openat.*"/etc/shop.conf".*= -ENOENT', out) and "passwd" not in out


@recipe("Who sends this signal?", when=KERNEL == "6.12", jumps="default")
def sender(line):
    shop, tracer = Shop(), start(line)
    shop.kill()
    assert re.search(rf" {os.getpid()}/\d+ .*signal_generate\(sig=9,", finish(tracer))


@recipe("What does this service run?", when=KERNEL == "6.12", jumps="default")
def service(line):
    unit = Path("/sys/fs/cgroup/system.slice/cron.service")
    for group in unit.parent, unit:
        if not group.exists():
            group.mkdir()
            undo.callback(group.rmdir)
    cron = Process("sh")
    cron.ask(f"echo $$ >{unit}/cgroup.procs; echo moved")
    tracer = start(line)
    run("/bin/true", "elsewhere")
    cron.ask("/bin/true --daily; echo done")
    equal(re.findall('argv="(.*?)"', finish(tracer)), ["/bin/true --daily"])


@recipe("Did a slow request compute, sleep or wait for a CPU?", when=KERNEL == "6.12", jumps="off")
def time_off_the_cpu(line):
    out = watch(line, "serve 8")
    assert re.search(r"handle_request\(\) \{\n.*timerfd_create.*\n.*timerfd_settime.*\n.*read", out)
    assert re.match("# DURATION +ON_CPU +ASLEEP +RUNNABLE", out)


@recipe("Who makes large reads?")
def large_reads(line):
    out = watch(line, "read 1048576", "read 2000000")
    assert re.search("shop.*count=2000000.*ksys_read.*load_catalogue.*main", out, re.S)
    equal(out.count("count="), 1)


@recipe("Which kernel function returned this error?")
def kernel_error(line):
    calls = [line for line in watch(line, "connect").splitlines() if "tcp_" in line]
    assert all("ECONNREFUSED" in call for call in calls)
    equal([re.search(r"tcp_\w+", call)[0] for call in calls], ["tcp_sendmsg_locked", "tcp_sendmsg"])


# On 6.1 this is a thousand kretprobes, and a minute.
@recipe("What runs most, and how is its latency spread?", long=KERNEL == "6.1")
def latency(line):
    os.mkdir("disk")
    run("sh", "-ec", "modprobe -a loop ext4; mkfs.ext4 -q image 8M")
    device = run("losetup", "--find", "--show", "image").out.strip()
    undo.callback(subprocess.run, ["losetup", "--detach", device])
    run("mount", device, "disk")
    undo.callback(subprocess.run, ["umount", os.path.abspath("disk")])
    tracer = start(line)
    with open("disk/file", "wb", 0) as file:
        for _ in range(50):
            file.write(b"x")
    wait_until(lambda: "ext4_file_write_iter" in tracer.out, "an interval")
    tracer.stop()
    show(tracer.out)
    rows = [line.split() for line in tracer.out.splitlines() if "ext4_file_write_iter" in line]
    equal(sum(int(row[0]) for row in rows if row[0].isdigit()), 50)


@recipe("Why are some requests slow?")
def slow_requests(line):
    out = watch(line, "serve 20")
    assert re.search(r"handle_request.*\n.*wait_for_stock.*\n.*vfs_read", out)
    assert out.count("handle_request(") < 10


@recipe("Where did the time go?")
def time_spent(block):
    record, reports = block.split("\n", 1)
    watch(record, "serve 20")
    summary = shell(reports)
    show(summary)
    assert re.search(r"\b20\b.* handle_request", summary)
    assert re.search(r"\b1\b.* wait_for_stock", summary)
    assert "wait_for_stock" in "".join(ElementTree.parse("app.svg").getroot().itertext())
    slices = json.loads(Path("app.json").read_text())["traceEvents"]
    equal(sum(s["ph"] in "BX" and s["name"] == "handle_request" for s in slices), 20)


@recipe("What happened just before it went wrong?")
def flight_recorder(before, after):
    shop = Shop()
    os.sched_setaffinity(shop.pid, {0})
    shell(before, PID=shop.pid)
    shop.ask("serve 2000")
    recent = ids(shell(after))
    assert 0 < recent[0] < 1700
    equal(recent, list(range(recent[0], 2000)))


@recipe("How do I give one worker a tracer of its own?")
def handover(follow, move, read):
    shop = Shop()
    shell(follow, PID=shop.pid)
    worker = shop.ask("fork")
    shop.ask("serve 3")
    shell(move, WORKER=worker)
    shop.ask("serve 2")
    server, worker = (shell(line) for line in read.splitlines())
    equal((ids(server), ids(worker)), ([0, 1, 2], [3, 4]))


@test(jumps="default")
def every_recipe_is_tested():
    equal(answered, set(COOKBOOK))


@test
def reference():
    [block] = BLOCK.findall((DOCUMENTATION / "commands.md").read_text())
    out = shell(block, PID=Shop().pid)
    assert re.search(r"^web: .*4 MiB.*\(shop\), following.* open", out, re.S)


@test(when=KERNEL == "6.12", jumps="default")  # nothing in it depends on the kernel
def help_and_man_page():
    """For an ordinary user, an example that is well formed gets as far as the refusal."""
    page = (DOCUMENTATION / "man/tracectl.8").read_text().replace("\\-", "-").replace("\\(aq", "'")
    helps = tracectl("--help").out
    commands = re.findall(r"^  ([a-z]+)  ", helps, re.M)
    equal(len(commands), 17)
    for command in commands:
        text = tracectl(command, "--help").out
        assert text.startswith(f"Usage: tracectl {command}") and "\nExample" in text
        helps += text
    equal([name for name in re.findall(r"--[a-z][-a-z]*", helps) if name not in page], [])

    tool = shutil.copy(shutil.which("tracectl"), os.getcwd())
    examples = re.findall(r"^ *tracectl ((?!list|report|apply|doctor)[^|\n]*)", helps + page, re.M)
    for example in {example for example in examples if example.split()[0] in commands
                    and "[OPTION...]" not in example}:
        words = shlex.split(example.replace("$(pidof redis-server)", "1").split(" -- ")[0])
        assert "CAP_SYS_ADMIN" in run(tool, *words, status=1, user=65534).err
