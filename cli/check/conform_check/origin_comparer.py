"""The base class for the runs that look for the origin of a difference, in any framework."""

from __future__ import annotations

import contextlib

from conform_worker.locating.traces import Tolerance

from conform_check.comparer import Comparer
from conform_check.execution import Execution
from conform_check.frameworks import Framework
from conform_check.locating import Located, tolerances_for
from conform_check.records import Event
from conform_check.watcher import Leaves


class BaseOriginComparer(Comparer):
    """Repeats a run up to the event that differed, and then reports what `find` returns."""

    def __init__(self, framework: Framework, execution: Execution, stack: contextlib.ExitStack) -> None:
        super().__init__(framework, execution)
        assert self.request.locating is not None
        self.locating = self.request.locating
        self.start_recording(stack)

    def start_recording(self, stack: contextlib.ExitStack) -> None:
        raise NotImplementedError

    def find(self) -> Located | None:
        raise NotImplementedError

    def find_in_export(self) -> Located | None:
        locate = self.locate_in_export
        location = locate and locate(Tolerance(tolerances_for(self.locating.error)[-1]))
        return location and Located(location)

    def finish(self, event: Event, leaves: Leaves) -> None:
        if self.index == self.request.last_event:
            located = self.find_in_export() if event.exported else self.find()
            self.execution.send("facts", {"located": without_values(located)})
        super().finish(event, leaves)


def without_values(located: Located | None) -> Located | None:
    """Removes the user's tensor values from the step that overwrote an operand."""
    location = located.location if located else None
    if located is None or location is None or location.write is None:
        return located
    return located._replace(location=location._replace(write=location.write._replace(values=[], operands=())))
