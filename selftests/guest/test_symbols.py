# SPDX-License-Identifier: GPL-2.0-only
"""Finding what to probe: names, markers, and files as a process sees them."""

import ctypes
import os
import re
import shutil
from pathlib import Path

from cases import results, trace
from harness import (
    KERNEL,
    TOP,
    Process,
    Tracer,
    apply,
    change,
    drain,
    equal,
    only,
    parse,
    program,
    run,
    test,
    tracectl,
    undo,
    wait_until,
)
from machine import changed_code

PYTHON = "/usr/bin/python3"
LIBSTDCXX = "/usr/lib/x86_64-linux-gnu/libstdc++.so.6"


def listing(*arguments, **options):
    return parse(tracectl("list", "--format", "json", *arguments, **options).out)


def attach(server, *rules):
    """What one request does in a running cases/server, and tracectl's messages."""
    tracer = Tracer("trace", "--format", "json", "-p", server.pid, *rules)
    server.ask("call")
    tracer.stop()
    return tracer.events(), tracer.err


def calls(name, rule):
    return only(trace(name, rule)[0], "entry", "exit")


def start(*command):
    server = Process(*command)
    equal(server.ask("call"), "0")
    return server


@test
def cxx_names():
    events, _ = trace("throw", "u:shop::Till::total", 'u:"shop::Till::operator*(int)"',
                      "u:shop::pack")
    equal(results(events, name="shop::Till::total"),
          [100, -1, 102, -3, 104, -5, 106, -7, 108, -9, 7])
    equal([(event["name"], event["ret"]) for event in only(events, "exit")[-3:]],
          [("shop::Till::operator*(int)", 6), ("shop::pack<short>", 3), ("shop::pack<long>", 9)])


@test
def prototypes():
    entry, leave = calls("shapes", "u:typed(*, slot=arg11:s16)")
    assert entry["args"].pop("large").startswith("0x7")
    equal(entry["args"], {"tiny": -1, "text": "A", "ratio": 0.5, "pair": 2, "pair_2": 0.25,
                          "fourth": 4, "fifth": 5, "sixth": 6, "seventh": -7, "slot": -7})
    equal(leave["ret"], 77.75)

    entry = calls("throw", "u:shop::Till::total(*)")[-2]
    equal(list(entry["args"]), ["this", "label", "extra"])
    entry = calls("recover", "u:main.target(*)")[2]
    equal([entry["args"][name] for name in ("n", "label_2", "weight")], [1, 3, 100])


@test(each=["debuglink", "build-id", "minidebug", "address"])
def stripped(way):
    name = "clones-stripped" if way in ("build-id", "address") else f"clones-{way}"
    path, probe = program(f"cases/{name}"), "u:target"
    debug = TOP / "build/programs/cases/clones-debuglink.debug"
    if way == "debuglink":
        shutil.copy(debug, Path(path).parent)
    elif way == "build-id":
        assert "stripped" in tracectl("trace", probe, "--", path, status=125).err
        build_id = re.search(r"Build ID: (..)(\w+)", run("readelf", "-n", path).out)
        place = Path(f"/usr/lib/debug/.build-id/{build_id[1]}/{build_id[2]}.debug")
        place.parent.mkdir(parents=True, exist_ok=True)
        undo.callback(os.unlink, shutil.copy(debug, place))
    elif way == "address":
        probe = f"u:{path}:{listing(program('cases/clones'), 'target')[0]['address']}"
    equal(results(trace(name, probe)[0]), [0, 107, 114, 121])


@test
def versions_and_aliases():
    library = program("cases/libversions.so")
    equal(sorted(entry["name"] for entry in listing(library, "answer")), ["answer", "answer@V1"])
    spellings = {"both": "answer", "old": "answer@V1", "new": "answer@@V2", "aliases": "*greet*"}
    apply(*(line for session, name in spellings.items() for line in
            (f"create {session} --buffer 64k", f"enable {session} 'u:{library}:{name}'",
             f"attach {session} -p {os.getpid()}")))
    dlvsym = ctypes.CDLL(None).dlvsym
    dlvsym.restype = ctypes.CFUNCTYPE(ctypes.c_long)
    handle = ctypes.c_void_p(ctypes.CDLL(library)._handle)
    for name, version in (b"answer", b"V1"), (b"answer", b"V2"), (b"__greet", b"V1"):
        dlvsym(handle, name, version)()
    equal({session: [(event["name"], event["ret"]) for event in only(drain(session), "exit")]
           for session in spellings},
          {"both": [("answer", 1), ("answer", 2)], "old": [("answer@V1", 1)],
           "new": [("answer@@V2", 2)], "aliases": [("greet", 3)]})


