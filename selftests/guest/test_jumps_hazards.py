# SPDX-License-Identifier: GPL-2.0-only
"""What a program can do to a jump: it must not be able to tell, nor lose an event."""

import os
import resource
import signal
import struct
from pathlib import Path

from harness import (
    KERNEL,
    SLOWDOWN,
    Process,
    apply,
    change,
    drain,
    equal,
    only,
    parse,
    program,
    run,
    tracectl,
    wait_until,
)
from hot import (
    FIELDS,
    JUMP,
    LAYOUTS,
    REASONS,
    Hot,
    all_arrived,
    assert_mostly_jumps,
    assert_same,
    by_jump,
    by_trap,
    calls_of,
    jump_mappings,
    peek,
    probes,
    repeat_until,
    start,
    stays_a_trap,
    symbols,
    test,
)
from machine import PAGE, changed_code
from workload import numbers, save, tally

ALARMS = f"alarms {300 * SLOWDOWN}"
NO_READER = "--buffer 4K --on-full overwrite"
SMALL_STACK = 256 << 10, 256 << 10  # keeps a core dump small
SECURITY_MODULES = Path("/sys/kernel/security/lsm")
HAS_BPF_LSM = SECURITY_MODULES.exists() and "bpf" in SECURITY_MODULES.read_text()
HAS_SHADOW_STACKS = "user_shstk" in Path("/proc/cpuinfo").read_text()


@test(each=LAYOUTS)
def state_at_a_marker(layout):
    """The flags and the red zone are live there. Signals have the thread put back."""
    hot = Hot(layout)
    apply(f"create s {NO_READER}", f"attach s -p {hot.pid}", "enable s usdt:hot:live")
    hot.heat("around_marker", command="state_at_marker 1")
    with by_jump("hot:live"):
        hot.do("state_at_marker 1000", ALARMS, "state_at_marker 20000")
    assert hot.do("alarms 0")


@test(each=LAYOUTS)
def state_at_an_entry_and_an_exit(layout):
    hot = Hot(layout)
    apply(f"create s {NO_READER}", f"attach s -p {hot.pid}",
          "enable s 'u:frameless(arg1, arg2, arg3, arg4, arg5, arg6)'")
    hot.heat("frameless", command="state_at_call 1")
    with by_jump("frameless"):
        hot.do("state_at_call 1000", ALARMS, "state_at_call 20000")
    assert hot.do("alarms 0")


@test(each={"plain": "amid", "nop5": "nop5"})
def state_at_any_instruction(label):
    hot = Hot()
    address = symbols("pie")["around_marker"][0] + symbols("pie")[label][0]
    apply(f"create s {NO_READER}", f"attach s -p {hot.pid}",
          f"enable s --entry-only u:{hot.path}:{address:#x}")
    name, = probes()
    with by_trap(name, reason="no_function"):
        hot.do("state_at_marker 200")


@test(each=["nop5", "jmp5", "lea5"])
def five_byte_nop_is_refused_where_it_may_become_a_call(label):
    """Under an old release number, the newest kernel looks like one with that backported."""
    address = symbols("pie")["around_marker"][0] + symbols("pie")[label][0]
    hot = Hot()
    apply("create s", f"attach s -p {hot.pid}")
    refused = KERNEL == "newest"
    result = run("setarch", "--uname-2.6", "tracectl", "enable", "s", "--entry-only",
                 f"u:{hot.path}:{address:#x}", status=int(refused))
    equal("a five-byte nop" in result.err, refused)
    equal(bool(changed_code(hot.pid)), not refused)


@test(each=LAYOUTS)
def state_at_a_loop_head(layout):
    """The entry is hit at each turn, with live flags and red zone, and counts once."""
    hot = Hot(layout)
    apply("create s", f"attach s -p {hot.pid}", "enable s 'u:loop_head(n=arg2)'")
    hot.heat("loop_head", command="state_at_loop 1")
    equal(hot.code("loop_head")[:4], JUMP)
    drain("s")
    with by_jump("loop_head"):
        hot.do(ALARMS, "state_at_loop 2000", "alarms 0")
    events = calls_of()
    equal([event["type"] for event in events], ["entry", "exit"] * 2000)
    equal(numbers(events), list(range(2000)))


