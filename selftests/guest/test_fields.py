# SPDX-License-Identifier: GPL-2.0-only
"""Fields and predicates that name data: parameters, members, globals, and buffers at the exit.

test_manual.py runs the cookbook's rules of this kind.
"""

import json
import os
import shlex
import socket
from pathlib import Path

from harness import (
    KERNEL,
    TOP,
    Process,
    Tracer,
    apply,
    drain,
    equal,
    only,
    parse,
    program,
    run,
    test,
    tracectl,
)
from store import Store

BUILDS = [
    *(f"members-{c}-O{o}-{dwarf}" for c in ("gcc", "clang") for o in (0, 2) for dwarf in (4, 5)),
    "classes-gcc-O0-4", "classes-gcc-O2-5", "classes-clang-O0-5", "classes-clang-O2-4",
    "orders-0", "orders-2", "tickets",
]
PROBES = {"ledger_add": "libledger.so:ledger_add", "draw": "{path}:ui::Widget::draw"}


def shown_by(path):
    """What a program says that its functions hold: {function: {source: value}}."""
    shown = {}
    for line in run(path).out.splitlines():
        function, source, value = line.split("\t")
        shown.setdefault(function, {})[source] = json.loads(value)
    return shown


def rule_for(path, function, sources):
    probe = PROBES.get(function, "{path}:" + function).format(path=path)
    probe = probe.replace("libledger", f"{os.path.dirname(path)}/libledger")
    return f"u:{probe}({', '.join(f'f{n}={source}' for n, source in enumerate(sources))})"


def trace(path, *rules):
    """The events of a program's run, without its own output, and the messages."""
    result = tracectl("trace", "--format", "json", "-o", "events", *rules, "--", path)
    return parse(Path("events").read_text()), result.err


def check_build(build):
    path = program(f"fields/{build}")
    shown = shown_by(path)
    rules = [rule_for(path, function, sources) for function, sources in shown.items()]
    events = trace(path, *rules)[0]
    wrong = {}
    for function, values in shown.items():
        entry, exit = (event.get("args", {}) for event in only(events, "entry", "exit")
                       if event["name"].split("::")[-1] == function)
        for n, (source, value) in enumerate(values.items()):
            at_exit = "@exit" in source or "ret" in source.replace("secret", "")
            found = (exit if at_exit else entry).pop(f"f{n}", "nothing")
            if found != value:
                wrong[function, source] = (found, value)
        equal((entry, exit), ({}, {}))
    assert shown
    equal(wrong, {})


@test(jumps="forced")
def values():
    check_build("members-gcc-O2-5")


# Nothing that differs between the builds depends on the kernel.
@test(each=[b for b in BUILDS if b != "members-gcc-O2-5"], when=KERNEL == "6.12", jumps="off")
def builds(build):
    check_build(build)


def watch(*arguments):
    return Tracer("trace", "--format", "json", *arguments)


def arguments_of(events, *types, **keys):
    return [event["args"] for event in only(events, *types, **keys) if "args" in event]


@test(jumps="default")
def kernel_globals_casts_and_exits():
    Path("notes").write_text("0123456789")
    tracer = watch(
        "-p", os.getpid(),
        "k:vfs_read(name=file->f_path.dentry->d_name.name, from=*(pos), to=*(pos) @exit,"
        " data=buf:str[ret], inode=((struct file *)arg1)->f_inode->i_ino,"
        " type=file->f_inode->i_sb->s_root->d_inode->i_sb->s_root->d_sb->s_type->name,"
        " lost=((struct file *)file->private_data)->f_inode->i_ino,"
        " release=((struct uts_namespace *)&init_uts_ns)->name.release,"
        ' $pid, $tid, $uid, $comm) if name == "notes"',
        # This is called through a pointer, so no kernel has inlined it.
        "k:inet_dgram_connect(to=uaddr:sockaddr, by=sock->file->f_op->release:sym)")
    with open("notes", "rb", 0) as file:
        file.seek(6)
        file.read(100)
    with socket.socket(type=socket.SOCK_DGRAM) as udp, socket.socket(type=udp.type) as own:
        own.bind(("127.0.0.1", 0))
        udp.connect(own.getsockname())
        port = own.getsockname()[1]
    tracer.stop()
    equal(arguments_of(tracer.events()), [
        {"name": "notes", "from": 6, "inode": os.stat("notes").st_ino, "type": "tmpfs",
         "lost": None, "release": os.uname().release, "$pid": os.getpid(), "$tid": os.getpid(),
         "$uid": 0, "$comm": Path("/proc/self/comm").read_text().strip()},
        {"to": 10, "data": "6789"}, {"to": f"127.0.0.1:{port}", "by": "sock_close"}])


