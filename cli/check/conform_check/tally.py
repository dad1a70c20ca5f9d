"""Tracks which events have begun and which have finished, across all processes of a run."""

from __future__ import annotations

import contextlib
import fcntl
import os
import time
from collections.abc import Iterator
from pathlib import Path

FREE, BEGUN, FINISHED = 0, 1, 2

# How long the run waits for an earlier event that no process has begun.
PATIENCE_SECONDS = 30
POLL_SECONDS = 0.01


class Tally:
    """A file with one byte for each event."""

    def __init__(self, folder: Path) -> None:
        self.descriptor = os.open(folder / "tally", os.O_RDWR | os.O_CREAT, 0o600)

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Excludes other processes, but not other threads."""
        fcntl.lockf(self.descriptor, fcntl.LOCK_EX)
        try:
            yield
        finally:
            fcntl.lockf(self.descriptor, fcntl.LOCK_UN)

    def count(self) -> int:
        return os.fstat(self.descriptor).st_size

    def states(self, count: int, first: int = 0) -> bytes:
        return os.pread(self.descriptor, count, first).ljust(count, bytes([FREE]))

    def mark(self, index: int, state: int) -> None:
        os.pwrite(self.descriptor, bytes([state]), index)

    def has_begun(self, index: int) -> bool:
        return self.states(1, index)[0] != FREE

    def take_next_index(self) -> int:
        with self.locked():
            index = self.count()
            self.mark(index, BEGUN)
        return index

    def await_earlier(self, index: int) -> None:
        """Waits until the events before `index` have finished, or until it seems that they never will."""
        seen, deadline = b"", 0.0
        while (states := self.states(index)).count(FINISHED) < index:
            if states != seen or BEGUN in states:
                seen, deadline = states, time.monotonic() + PATIENCE_SECONDS
            elif time.monotonic() > deadline:
                return
            time.sleep(POLL_SECONDS)