@test(each=LAYOUTS)
def branch_into_a_window(layout):
    """It passes the entry by, so there is no event."""
    hot = start(layout=layout)
    drain("s")
    hot.do(ALARMS, "call_into_plain 500", "alarms 0")
    equal((calls_of(), hot.jumps("plain")), ([], 2))


@test(each=LAYOUTS)
def displaced_instruction_faults(layout):
    """The handler checks the addresses that it is given, and resumes within the window."""
    functions = "loads_first", "loads_second", "divides"

    def trace(session, options):
        hot = Hot(layout)
        apply(f"create {session}", f"attach {session} -p {hot.pid}",
              f"enable {session} {options} " + " ".join(f"'u:{f}(ret:s32)'" for f in functions))
        return hot

    def story(hot, session):
        drain(session)
        hot.do("faults 50")
        return [(event["type"], event["name"], event.get("ret")) for event in calls_of(session)]

    hot = trace("s", "")
    hot.heat(*functions, command="faults 1")
    equal([hot.code(function)[:4] for function in functions], [JUMP] * 3)
    with by_jump(*functions):
        events = story(hot, "s")
    equal(events.count(("exit", "divides", 42)), 100)
    assert_same(events, story(trace("t", "--no-jumps"), "t"))


@test(each=["quiet", "busy"])
def entry_of_a_crash_is_recorded(kernel):
    """A kernel event during the page fault puts the thread back, and takes its hit back."""
    hot = Hot(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CORE, (0, 0)))
    apply("create s", f"attach s -p {hot.pid}", "enable s 'u:loads_first(p=arg1)'")
    hot.heat("loads_first", command="faults 1")
    if kernel == "busy":
        tracectl("enable", "s", "--entry-only", "k:__bad_area_nosemaphore")
    drain("s")
    hot.send("crash_at_entry")
    hot.process.wait(-signal.SIGSEGV)
    events = [event for event in calls_of() if event["name"] == "loads_first"]
    equal([(event["type"], event["args"]) for event in events], [("entry", {"p": 24})])


@test(each=LAYOUTS)
def kernel_event_within_the_trap_of_a_full_buffer(layout):
    """It comes before the module's handler, which must still know the trap for its own."""
    hot = start(layout=layout, create="--buffer 8M")
    # Which of these the die notifier calls depends on what the compiler has inlined.
    apply(f"create k {NO_READER}", f"attach k -p {hot.pid}",
          "enable k --entry-only k:notifier_call_chain k:__rcu_read_lock")
    with by_jump("plain"):
        calls = hot.do("call_plain 5000")
    assert sum(probe["hits"] for probe in probes("k").values()) >= 10
    all_arrived(calls)


@test(each=LAYOUTS)
def displaced_call_returns_to_the_original(layout):
    functions = "calls_direct", "calls_indirect"
    hot = Hot(layout)
    hot.trace(*functions)
    hot.heat(*functions, command="return_addresses 1")
    equal([hot.code(function)[:4] for function in functions], [JUMP] * 2)
    drain("s")
    with by_jump(*functions):
        hot.do(ALARMS, "return_addresses 1000", "alarms 0")
    equal([event["ret"] for event in only(calls_of(), "exit")],
          [hot.address("calls_direct") + 6, hot.address("calls_indirect") + 5] * 1000)


@test(each=LAYOUTS)
def no_room_on_the_stack(layout):
    """The function needs none, so a stub that does must not make it fault."""
    hot = Hot(layout)
    apply("create s", f"attach s -p {hot.pid}", "enable s u:frameless")
    hot.heat("frameless", command="state_at_call 1")
    drain("s")
    with by_jump("frameless", share=0.5):
        hot.do("end_of_stack 100")
    assert REASONS["no_stack"] in probes()["frameless"]["trap"]
    equal([event["type"] for event in calls_of()], ["entry", "exit"] * 100)


@test(each=LAYOUTS, timeout=120)
def stack_cannot_be_read(layout):
    """Putting a thread back needs what the stub has saved there."""
    hot = start(layout=layout, create="--buffer 8M")
    with by_jump("plain", share=0.5):
        hot.do(ALARMS)
        calls = hot.do("vanishing_stack 30000")
    assert hot.do("alarms 0")
    all_arrived(calls)


