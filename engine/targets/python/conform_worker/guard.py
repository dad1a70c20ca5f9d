"""The guard process, which starts the server and cleans up after it and its workers.

It loads no framework, so a crash or a hang in one can't prevent the cleanup.
"""

from __future__ import annotations

import contextlib
import os
import select
import signal
import socket
import sys
import time
import traceback
from pathlib import Path

from conform_worker import server
from conform_worker.processes import adopt_orphans, end_descendants, remove_tree

PROTOCOL_DESCRIPTOR = 3


def session_members(session: int) -> list[int]:
    members = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError, ValueError):
            state, _parent, _group, its_session = stat.read_bytes().rpartition(b")")[2].split()[:4]
            if int(its_session) == session and state != b"Z":
                members.append(int(stat.parent.name))
    return members


def clean_up(session: int, scratch: Path) -> None:
    """Kills the server's session, which includes the workers and their C++ compilers."""
    while others := [pid for pid in session_members(session) if pid != os.getpid()]:
        for pid in others:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        time.sleep(0.01)
    end_descendants()  # A script may have started a process in another session.
    remove_tree(scratch)


def main(scratch: Path) -> None:
    control = socket.socket(fileno=PROTOCOL_DESCRIPTOR)
    control.set_inheritable(False)
    server_gone, server_alive = os.pipe()
    pid = os.fork()
    if pid == 0:
        os.setsid()
        try:
            server.serve(control, scratch, server_alive)
        except BaseException:
            traceback.print_exc()
            sys.stderr.flush()
        finally:
            clean_up(os.getpid(), scratch)  # In case the guard was killed.
            os._exit(0)

    os.close(server_alive)
    either = select.poll()
    either.register(control, select.POLLRDHUP)
    either.register(server_gone, select.POLLIN)
    either.poll()
    adopt_orphans()
    os.kill(pid, signal.SIGKILL)
    clean_up(pid, scratch)
    os._exit(0)
