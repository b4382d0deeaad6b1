# SPDX-License-Identifier: GPL-2.0-only
"""Batches through libtracectl, for tests that commit too many to start tracectl for each."""

import ctypes
import functools
from ctypes import c_char_p, c_int, c_size_t, c_uint32, c_uint64, c_void_p

from harness import TOP, note, undo

ON_FULL = {None: 0, "drop": 1, "overwrite": 2, "block": 3}
RULE_ENTRY_ONLY = 1
SCOPE_FOLLOW = 1
ALL_OPS = -1

# The name is the first member of struct tctl_session.
SessionFn = ctypes.CFUNCTYPE(c_int, c_void_p, ctypes.POINTER(c_char_p))


class Error(ctypes.Structure):
    _fields_ = [("message", c_char_p), ("code", c_int)]


class Changes(ctypes.Structure):
    _fields_ = [("generation", c_uint64), ("enabled", c_uint32)]


class CreateOpts(ctypes.Structure):
    _fields_ = [("size", c_size_t), ("like", c_char_p), ("buffer", c_uint64),
                ("on_full", c_uint32), ("timeout_ms", c_uint32), ("flags", c_uint64)]


class RuleOpts(ctypes.Structure):
    _fields_ = [("size", c_size_t), ("exclude", c_void_p), ("slower_than", c_uint64),
                ("sample", c_uint32), ("max_rate", c_uint32), ("stack_size", c_uint32),
                ("flags", c_uint32)]


class ScopeOpts(ctypes.Structure):
    _fields_ = [("size", c_size_t), ("path", c_char_p), ("kind", c_uint32), ("pid", c_int),
                ("flags", c_uint64)]


def options(structure, **members):
    return ctypes.byref(structure(ctypes.sizeof(structure), **members))


@functools.cache
def library():
    loaded = ctypes.CDLL(TOP / "ctl/build/libtracectl.so")
    loaded.tctl_connect.restype = loaded.tctl_batch_new.restype = c_void_p
    loaded.tctl_last_error.restype = ctypes.POINTER(Error)
    loaded.tctl_batch_changes.restype = ctypes.POINTER(Changes)
    return loaded


def failure():
    error = library().tctl_last_error().contents
    return OSError(error.code, error.message.decode())


class Connection:
    """Open until close(), or the end of the test."""

    def __init__(self):
        self.handle = c_void_p(library().tctl_connect(None))
        if not self.handle:
            raise failure()
        undo.callback(self.close)

    def close(self):
        if self.handle:
            library().tctl_disconnect(self.handle)
        self.handle = None

    def batch(self):
        return Batch(self)

    def sessions(self):
        """Their names."""
        names = []
        collect = SessionFn(lambda _, session: names.append(session[0].decode()) or 0)
        if library().tctl_query_sessions(self.handle, None, 0, collect, None):
            raise failure()
        return names


class Batch:
    """The operations chain, and commit() ends the batch. A failure is an OSError."""

    def __init__(self, connection):
        self.handle = c_void_p(library().tctl_batch_new(connection.handle))
        self.summary = []

    def _add(self, verb, *arguments):
        self.summary += verb, arguments[0]
        arguments = (a.encode() if isinstance(a, str) else a for a in arguments)
        if getattr(library(), f"tctl_batch_{verb}")(self.handle, *arguments) < 0:
            raise failure()
        return self

    def create(self, session, buffer=0, on_full=None, like=None):
        return self._add("create", session, options(
            CreateOpts, buffer=buffer, on_full=ON_FULL[on_full], like=like and like.encode()))

    def destroy(self, session):
        return self._add("destroy", session)

    def enable(self, session, rule, entry_only=False):
        return self._add("enable", session, rule,
                         options(RuleOpts, flags=entry_only * RULE_ENTRY_ONLY))

    def disable(self, session, probe):
        return self._add("disable", session, probe, None)

    def attach(self, session, pid, follow=False):
        return self._add("attach", session,
                         options(ScopeOpts, pid=pid, flags=follow * SCOPE_FOLLOW))

    def detach(self, session, pid):
        return self._add("detach", session, options(ScopeOpts, pid=pid))

    def handover(self, source, target, pid):
        return self._add("handover", source, target, pid)

    def attempt(self):
        """Commits, and keeps the batch. Returns 0 or a negative errno."""
        return library().tctl_batch_commit(self.handle, 0)

    def commit(self):
        """Returns the number of probes that it enabled."""
        note("batch: " + " ".join(self.summary))
        try:
            if self.attempt():
                raise failure()
            return library().tctl_batch_changes(self.handle, ALL_OPS).contents.enabled
        finally:
            library().tctl_batch_free(self.handle)
