"""Measures coverage in a campaign's workers, for reach.py."""

import os
import socket
from typing import Any

import coverage

measurement = coverage.Coverage(config_file=os.environ["REACH_SETTINGS"])
measurement.start()
send = socket.socket.sendall


def save_and_send(*arguments: Any) -> None:
    """A worker is ended with SIGKILL, so it saves before each answer."""
    measurement.save()
    send(*arguments)


socket.socket.sendall = save_and_send  # type: ignore[method-assign]