@test(each=["few", "incessant"], timeout=120)
def fiber_changes_threads(moves):
    """Each call returns on the other CPU, while its entry is in the first one's buffer."""
    hot = Hot()
    apply("create s", f"attach s -p {hot.pid}", "enable s 'u:crossing(n=arg1)'")
    for cpu in 0, 1:
        hot.do(f"pin {cpu}")
        first = hot.heat("crossing", command="call_crossing 1")
    drain("s")
    if moves == "few":
        with by_jump("crossing", share=0.5):
            last = hot.do("travel 4")
    else:
        last = hot.do("travel 3000")
        assert REASONS["stacks"] in (probes()["crossing"]["trap"] or "")
        equal(hot.jumps("crossing"), 0)

    events = calls_of()
    equal([event["type"] for event in events], ["entry", "exit"] * (last - first))
    for n, (entry, leave) in enumerate(zip(events[::2], events[1::2], strict=True), first):
        equal((entry["args"]["n"], leave["ret"]), (n, n))
        equal(leave["duration"], leave["ts"] - entry["ts"])
        assert leave["tid"] != entry["tid"] and leave["cpu"] != entry["cpu"]


@test
def window_stays_within_a_page():
    hot = Hot()
    hot.trace("at_page_end")
    with by_trap("at_page_end", reason="page_end"):
        calls = hot.do("call_at_page_end 100")
    all_arrived(calls, prefix="at_page_end")
    listed = parse(tracectl("list", "--format", "json", hot.path, "[ap]*").out)
    reasons = {entry["name"]: entry.get("no_jump") for entry in listed}
    assert REASONS["page_end"] in reasons["at_page_end"] and not reasons["plain"]


@test(each=LAYOUTS)
def sites_come_and_go_in_a_window(layout):
    """The entry and exit of tiny() share one, as do the entry and the marker of marked()."""
    hot = Hot(layout)
    apply("create s", f"attach s -p {hot.pid}")
    entries = [f"enable s --entry-only '{hot.rule(name)}'" for name in ("tiny", "marked")]
    calls = [f"enable s '{hot.rule(name)}'" for name in ("tiny", "marked")]
    marker = [f"enable s 'usdt:hot:inner{FIELDS}'"]
    for batch, of_tiny, of_marked in (
        (entries, ["entry"], ["entry"]),
        (calls, ["entry", "exit"], ["entry", "exit"]),
        (marker, ["entry", "exit"], ["entry", "marker", "exit"]),
        (entries, ["entry"], ["entry", "marker"]),
        (["disable s u:marked u:tiny"], [], ["marker"]),
        (calls, ["entry", "exit"], ["entry", "marker", "exit"]),
        (["disable s usdt:hot:inner"], ["entry", "exit"], ["entry", "exit"]),
    ):
        apply(*batch)
        first = hot.do("call 0")
        hot.do("call_tiny 2", "call_marked 2")
        equal([(event["type"], event["ret"] if "ret" in event else event["args"]["n"])
               for event in calls_of()],
              [(kind, first + i) for i in range(4) for kind in (of_tiny if i < 2 else of_marked)])

        functions = ["tiny"] * bool(of_tiny) + ["marked"]
        hot.heat(*functions)
        drain("s")
        with by_jump(*functions[:-1], "marked" if "entry" in of_marked else "hot:inner"):
            hot.do("call_tiny 50", "call_marked 50")
        equal([event["type"] for event in calls_of()], of_tiny * 50 + of_marked * 50)
    tracectl("disable", "s", "u:marked", "u:tiny")
    equal(changed_code(hot.pid), {})


