# SPDX-License-Identifier: GPL-2.0-only
"""What a test needs to act as a debugger."""

import ctypes
import os

PTRACE_TRACEME, PTRACE_PEEKTEXT, PTRACE_PEEKUSER, PTRACE_POKETEXT, PTRACE_POKEUSER = 0, 1, 3, 4, 6
PTRACE_CONT, PTRACE_SINGLESTEP, PTRACE_ATTACH, PTRACE_DETACH = 7, 9, 16, 17
PTRACE_SYSCALL, PTRACE_SEIZE, PTRACE_INTERRUPT = 24, 0x4206, 0x4207
USER_ORIG_RAX = 15 * 8
USER_RIP = 16 * 8

libc = ctypes.CDLL(None, use_errno=True)
libc.ptrace.restype = ctypes.c_long


def ptrace(request, pid, address=0, data=0):
    ctypes.set_errno(0)
    result = libc.ptrace(request, pid, ctypes.c_ulong(address), ctypes.c_ulong(data))
    assert not ctypes.get_errno(), os.strerror(ctypes.get_errno())
    return result


def ip(pid):
    return ptrace(PTRACE_PEEKUSER, pid, USER_RIP)


def stop_signal(pid):
    status = os.waitpid(pid, 0)[1]
    assert os.WIFSTOPPED(status), f"status {status:#x}"
    return os.WSTOPSIG(status)


def run_through_syscall(pid, number):
    """Lets a stopped tracee run until its next call of that number has returned."""
    stops = 0
    while stops < 2:
        ptrace(PTRACE_SYSCALL, pid)
        stop_signal(pid)
        stops += ptrace(PTRACE_PEEKUSER, pid, USER_ORIG_RAX) == number
