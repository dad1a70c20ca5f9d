"""Starts and ends child processes, and manages the folders that they write to."""

from __future__ import annotations

import contextlib
import ctypes
import json
import os
import shutil
import signal
import socket
import tempfile
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

SET_CHILD_SUBREAPER = 36


def move_into(folder: Path) -> None:
    """Creates the folder, and redirects everything that a framework writes into it.

    This is done after startup, because the interpreter may need the user's own HOME to find its packages.
    """
    folder.mkdir()
    os.chdir(folder)
    for name in ("HOME", "TMPDIR", "XDG_CACHE_HOME"):
        os.environ[name] = str(folder)
    tempfile.tempdir = str(folder)


def in_child(work: Callable[[], object]) -> int:
    """Forks a child that runs `work` in a new process group and skips the exit handlers. Returns its pid."""
    pid = os.fork()
    if pid == 0:
        try:
            os.setpgid(0, 0)
            work()
            os._exit(0)
        finally:
            traceback.print_exc()
            os._exit(1)
    return pid


def adopt_orphans() -> None:
    """Makes this process the parent of every orphaned descendant, even one in another session."""
    ctypes.CDLL(None).prctl(SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (1, 0, 0, 0)))


def children() -> list[int]:
    found = []
    for name in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError, IndexError), open(f"/proc/{name}/stat", "rb") as stat:
            if int(stat.read().rpartition(b")")[2].split()[1]) == os.getpid():
                found.append(int(name))
    return found


def end_descendants(spared: int = 0) -> set[str]:
    """Kills all descendants except the child `spared` and its subtree, and returns their executables' paths.

    `adopt_orphans` must have been called.
    """
    programs = set()
    while others := [pid for pid in children() if pid != spared and can_signal(pid)]:
        for pid in others:
            with contextlib.suppress(OSError):
                programs.add(os.readlink(f"/proc/{pid}/exe"))
            os.kill(pid, signal.SIGKILL)
        for pid in others:
            os.waitpid(pid, 0)
    return programs


def can_signal(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except OSError:
        return False
    return True


def remove_tree(path: str | Path) -> None:
    """Removes a tree, even folders that their owner can't enter or change, such as those overlayfs leaves."""
    with contextlib.suppress(OSError):
        os.unlink(path)
    shutil.rmtree(path, ignore_errors=True)
    if os.path.isdir(path) and not os.path.islink(path):
        with contextlib.suppress(OSError):
            os.chmod(path, 0o700)
            for name in os.listdir(path):
                remove_tree(os.path.join(path, name))
            os.rmdir(path)


def await_idle_threads() -> None:
    """Waits until the other threads sleep, so that it is safe to fork.

    Paddle's threads keep freeing memory after a call, and a lock that is held during a fork is never released
    in the child.
    """
    deadline = time.monotonic() + 5
    while time.monotonic() < deadline:
        with contextlib.suppress(OSError):  # A thread has just ended.
            states = [path.read_text().rpartition(") ")[2] for path in Path("/proc/self/task").glob("*/stat")]
            if sum(not state.startswith("S") for state in states) <= 1:
                return
        time.sleep(0.01)


def describe_end(status: int) -> str:
    if os.WIFSIGNALED(status):
        number = os.WTERMSIG(status)
        return f"killed by {next((s.name for s in signal.Signals if s == number), f'signal {number}')}"
    return f"exited with status {os.WEXITSTATUS(status)}"


def send(connection: socket.socket, message: dict[str, Any]) -> None:
    connection.sendall(json.dumps(message).encode() + b"\n")


def answer_of_child(ask: Callable[[], dict[str, Any]], scratch: Path) -> dict[str, Any]:
    """Calls `ask` in a child process and returns its result. Raises ChildProcessError if the child dies."""
    path = scratch / "answer.json"
    status = os.waitpid(in_child(lambda: path.write_text(json.dumps(ask()))), 0)[1]
    if status != 0:
        raise ChildProcessError(describe_end(status))
    answer: dict[str, Any] = json.loads(path.read_text())
    return answer
