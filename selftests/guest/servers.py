# SPDX-License-Identifier: GPL-2.0-only
"""The real servers that tests trace."""

import os
import socket
from pathlib import Path

from harness import Process, equal, run

POSTGRES = Path(os.environ.get("TRACECTL_CACHE", "")) / "postgres"


class Redis(Process):
    def __init__(self):
        super().__init__("redis-server", "--port", 0, "--unixsocket", "redis", "--save", "",
                         "--enable-debug-command", "yes")
        while "ready to accept" not in self.readline().lower():
            pass

    def request(self, line):
        with socket.socket(socket.AF_UNIX) as client:
            client.connect("redis")
            client.sendall(f"{line}\r\n".encode())
            return client.recv(4096)

    def benchmark(self, requests):
        """Returns a digest of all the data that the requests leave in an empty server."""
        equal(self.request("FLUSHALL"), b"+OK\r\n")
        run("redis-benchmark", "-s", "redis", "-q", "-c", 4, "-P", 4, "-n", requests,
            "-t", "set,get,incr,lpush,sadd,hset,zadd")
        equal(self.request("GET counter:__rand_int__").split()[1], str(requests).encode())
        return self.request("DEBUG DIGEST")


class Python(Process):
    """An interpreter that runs each line that it is asked, and answers with an empty one."""

    def __init__(self):
        super().__init__("python3", "-I", "-S", "-u", "-c",
                         "import os, sys, time\nwhile True:\n"
                         "    try: exec(sys.stdin.readline())\n"
                         "    except OSError: pass\n    print()")
        self.ask("pass")