@test(jumps="forced")
def predicates_in_sessions():
    cases = {
        "request->kind == PUT": [1, 4],
        "GET != request->kind && request->id < 3": [1, 2],
        "ret == DROP": [2, 5],
        'request->user->name ~ "Ada*"': [0, 1, 2, 3],
        "!request->user": [4, 5],
        "request->user->age != 0": [0, 1, 2, 3],
        "request->delta == -9 && request->id >= request->at.x": [3, 4, 5],
        'request->ip:ipv4 == "198.51.100.7" && request->port:be16 == 8080 && !id': [0],
        '$comm ~ "members*" && $uid == 0 && served == 41 && id == 5': [5],
        "$duration > 1h": [],
    }
    path = program("fields/members-gcc-O2-5")
    shell = Process("sh", "-c", f"read line; exec {path}")
    apply(*(line for i, predicate in enumerate(cases) for line in (
        f"create s{i} --buffer 16K", f"attach s{i} -p {shell.pid}",
        f"enable s{i} 'u:{path}:handle(id=request->id, request->kind) if {predicate}'")))
    shell.wait()
    text = tracectl("stream", "s0", "--drain").out
    assert "handle(id=1, request->kind=PUT)" in text and "handle = PUT" in text, text
    equal(text.count("handle("), 2)
    for i, (predicate, ids) in list(enumerate(cases.items()))[1:]:
        equal((predicate, arguments_of(drain(f"s{i}"), "entry", "exit")),
              (predicate, [{"id": n, "request->kind": (0, 5, -2)[n % 3]} for n in ids]))


@test(when=KERNEL == "6.12", jumps="off")  # nothing in it depends on the kernel
def globs_skip_what_lacks_a_name():
    path = program("fields/members-gcc-O2-5")
    events, err = trace(path, "u:[cfm]*s(r->id)")
    equal([(event["name"], event["args"]) for event in only(events, "entry")],
          [("chains", {"r->id": 77}), ("formats", {"r->id": 77})])
    assert "skipped 1 of 3 sites" in err and "members" in err, err
    error = tracectl("trace", "u:[cfm]*s(r->levle)", "--", path, status=125).err
    assert "fits none" in error and "struct request" in error and "level" in error, error


@test(when=KERNEL == "6.12", jumps="default")  # nothing in it depends on the kernel
def completion():
    """A line is given as the words that bash makes of it."""
    store = Store()
    cases = {
        ("trace", "sys", ":", "openat"): "openat openat2",
        ("trace", "t", ":", "signal", ":", "signal_g"): "signal_generate",
        ("trace", "--comm", "stor"): "store",
        ("trace", "'u:f(a=p->q:ip"): "u:f(a=p->q:ipv4 u:f(a=p->q:ipv6",
        ("trace", "'u:f if a && $du"): "u:f if a && $duration",
        ("trace", "'u:f(*(p) @"): "u:f(*(p) @exit",
        ("list", "-p", str(store.pid), "--lines", "look"): "lookup",
        ("report", "--weight", "of"): "off-cpu",
    }
    script = f". /usr/share/bash-completion/bash_completion; . {TOP}/ctl/cli/tracectl.bash\n"
    for words in cases:
        line = " ".join(("tracectl", *words)).replace(" : ", ":")
        script += (f"COMP_WORDS=(tracectl {shlex.join(words)}) COMP_CWORD={len(words)}"
                   f" COMP_LINE={shlex.quote(line)} COMP_POINT={len(line)} COMP_WORDBREAKS=' :'\n"
                   '_tracectl; echo "${COMPREPLY[*]}"\n')
    equal(run("bash", "-c", script).out.splitlines(), list(cases.values()))
