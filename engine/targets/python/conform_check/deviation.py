"""How far a value is from the eager run's."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

# Masks hold such numbers, whose rounding says nothing of their neighbours'.
LARGE = 1e4
SHOWN_CELLS = 6


class Tolerance(NamedTuple):
    relative: float = 0
    absolute: float = 0


class Deviation(NamedTuple):
    aspect: str  # "values", "shape", "dtype" or "structure"
    eager: str
    compiled: str
    is_tensor: bool = False
    wrong: int = 0  # Elements beyond the tolerance.
    inexact: int = 0  # Of those, the integers, and the floats that are not finite on one side.
    error: float = 0  # The greatest of the others, among elements below LARGE,
    large_error: float = 0  # and among the rest.
    scale: float = 0  # The greatest of eager's elements below LARGE.
    size: int = 0
    cells: tuple[tuple[str, str, str], ...] = ()  # Index, eager, compiled.
    tolerance: Tolerance = Tolerance()


def heading(dtype: str, shape: tuple[int, ...]) -> str:
    return f"{dtype}{list(shape)}"


def measure(expected: NDArray[Any], actual: NDArray[Any], dtype: str, limit: Tolerance) -> Deviation | None:
    """Of two arrays of one shape. NaN equals NaN, and -0 equals 0."""
    a, b = expected.ravel(), actual.ravel()
    places = np.flatnonzero((a != b) & ((a == a) | (b == b)))
    inexact, error, large_error, scale = len(places), 0.0, 0.0, 0.0
    if a.dtype.kind in "fc":
        with np.errstate(all="ignore"):
            sizes = np.abs(a)
            scale = float(sizes.max(where=sizes < LARGE, initial=0))
            sizes, gaps = sizes[places], np.abs(a[places] - b[places])
            finite = np.isfinite(gaps)
            # Gradients are often far smaller than the absolute tolerance.
            absolute = limit.absolute * min(1, max(scale, 0.01))
            beyond = ~finite | (gaps > absolute + limit.relative * sizes)
        inexact = int((~finite).sum())
        error = float(gaps.max(where=finite & beyond & (sizes < LARGE), initial=0))
        large_error = float(gaps.max(where=finite & beyond & (sizes >= LARGE), initial=0))
        gross = beyond & ~(gaps < error / 100)
        wrong, places = int(beyond.sum()), places[gross if gross.any() else beyond]
    else:
        wrong = len(places)
    if wrong == 0:
        return None
    cells = tuple(
        (str([int(k) for k in np.unravel_index(i, expected.shape)]), str(a[i]), str(b[i]))
        for i in places[:SHOWN_CELLS]
    )
    title = heading(dtype, expected.shape)
    return Deviation(
        "values", title, title, True, wrong, inexact, error, large_error, scale, a.size, cells, limit
    )
