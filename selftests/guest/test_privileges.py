# SPDX-License-Identifier: GPL-2.0-only
"""Who is refused: by tracectl with a reason, and by the module whatever the client."""

import os
import shutil
from pathlib import Path

from harness import apply, equal, program, run, sessions, test
from machine import assert_untouched, changed_code
from workload import Workload, probe

NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
CALLERS = {
    "ordinary_user": NOBODY,
    "net_admin": [*NOBODY, "--inh-caps=+net_admin", "--ambient-caps=+net_admin"],
    "root_without_sys_admin": ["setpriv", "--bounding-set=-sys_admin"],
    "user_namespace": ["unshare", "--user", "--map-root-user", "--net"],
}


def assert_refused(wrapper, reason, *commands):
    # The checkout may be in a directory that only its owner can enter.
    tool = shutil.copy(shutil.which("tracectl"), os.getcwd())
    for command in commands:
        result = run(*wrapper, tool, *command, status=1)
        equal((result.out, result.err.count("\n")), ("", 1))
        assert reason in result.err
    equal(run(*wrapper, program("knock")).out, "")


@test(jumps="default")
def root_is_let_in():
    equal(run(program("knock")).out.split(), ["device", "info", "sessions"])


@test(each=CALLERS, jumps="default")
def refused(wrapper):
    workload = Workload()
    apply("create kept")
    assert_refused(wrapper, "CAP_SYS_ADMIN", ["trace", "-p", workload.pid, probe()],
                   ["destroy", "kept"])
    equal((list(sessions()), changed_code(workload.pid)), (["kept"], {}))


@test(last=True, jumps="default")
def lockdown():
    """Integrity allows tracing and confidentiality does not. Neither can be undone."""
    workload = Workload()
    assert_untouched(workload.pid)
    level = Path("/sys/kernel/security/lockdown")
    level.write_text("integrity")
    apply("create allowed", f"enable allowed {probe()} k:pipe_fcntl --entry-only")
    apply("destroy allowed")
    level.write_text("confidentiality")
    assert_refused([], "lockdown", ["trace", "-p", workload.pid, probe()], ["create", "new"])
    equal(changed_code(workload.pid), {})
