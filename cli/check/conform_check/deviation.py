"""Measures how far a value is from the eager run's. conform-diff decides whether rounding explains that."""

from __future__ import annotations

import math
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

# Elements of at least this size, as in attention masks, are measured separately. Otherwise the rounding that
# is allowed for them would hide errors in the small elements beside them.
LARGE = 1e4
SHOWN_CELLS = 6

# What differs between two values. "structure" stands for all the rest, such as a missing item or an error.
Aspect = Literal["values", "shape", "dtype", "structure"]


class Magnitude(NamedTuple):
    """The size of a set of elements or of their errors. oracle/verdict/rounding.h explains the fields."""

    largest: float = 0
    norm: float = 0
    along: float = 0
    mismatches: int = 0


class Part(NamedTuple):
    """The measurements of a subset of a tensor's elements."""

    value: Magnitude = Magnitude()
    error: Magnitude = Magnitude()


class Deviation(NamedTuple):
    """How one value differs from the eager run's.

    `eager` and `compiled` are the texts to show for the two sides.
    """

    aspect: Aspect
    eager: str
    compiled: str
    is_tensor: bool = False
    dtype: str = ""
    size: int = 0
    parts: tuple[Part, ...] = ()  # The elements below LARGE, and the rest.
    wrong: int = 0  # The number of elements whose error is over 1% of the largest.
    cells: tuple[tuple[str, str, str], ...] = ()  # Examples of those: index, eager value, compiled value.

    @property
    def distance(self) -> float:
        """The norm of the error, plus the number of integers and non-finite floats that differ."""
        return sum(part.error.norm + part.error.mismatches for part in self.parts)

    @property
    def tolerance(self) -> float:
        """A repro's absolute tolerance: half of this error, to allow for a correct compiler's rounding."""
        ordinary = self.parts[0].error.largest if self.parts else 0
        largest = ordinary or max((part.error.largest for part in self.parts), default=0)
        return float(f"{largest / 2:.0e}")


def heading(dtype: str, shape: tuple[int, ...]) -> str:
    return f"{dtype}{list(shape)}"


def largest_of(values: NDArray[Any]) -> float:
    return float(max(values.max(initial=0), -values.min(initial=0)))


def part_of(values: NDArray[Any], errors: NDArray[Any], mismatches: int = 0) -> Part:
    largest, largest_error = largest_of(values), largest_of(errors)
    # The norm sums squares, which could overflow or underflow in float32.
    if not all(size == 0 or 1e-12 < size < 1e12 for size in (largest, largest_error)):
        values, errors = values.astype("float64"), errors.astype("float64")
    norm, error_norm = (min(float(np.linalg.norm(side)), 1e300) for side in (values, errors))
    along = min(error_norm, abs(float(values @ errors)) / norm) if norm else 0
    return Part(Magnitude(largest, norm), Magnitude(largest_error, error_norm, along, mismatches))


def as_reals(values: NDArray[Any]) -> NDArray[Any]:
    if values.dtype.kind == "c":
        return np.concatenate([values.real, values.imag])
    return values.astype(np.promote_types(values.dtype, "float32"), copy=False)


def measure_floats(a: NDArray[Any], b: NDArray[Any]) -> tuple[tuple[Part, ...], NDArray[Any]]:
    """Returns the measurements of the small and the large elements, and the indices of the worst errors."""
    errors = b - a
    mismatched = np.zeros(0, "int64")
    if not math.isfinite(largest_of(errors)):
        finite = np.isfinite(errors)
        mismatched = np.flatnonzero(~finite & (a != b) & ((a == a) | (b == b)))
        a, errors = np.where(finite, a, 0), np.where(finite, errors, 0)
    if largest_of(a) < LARGE:
        parts = part_of(a, errors, len(mismatched)), Part()
    else:
        large = np.abs(a) >= LARGE
        parts = part_of(a[~large], errors[~large], len(mismatched)), part_of(a[large], errors[large])
    worst = parts[0].error.largest or parts[1].error.largest
    return parts, mismatched if len(mismatched) else np.flatnonzero(np.abs(errors) > worst / 100)


def measure(expected: NDArray[Any], actual: NDArray[Any], dtype: str) -> Deviation | None:
    """Compares two arrays of one shape. Returns None if they are equal; NaN equals NaN, and -0 equals 0."""
    a, b = expected.ravel(), actual.ravel()
    if a.dtype.kind in "fc":
        with np.errstate(all="ignore"):
            parts, places = measure_floats(as_reals(a), as_reals(b))
        places = np.unique(places % a.size) if a.dtype.kind == "c" else places
    else:
        places = np.flatnonzero(a != b)
        parts = Part(error=Magnitude(mismatches=len(places))), Part()
    if not len(places):
        return None
    cells = tuple(
        (str([int(k) for k in np.unravel_index(i, expected.shape)]), str(a[i]), str(b[i]))
        for i in places[:SHOWN_CELLS]
    )
    title = heading(dtype, expected.shape)
    return Deviation("values", title, title, True, dtype, a.size, parts, len(places), cells)
