"""What a run that locates a bug looks for, and what it reports."""

from __future__ import annotations

from typing import NamedTuple

from conform_worker.locating.traces import Location

from conform_check.graph import Graph
from conform_check.records import Locating

# A tensor with more elements than this is compared by a few sums of them, to save memory.
MOST_ELEMENTS = 1024

SHARES_OF_ERROR = (1 / 2, 1 / 8, 1 / 32)
LOOSEST, TIGHTEST = 0.25, 1e-5


def tolerances_for(error: float) -> list[float]:
    """The bug is the largest discrepancy, so the tolerance starts near the verdict's error and then falls."""
    return [min(max(share * error, TIGHTEST), LOOSEST) for share in SHARES_OF_ERROR]


class Located(NamedTuple):
    location: Location | None  # It is None if the compiler raised.
    graph: Graph | None = None  # The graph that goes wrong, if a script can be written from it.
    again: Locating | None = None  # Another compiled run, which would find the origin or its op.
