"""Watches the processes of a run from outside, for what they can't report themselves."""

from __future__ import annotations

import contextlib
import os
import re
import signal
import time
from pathlib import Path

from conform_check import unwatched

# In a run's folder: an empty file for each process that has joined the run. A crash is described in it.
PROCESSES = "processes"

FRAMEWORK_LIBRARY = re.compile(rb"/libtorch_python\.so|/libpaddle\.so")
# The words of Python's faulthandler.
CRASHES = {
    "Segmentation fault": signal.SIGSEGV,
    "Aborted": signal.SIGABRT,
    "Bus error": signal.SIGBUS,
    "Illegal instruction": signal.SIGILL,
    "Floating": signal.SIGFPE,
}
# Helpers such as multiprocessing's resource tracker end soon after their parent.
LINGERING_SECONDS = 3


def crash_file(folder: Path) -> int:
    return os.open(folder / PROCESSES / str(os.getpid()), os.O_WRONLY | os.O_CREAT, 0o600)


def register(folder: Path) -> None:
    with contextlib.suppress(OSError):  # The process is then noticed like any other that has not joined.
        os.close(crash_file(folder))


def crashes_in(folder: Path) -> dict[int, str]:
    """Returns how each process that crashed has died."""
    texts = {
        int(p.name): p.read_text(errors="replace") for p in (folder / PROCESSES).iterdir() if p.stat().st_size
    }
    return {
        process: f"killed by {number.name}"
        for process, text in texts.items()
        for words, number in CRASHES.items()
        if f"Fatal Python error: {words}" in text
    }


def command_of(process: int) -> list[str]:
    with contextlib.suppress(OSError):
        return os.fsdecode(Path(f"/proc/{process}/cmdline").read_bytes()).split("\0")
    return []


def living_descendants() -> set[int]:
    parents = {}
    for name in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError, ValueError):
            state, parent = Path(f"/proc/{name}/stat").read_bytes().rpartition(b")")[2].split()[:2]
            if state != b"Z":
                parents[int(name)] = int(parent)
    found = {os.getpid()}
    while more := {process for process, parent in parents.items() if parent in found} - found:
        found |= more
    return found - {os.getpid()}


def has_framework(process: int) -> bool:
    with contextlib.suppress(OSError):
        return bool(FRAMEWORK_LIBRARY.search(Path(f"/proc/{process}/maps").read_bytes()))
    return False


class Descendants:
    """Reports the processes of an eager run that may compile, but are not compared."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.suspects: set[int] = set()

    def has_joined(self, process: int) -> bool:
        return (self.folder / PROCESSES / str(process)).exists()

    def look_for_strangers(self) -> None:
        """Looks for a process that has loaded a framework without joining the run.

        It must be seen twice, because a fork looks like that for a moment. Importing a framework takes far
        longer than the interval between two looks.
        """
        own = command_of(os.getpid())  # The server, and our helpers that remove files.
        others = (p for p in living_descendants() if not self.has_joined(p) and command_of(p) != own)
        suspects = {p for p in others if has_framework(p) and "compile_worker" not in str(command_of(p))}
        if suspects & self.suspects:
            unwatched.report_in(
                self.folder,
                "a Python process that was started with -I, -E or -S, or without the PYTHONPATH that it "
                "inherited",
            )
        self.suspects = suspects

    def look_for_stragglers(self) -> None:
        """Looks for a Python process that outlives the command, as one that a shell starts with & may."""
        deadline, own = time.monotonic() + LINGERING_SECONDS, command_of(os.getpid())
        while any(
            "python" in os.path.basename(command[0]) or self.has_joined(process)
            for process in living_descendants()
            if (command := command_of(process)) and command != own
        ):
            if time.monotonic() > deadline:
                unwatched.report_in(self.folder, "a process that was still running when the command ended")
                return
            time.sleep(0.05)
