"""What the checker asks of a run that locates a bug, and what that run reports."""

from __future__ import annotations

from typing import NamedTuple

from conform_worker.locating.traces import Location

from conform_check.graph import Graph


class Locating(NamedTuple):
    error: float  # The size of the difference to look for, as a fraction of a tensor's norm.
    is_backward: bool  # The last event is a backward pass.
    exposing: int = -1  # The number of the compile whose graph should return every node's value.


class Located(NamedTuple):
    location: Location | None  # It is None if the compiler raised.
    graph: Graph | None = None  # The graph that goes wrong, if a script can be written from it.
    again: Locating | None = None  # Another run, which would find the op.
