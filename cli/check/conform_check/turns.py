"""Makes the threads of a process take turns at events, since they share random generators and other state."""

from __future__ import annotations

import sys
import threading
from types import FrameType

from conform_check.records import Event

PATIENCE_SECONDS = 1


class Turns:
    """One event may be waiting for another thread's. So a thread doesn't wait for its turn indefinitely,
    except for a compile: it goes ahead, and both events are marked as overlapping."""

    def __init__(self, compiler_modules: tuple[str, ...]) -> None:
        self.compiler_modules = compiler_modules
        self.changed = threading.Condition()
        self.events: dict[int, Event] = {}  # Those in progress, by thread.
        self.overtaken: set[int] = set()  # The threads that the others no longer wait for.

    def locked(self) -> bool:
        return bool(self.events)

    def is_compiling(self, thread: int) -> bool:
        frame: FrameType | None = sys._current_frames().get(thread)
        while frame and not str(frame.f_globals.get("__name__")).startswith(self.compiler_modules):
            frame = frame.f_back
        return frame is not None

    def acquire(self, event: Event) -> None:
        with self.changed:
            while awaited := self.events.keys() - self.overtaken:
                was_compiling = any(map(self.is_compiling, awaited))
                timed_out = not self.changed.wait(PATIENCE_SECONDS)
                if timed_out and not was_compiling and not any(map(self.is_compiling, awaited)):
                    self.overtaken |= awaited & self.events.keys()
            for other in self.events.values():
                other.overlaps = event.overlaps = True
            self.events[threading.get_ident()] = event

    def release(self) -> None:
        with self.changed:
            self.events.pop(threading.get_ident(), None)
            self.overtaken.discard(threading.get_ident())
            self.changed.notify_all()
