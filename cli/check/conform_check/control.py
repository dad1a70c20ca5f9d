"""Reads from the socket to conform-diff."""

from __future__ import annotations

import socket

from conform_check.runner import Interrupted

STOP = b"stop\n"


def read_line(control: socket.socket) -> bytes:
    """Reads exactly one line.

    Anything after it must stay on the socket, where the runner looks for "stop".
    """
    line = b""
    while not line.endswith(b"\n"):
        waiting = control.recv(1 << 16, socket.MSG_PEEK)
        if not waiting:
            raise Interrupted
        line += control.recv(waiting.find(b"\n") + 1 or len(waiting))
    return line