@test(timeout=120)
def jump_replaces_a_breakpoint_that_was_just_hit():
    """A thread is kept off its CPU, often between a breakpoint and uprobes' look at it."""
    hot, hog = Hot(), Process("sh", "-c", "while :; do :; done")
    hot.do("keep_calling_marked 0")
    [thread] = {int(name) for name in os.listdir(f"/proc/{hot.pid}/task")} - {hot.pid}
    for task, cpu in (hot.pid, 0), (thread, 1), (hog.pid, 1):
        os.sched_setaffinity(task, {cpu})
    os.sched_setscheduler(thread, os.SCHED_IDLE, os.sched_param(0))
    apply(f"create s {NO_READER}", f"attach s -p {hot.pid}")

    def let_the_thread_run(name):
        hog.send_signal(signal.SIGSTOP)
        goal = probes()[name]["hits"] + 100
        wait_until(lambda: probes()[name]["hits"] > goal or hot.process.popen.poll(), "calls")
        equal(hot.process.popen.poll(), None)

    for _ in range(10):
        apply("enable s --no-jumps usdt:hot:inner")
        let_the_thread_run("hot:inner")
        hog.send_signal(signal.SIGCONT)
        apply("disable s usdt:hot:inner", "enable s --entry-only u:marked")
        hot.heat("marked")
        let_the_thread_run("marked")
        apply("disable s u:marked")


@test(each=LAYOUTS)
def consumer_is_added(layout):
    """A wider scope has the kernel write its breakpoints again, in every process."""
    hot, other = start("tiny", layout), Hot(layout)
    for batch in (["create t --like s", f"attach t -p {hot.pid}"], [f"attach t -p {other.pid}"],
                  ["attach t -a"], ["destroy t"]):
        apply(*batch)
        hot.do("call_tiny 5")
        hot.heat("tiny")
        with by_jump("tiny"):
            calls = hot.do("call_tiny 50")
    equal(changed_code(other.pid), {})
    all_arrived(calls, prefix="tiny")


def trace_plugin(hot):
    apply("create s", f"attach s -p {hot.pid}",
          f"enable s 'u:{program('jumps/libplugin.so')}:plugged{FIELDS}'")


def heat_plugin(hot, address):
    repeat_until(lambda: hot.do("call_plugged 1"),
                 lambda: peek(hot.pid, address, 64).count(JUMP) == 2, "plugged")


@test
def library_is_closed_and_opened_again():
    hot = Hot()
    trace_plugin(hot)
    for _ in range(3):
        heat_plugin(hot, hot.do("open_plugin"))
        with by_jump("plugged"):
            calls = hot.do("close_plugin 50")
    all_arrived(calls, prefix="plugged")


@test
def other_code_takes_the_place_of_a_library():
    """Taking the jumps out must not write the library's bytes into it."""
    hot = Hot()
    trace_plugin(hot)
    address = hot.do("open_plugin")
    heat_plugin(hot, address)
    calls = hot.do("close_plugin 50")
    fill = hot.do("cover_plugin")
    all_arrived(calls, prefix="plugged")
    tracectl("destroy", "s")
    equal(set(peek(hot.pid, address, PAGE)), {fill})


@test
def code_is_moved():
    """A jump is relative, so in its new place it would lead nowhere."""
    hot = Hot()
    address = hot.do("open_plugin")
    original = peek(hot.pid, address, PAGE)
    trace_plugin(hot)
    heat_plugin(hot, address)
    with by_jump("plugged"):
        address = hot.do("move_plugin 50")
    all_arrived(hot.do("call_plugged 50"), prefix="plugged")
    tracectl("destroy", "s")
    equal(peek(hot.pid, address, PAGE), original)
    hot.do("call_plugged 1")


@test
def code_is_made_writable():
    """The program is about to patch it, and must find its own instructions there."""
    hot = Hot()
    address = hot.do("open_plugin")
    original = peek(hot.pid, address, PAGE)
    trace_plugin(hot)
    heat_plugin(hot, address)
    with by_jump("plugged"):
        hot.do("unprotect_plugin 50")
    all_arrived(hot.do("call_plugged 50"), prefix="plugged")
    tracectl("destroy", "s")
    equal(peek(hot.pid, address, PAGE), original)


