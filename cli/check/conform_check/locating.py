"""What a run that locates a bug reports."""

from __future__ import annotations

from typing import NamedTuple

from conform_worker.locating.traces import Location

from conform_check.graph import Graph
from conform_check.records import Locating


class Located(NamedTuple):
    location: Location | None  # It is None if the compiler raised.
    graph: Graph | None = None  # The graph that goes wrong, if a script can be written from it.
    again: Locating | None = None  # Another run, which would find the op.
