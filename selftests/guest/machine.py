# SPDX-License-Identifier: GPL-2.0-only
"""What the kernel itself says about hooks, breakpoints and memory: tracectl has no say."""

import contextlib
import itertools
import os
from pathlib import Path

from harness import KERNEL, MODULE, equal, module_users, undo, wait_until

PAGE = 4096
CPU1 = Path("/sys/devices/system/cpu/cpu1/online")
TRACEFS = Path("/sys/kernel/tracing")

# The kernels that scripts/build-kernel makes have few modules: 9P is built in, and vsock absent.
SMALL_KERNEL = KERNEL in ("debug", "preempt")

# How /proc/PID/maps names what the module maps into a process for its jumps.
JUMP_MAPPING = "/tracectl (deleted)"

# The kernel functions that the module hooks while some process has jumps, or is about to,
# and while a cgroup or a name is in a scope.
JUMP_HOOKS = {
    "__x64_sys_mprotect", "__x64_sys_mremap", "__x64_sys_pkey_mprotect", "__x64_sys_ptrace",
    "begin_new_exec", "cgroup_attach_task", "disable_TSC", "do_exit", "force_sig",
    "force_sig_fault", "force_sig_pkuerr", "get_signal", "is_trap_insn", "set_tsc_mode",
    "uprobe_dup_mmap", "uprobe_register", "uprobe_register_refctr", "uprobe_write_opcode",
    "__set_task_comm",
}

# The module hooks this one to see kprobes being switched off, while it has a kretprobe.
SWITCH_HOOK = "write_enabled_file_bool"

_cgroup_numbers = itertools.count()


def changed_code(pid):
    """For each file that the process runs, how many bytes of its code differ from the file."""
    changed = {}
    with open(f"/proc/{pid}/maps") as maps, open(f"/proc/{pid}/mem", "rb", 0) as memory:
        for line in maps:
            span, mode, offset, _, _, *path = line.split()
            if "x" not in mode or not path:
                continue
            if not path[0].startswith("/") or " ".join(path) == JUMP_MAPPING:
                continue
            start, end = (int(address, 16) for address in span.split("-"))
            with open(path[0], "rb", 0) as file:
                original = os.pread(file.fileno(), end - start, int(offset, 16))
            actual = os.pread(memory.fileno(), len(original), start)
            equal(len(actual), len(original))
            if actual != original:
                changed[os.path.basename(path[0])] = differences(actual, original)
    return changed


def differences(one, other):
    mask = (int.from_bytes(one) ^ int.from_bytes(other)).to_bytes(len(one))
    return len(mask) - mask.count(0)


def all_hooks():
    ftrace = Path("/sys/kernel/tracing/enabled_functions").read_text().splitlines()
    kprobes = Path("/sys/kernel/debug/kprobes/list").read_text().splitlines()
    return ({line.split()[0] for line in ftrace if not line[0].isspace()} |
            {line.split()[2].split("+")[0] for line in kprobes})


def hooks():
    """The kernel functions that have an ftrace callback or a kprobe at the time of the call.

    Those that jumps depend on are left out. They go in the background, after the last session,
    and if the module is not in use this fails unless they do. SWITCH_HOOK is left out too,
    unless it is the only one.
    """
    hooked = all_hooks()
    if not (MODULE.exists() and module_users()):
        wait_until(lambda: not all_hooks() & JUMP_HOOKS, "the hooks of jumps to go")
    own = hooked - JUMP_HOOKS
    return sorted(own - {SWITCH_HOOK} or own)


def append_to(path, line):
    """Truncating a list of tracefs would empty it, and such a list cannot seek."""
    file = os.open(path, os.O_WRONLY | os.O_APPEND)
    try:
        os.write(file, f"{line}\n".encode())
    finally:
        os.close(file)


@contextlib.contextmanager
def tracefs_probe(kind, name, place):
    """Enables a "kprobe" or a "uprobe", and yields a function that returns its hits."""
    def hits():
        lines = (line.split() for line in (TRACEFS / f"{kind}_profile").read_text().splitlines())
        return next(int(words[words.index(name) + 1]) for words in lines if name in words)

    enable = TRACEFS / f"events/selftests/{name}/enable"
    append_to(TRACEFS / f"{kind}_events", f"p:selftests/{name} {place}")
    try:
        enable.write_text("1")
        yield hits
    finally:
        enable.write_text("0")
        append_to(TRACEFS / f"{kind}_events", f"-:selftests/{name}")


def counting_breakpoints():
    """Yields a function that returns how often any process has trapped into uprobes."""
    return tracefs_probe("kprobe", "breakpoints", "uprobe_notify_resume")


def assert_untouched(*pids):
    """No session, no hook, and no breakpoint in these processes."""
    equal(module_users(), 0)
    equal(hooks(), [])
    for pid in pids:
        equal(changed_code(pid), {})


def state(pid):
    """R, S, D, T or Z."""
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]


def wait_for_state(pid, states):
    wait_until(lambda: state(pid) in states, f"{pid} to be in state {states}")


def wait_for_syscall(pid, call, what):
    """Until the thread sleeps in a call: its number, and perhaps its first arguments."""
    path = Path(f"/proc/{pid}/syscall")
    wait_until(lambda: path.read_text().startswith(f"{call} "), what)


def wait_for_read(pid):
    wait_for_syscall(pid, 0, f"{pid} to sleep in read()")


def wait_until_blocked(pid):
    """A full ring has a thread sleep outside any system call. It also wakes briefly to poll."""
    wait_for_syscall(pid, -1, f"{pid} to block")


def kernel_memory():
    """Bytes of slab, vmalloc and per-CPU memory that cannot be reclaimed."""
    lines = (line.split() for line in Path("/proc/meminfo").read_text().splitlines())
    return 1024 * sum(int(words[1]) for words in lines
                      if words[0] in ("SUnreclaim:", "VmallocUsed:", "Percpu:"))


def new_cgroup(parent=Path("/sys/fs/cgroup")):
    path = parent / f"test{next(_cgroup_numbers)}"
    path.mkdir()
    undo.callback(path.rmdir)
    return path


def move_to_cgroup(path, pid):
    (Path(path) / "cgroup.procs").write_text(str(pid))


def set_cpu1(online):
    if not online:
        undo.callback(set_cpu1, True)
    CPU1.write_text(str(int(online)))