@test
def code_is_discarded():
    """The page is the file's again, and gets its breakpoints back before the next call."""
    hot = Hot()
    address = hot.do("open_plugin")
    original = peek(hot.pid, address, PAGE)
    trace_plugin(hot)
    heat_plugin(hot, address)
    with by_jump("plugged"):
        hot.do("discard_plugin 50")
    all_arrived(hot.do("call_plugged 10"), prefix="plugged")
    tracectl("destroy", "s")
    equal(peek(hot.pid, address, PAGE), original)

    trace_plugin(hot)
    heat_plugin(hot, address)
    with by_jump("plugged"):
        calls = hot.do("call_plugged 50")
    equal(numbers(drain("s"))[-50:], list(range(calls - 50, calls)))


@test(each=["before", "after"])
def time_stamp_counter_is_forbidden(when):
    hot = Hot()
    if when == "before":
        hot.do("forbid_tsc 0")
    hot.trace("plain")
    if when == "after":
        hot.heat("plain")
        with by_jump("plain", share=0.45):
            hot.do("forbid_tsc 50")
    all_arrived(stays_a_trap(hot, "process"))


def ends_on_traps(command):
    """The command makes 50 calls, has the process forbid jumps, makes 50 more and exits."""
    hot = start()
    calls, before = hot.do("call 0"), probes()["plain"]["jumps"]
    hot.send(f"{command} 50")
    hot.process.wait()
    all_arrived(calls + 100)
    assert_mostly_jumps(50, probes()["plain"]["jumps"] - before)


@test
def strict_seccomp():
    ends_on_traps("strict_seccomp")


@test(when=HAS_SHADOW_STACKS)
def shadow_stack():
    ends_on_traps("shadow_stack")


@test(when=HAS_SHADOW_STACKS)
def call_under_a_shadow_stack_is_refused():
    hot = Hot()
    hot.send("shadow_stack_and_wait 0")
    status = Path(f"/proc/{hot.pid}/status")
    wait_until(lambda: "shstk" in status.read_text(), "a shadow stack")
    address = symbols("pie")["around_call"][0] + symbols("pie")["its_call"][0]
    rule = f"u:{hot.path}:{address:#x}"
    result = tracectl("trace", "-p", hot.pid, "--entry-only", rule, status=1)
    assert f"process {hot.pid} has a shadow stack" in result.err, result.err


def forbid_mappings(hot, how):
    if how == "limit":
        size = int(Path(f"/proc/{hot.pid}/statm").read_text().split()[0]) * PAGE
        resource.prlimit(hot.pid, resource.RLIMIT_AS, (size, size))
    elif how == "locked":
        resource.prlimit(hot.pid, resource.RLIMIT_MEMLOCK, (PAGE, PAGE))
        hot.do("lock_future_mappings")
    else:
        Process(program("jumps/deny_mmap"), hot.pid).readline()


def nothing_can_be_mapped(how):
    """One process gets no stub, and the other no buffer for its second CPU."""
    hot = Hot()
    hot.do("call_plain 0")
    forbid_mappings(hot, how)
    hot.trace("plain")
    calls = stays_a_trap(hot, "memory")
    equal(hot.jumps("plain"), 0)
    all_arrived(calls)

    hot = Hot()
    hot.do("pin 0")
    hot.trace("plain", session="t")
    hot.heat("plain")
    mappings = jump_mappings(hot.pid)
    forbid_mappings(hot, how)
    calls = hot.do("call_plain 100", "pin 1", "call_plain 100", "pin 0", "call_plain 100")
    assert set(jump_mappings(hot.pid)) <= set(mappings) and probes("t")["plain"]["jumps"] >= 100
    all_arrived(calls, session="t")


@test
def address_space_is_limited():
    nothing_can_be_mapped("limit")


@test
def locked_memory_is_limited():
    nothing_can_be_mapped("locked")


@test(when=HAS_BPF_LSM)
def security_module_refuses():
    nothing_can_be_mapped("module")


@test(each=LAYOUTS)
def no_place_for_a_pad(layout):
    hot = Hot(layout)
    assert hot.do("crowd 3")
    hot.trace("plain")
    calls = stays_a_trap(hot, "memory")
    all_arrived(calls)


@test(when=KERNEL != "6.1")
def new_code_is_forbidden():
    """PR_SET_MDWE lets a process map a file's code, so both old and new jumps work."""
    hot = start()
    with by_jump("plain"):
        hot.do("forbid_new_code 50")
    fresh = Hot()
    fresh.do("forbid_new_code 0")
    fresh.trace("other", session="t")
    fresh.heat("other")
    with by_jump("other", session="t"):
        calls = fresh.do("call_other 100")
    all_arrived(calls, prefix="other", session="t")
    all_arrived(hot.do("call 0"))