@test
def ifunc_of_a_running_process():
    server = start(program("cases/server"))
    events, messages = attach(server, "u:libc:strlen")
    assert "tracing 1 probe" in messages
    assert 5 in results(events)


@test(each=["deleted", "replaced"])
def file_is_gone(how):
    path = os.path.abspath(shutil.copy(program("cases/server"), "server"))
    server = start(path)
    os.unlink(path)
    if how == "replaced":
        shutil.copy(program("cases/tailcall"), path)
    events, messages = attach(server, f"u:{path}:target")
    equal(results(events), [101])
    assert "deleted or replaced" in messages


@test
def overlay_in_another_mount_namespace():
    for directory in "lower", "upper", "work", "mount":
        os.mkdir(directory)
    shutil.copy(program("cases/server"), "lower/app")
    shutil.copy(program("cases/tailcall"), "mount/app")  # what we see at that path
    run("modprobe", "overlay")
    server = start("unshare", "-m", "sh", "-c", "mount -t overlay -o lowerdir=lower,upperdir=upper,"
                   "workdir=work none mount && exec mount/app")
    for file in os.path.abspath("mount/app"), "app":
        equal(results(attach(server, f"u:{file}:target")[0]), [101])
    equal([entry["name"] for entry in listing("-p", server.pid, "cases:*")], ["cases:request"] * 2)


@test
def file_that_overlayfs_copied_up():
    """It has two inode numbers, and is still the file that the process runs."""
    for directory in "lower", "upper", "work", "mount":
        os.mkdir(directory)
    shutil.copy(program("cases/server"), "lower/app")
    run("mount", "-t", "overlay", "-o", "lowerdir=lower,upperdir=upper,workdir=work", "none",
        "mount")
    undo.callback(run, "umount", os.path.abspath("mount"))
    os.utime("mount/app")
    server = start(os.path.abspath("mount/app"))
    tracer = Tracer("trace", "--format", "json", "--stack", "-p", server.pid, "u:target")
    server.ask("call")
    tracer.stop()
    [entry] = only(tracer.events(), "entry")
    assert "main" in [frame.get("function") for frame in entry["stack"]], entry
    equal(server.ask("patch"), "7")
    assert "rewritten" in tracectl("trace", "-p", server.pid, "u:target", status=1).err


@test
def file_rewritten_in_place():
    """It keeps its inode, but the old offsets may now be inside instructions."""
    path = os.path.abspath(shutil.copy(program("cases/server"), "app"))
    apply("create old", f"enable old u:{path}:target")
    with open(path, "ab") as file:
        file.write(b"changed")
    server = start(path)
    tracectl("attach", "old", "-p", server.pid)
    equal(changed_code(server.pid), {})
    assert "written to" in tracectl("trace", "-p", server.pid, "u:target", status=1).err
    apply("destroy old")
    equal(results(attach(server, "u:target")[0]), [101])


@test
def short_name_among_all_processes():
    server = start(os.path.abspath(shutil.copy(program("cases/server"), "nowhere-in-path")))
    tracer = Tracer("trace", "--format", "json", "-a", "u:nowhere-in-path:target")
    server.ask("call")
    tracer.stop()
    equal(results(tracer.events()), [101])


@test
def marker_operands():
    events, _ = trace("usdt_operands", "usdt:cases:*", "u:target")
    equal([(event["name"], event["args"]["arg1"]) for event in only(events, "marker")],
          [("cases:reg", 1111), ("cases:constant", 2222), ("cases:negative", -5),
           ("cases:sib", 3333), ("cases:global", 4444), ("cases:xmm", 2.5)])
    equal(results(events), [5555])


@test
def semaphores():
    server, twin = start(program("cases/server")), start(program("cases/server"))
    apply("create first", f"attach first -p {server.pid}", "enable first usdt:cases:request")
    second = Tracer("trace", "-p", server.pid, "usdt:cases:request")
    assert server.ask("call") != "0"
    equal(twin.ask("call"), "0")
    equal([event["args"]["arg1"] for event in only(drain("first"), "marker")], [1, 2])

    apply(f"detach first -p {server.pid}")
    assert server.ask("call") != "0"
    second.kill()
    wait_until(lambda: server.ask("call") == "0", "the semaphore to fall")
    for on, off in ((f"attach first -p {server.pid}", "disable first usdt:cases:request"),
                    ("enable first usdt:cases:request", "destroy first")):
        apply(on)
        assert server.ask("call") != "0"
        apply(off)
        equal(server.ask("call"), "0")


