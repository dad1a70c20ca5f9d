"""Finds where torch.compile goes wrong, in a compiled run that has reached the event that differs."""

from __future__ import annotations

import contextlib
from typing import Any

from conform_worker.locating import torch_compile
from conform_worker.locating.torch_recording import Compile, recorded
from conform_worker.locating.torch_values import Reader
from conform_worker.locating.traces import Location, Tolerance

from conform_check.frameworks import torch_graph
from conform_check.graph import Graph
from conform_check.locating import MOST_ELEMENTS, Located, tolerances_for
from conform_check.origin_comparer import BaseOriginComparer
from conform_check.records import Event, Locating
from conform_check.watcher import Leaves

# Locating a wrong gradient needs the calls since the previous backward pass. At most this many are kept.
MOST_CALLS = 256


class OriginComparer(BaseOriginComparer):
    def start_recording(self, stack: contextlib.ExitStack) -> None:
        self.recording = stack.enter_context(recorded(Reader(MOST_ELEMENTS), self.locating.exposing))
        self.after_backward = False

    def begin(self, event: Event, leaves: Leaves) -> None:
        super().begin(event, leaves)
        self.forget_calls(event.kind == "backward")

    def forget_calls(self, is_backward: bool) -> None:
        """Forgets the calls on which the last event can't depend."""
        calls = self.recording.calls
        if not is_backward and (self.after_backward or not self.locating.is_backward):
            calls.clear()
        del calls[:-MOST_CALLS]
        self.after_backward = is_backward
        self.recording.failed = None

    def find(self) -> Located | None:
        calls = self.recording.calls
        if self.locating.exposing >= 0:
            location = Location(
                "backend", torch_compile.GENERATED_CODE, is_gradient=self.locating.is_backward
            )
            return Located(
                torch_compile.with_op(location, calls, Tolerance(self.locating.tolerance).for_nodes())
            )
        if failed := self.recording.failed:
            return Located(None, described(failed))
        # Only this rank runs the graphs, so a collective would wait for ever.
        calls = [call for call in calls if not communicates(call.of)]
        for fraction in tolerances_for(self.locating.error):
            if found := torch_compile.wrong_values(calls, Tolerance(fraction)):
                return located(found, self.locating._replace(tolerance=fraction))
        found = torch_compile.wrong_sharing(calls)
        return located(found, self.locating) if found else None


def communicates(compiled: Compile) -> bool:
    return any("c10d" in str(node.target) for node in compiled.snapshots[0].graph.nodes)


def described(compiled: Compile) -> Graph | None:
    """Returns None if Dynamo's internals have changed. The script's source is then reduced instead."""
    with contextlib.suppress(Exception):
        return torch_graph.describe(compiled)
    return None


def located(found: torch_compile.WrongCall, locating: Locating) -> Located:
    of: Any = found.call.of
    location = found.location
    again = None
    if location.part == torch_compile.GENERATED_CODE and locating.tolerance:
        again = locating._replace(is_backward=location.is_gradient, exposing=of.number)
    return Located(location, described(of.dynamo or of), again)