def read_core(pid):
    """The registers of each thread, and the memory that the dump holds as (start, end)."""
    core = Path(f"core.{pid}").read_bytes()
    table, count = struct.unpack_from("<Q", core, 32)[0], struct.unpack_from("<H", core, 56)[0]
    threads, memory = [], []
    for entry in range(count):
        kind, _, offset, address, _, size = struct.unpack_from("<IIQQQQ", core, table + 56 * entry)
        if kind == 1 and size:  # PT_LOAD
            memory.append((address, address + size))
        end = offset + size
        while kind == 4 and offset < end:  # PT_NOTE
            name_size, size, note = struct.unpack_from("<III", core, offset)
            offset += 12 + (name_size + 3) // 4 * 4
            if note == 1:  # NT_PRSTATUS, in which register 16 is the instruction pointer
                threads.append(struct.unpack_from("<27Q", core, offset + 112))
            offset += (size + 3) // 4 * 4
    return threads, memory


@test(each=LAYOUTS, timeout=120)
def core_dump(layout):
    """One thread faults in a window, while three more are nearly always in a stub."""
    change(Path("/proc/sys/kernel/core_pattern"), "core.%p")

    for round in range(3):
        hot = Hot(layout, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_STACK, SMALL_STACK))
        resource.prlimit(hot.pid, resource.RLIMIT_CORE, (resource.RLIM_INFINITY,) * 2)
        Path(f"/proc/{hot.pid}/coredump_filter").write_text("0x1b")  # all but private files
        hot.trace("plain", "loads_second", session=f"s{round}", create=NO_READER)
        hot.heat("plain")
        hot.heat("loads_second", command="faults 1")
        for thread in [hot.start("thread") for _ in range(3)]:
            thread.do("call_plain 100")
            thread.send("call_plain 1000000000")
        ours = jump_mappings(hot.pid)
        hot.send("crash")
        hot.process.wait(-signal.SIGSEGV)

        threads, memory = read_core(hot.pid)
        equal((len(threads), threads[0][16]), (4, hot.address("loads_second") + 1))
        for low, high, _ in ours:
            equal([hex(value) for thread in threads for value in thread if low <= value < high], [])
            equal([span for span in memory if span[0] < high and low < span[1]], [])


@test(timeout=180)
def process_scribbles_on_its_buffer():
    """It shares a session and a CPU with a bystander, and cannot reach the bystander's own."""
    bystander = start("numbered", create="--buffer 16M")
    apply("create shared --buffer 32M", f"attach shared -p {bystander.pid}",
          f"enable shared '{bystander.rule('numbered')}' '{bystander.rule('plain')}'",
          f"enable shared '{bystander.rule('marked')}' usdt:{bystander.path}:hot:inner")
    first = bystander.do("spin 1000")
    bystander.do("busy 0")

    survivors = 0
    for seed, target in enumerate(["buffers", "directory", "meanwhile", "everything"] * 4):
        hot = Hot()
        hot.do("pin 0")
        tracectl("attach", "shared", "-p", hot.pid)
        hot.heat("plain", "marked")
        hot.send(f"scribble_{target} {seed}")
        hot.process.wait(None)
        status = hot.process.popen.returncode
        assert status in (0, -signal.SIGSEGV, -signal.SIGBUS), hot.process.describe()
        assert not status or target != "buffers"
        survivors += not status
    assert survivors >= 8

    calls = bystander.do("join 1")
    all_arrived(calls, prefix="numbered")
    assert_mostly_jumps(*(probes()["numbered"][key] for key in ("hits", "jumps")), share=0.5)

    # The ring is still in order, and what it has of the bystander is all true.
    save("shared")
    tally("shared", prefix="no function", allow=("lost",))
    with open("shared") as events, open("bystander", "w") as own:
        own.writelines(line for line in events if f'"pid":{bystander.pid},' in line)
    equal(tally("bystander", prefix="").entries, calls - first)