@test(each={"python": PYTHON, "libstdc++": LIBSTDCXX})
def markers_as_readelf_lists_them(path):
    notes = re.findall(r"Provider: (\S+)\s+Name: (\S+)\s+Location: (\w+), Base: \w+, "
                       r"Semaphore: (\w+)\s+Arguments: ?(.*)", run("readelf", "-n", path).out)
    assert notes
    equal(sorted((entry["name"], int(entry["address"], 16), int(entry.get("semaphore", "0"), 16),
                  entry["arguments"])
                 for entry in only(listing(path, f"{notes[0][0]}:*"), "marker")),
          sorted((f"{provider}:{name}", int(address, 16), int(semaphore, 16), arguments)
                 for provider, name, address, semaphore, arguments in notes))


@test
def markers_of_python_and_libstdcxx():
    out = tracectl("trace", "--format", "json",
                   'usdt:python:function__return(name=arg2:str, line=arg3) if name == "mine"',
                   "--", PYTHON, "-ISc", "def mine():\n pass\nmine(), mine()").out
    equal([event["args"] for event in only(parse(out), "marker")],
          [{"name": "mine", "line": 2}] * 2)
    events, _ = trace("throw", "usdt:libstdc++:libstdcxx:*")
    equal([event["name"] for event in only(events, "marker")],
          ["libstdcxx:throw", "libstdcxx:catch"] * 5)


@test
def every_line_is_a_rule():
    odd = os.path.abspath(shutil.copy(program("cases/throw"), 'my "app": 1*'))
    entries = [*listing(odd), *listing(program("cases/usdt_operands")),
               *listing(program("cases/recover"), "*(*Mutex)*"), *listing("-k", "vfs_[rw]*")]
    apply("create s", *(f"enable s --entry-only '{entry['probe']}'" for entry in entries))
    text = tracectl("list", odd, "*total").out.splitlines()
    equal(len(text), 2)
    assert text[0].endswith(':"shop::Till::total(long)"  long int (Till *this, long int n)'), text


@test
def details_need_no_privilege():
    for name, key, value in (("xray", "sled", "xray"), ("tailcall-patchable", "sled", "patchable"),
                             ("ifunc", "ifunc", True),
                             ("deep", "prototype", "long int (long int n)")):
        equal(listing(program(f"cases/{name}"), "target", user=65534, cwd="/")[0][key], value)
    assert "cannot be probed: " in tracectl("list", program("cases/vex_store"), "target").out


@test
def kernel_module_with_prototypes():
    run("modprobe", "dummy", "numdummies=0")
    undo.callback(run, "rmmod", "dummy")
    equal([entry["probe"] for entry in listing("-k", "dummy:*setup")], ["k:dummy:dummy_setup"])
    out = tracectl("trace", "--format", "json", "k:dummy:dummy_setup(*)",
                   'k:alloc_netdev_mqs(*) if name == "d0"', "--",
                   "ip", "link", "add", "d0", "type", "dummy").out
    outer, inner = only(parse(out), "entry")
    equal((outer["args"]["txqs"], list(inner["args"])), (1, ["dev"]))


@test
def kernel_functions_that_share_a_name():
    namesakes = listing("-k", "m_show")
    assert len(namesakes) > 1
    result = tracectl("trace", "--format", "json", "--entry-only", "k:m_show", "--", "grep", "-c",
                      "", "/proc/modules", "/proc/self/mounts")
    assert f"tracing {len(namesakes)} probes" in result.err
    lines = sum(int(count) for count in re.findall(r"^/proc/\S+:(\d+)$", result.out, re.M))
    assert result.out.count('"type":"entry"') >= lines > 0


@test
def kernel_alias_and_notrace():
    result = tracectl("trace", "--entry-only", "k:__x64_sys_getppid", "--", "sh", "-c", ":")
    assert "__x64_sys_getppid" in result.out
    assert "sched_clock" in tracectl("trace", "k:sched_clock", status=1).err


@test(when=KERNEL != "6.1")
def kernel_addresses_are_hidden():
    setting = Path("/proc/sys/kernel/kptr_restrict")
    change(setting, 2)
    assert "vfs_read" in tracectl("trace", "k:vfs_read", "--", "cat", setting).out


@test
def silence_is_explained():
    deep = program("cases/deep")
    assert "not mapped by any process" in tracectl(
        "trace", f"u:{program('cases/tailcall')}:target", "--", deep).err
    assert "inlined" in tracectl("trace", "u:vanished", "--", program("cases/clones"),
                                 status=125).err
    assert "is inlined in 2 places" in tracectl(
        "trace", "u:target if arg2 > 3", "--", program("cases/clones")).err

    path = os.path.abspath(shutil.copy(program("cases/server"), "server"))
    server = start(path)
    os.unlink(path)
    shutil.copy(deep, path)
    messages = tracectl("trace", "-d", "10ms", f"u:{path}:target").err
    assert f"not the file that runs: process {server.pid}" in messages
