"""Compares random results that need not be equal, by how the tensors of many runs relate to each other.

A repro contains this module too, so it needs only NumPy.
"""

from __future__ import annotations

from typing import Any

import numpy as np

RUNS = 32
# A relation has to hold in this many more runs on one side. By chance, that happens once in a million.
MARGIN = 20
# Five standard deviations of the rank sum in `differs_in_size`.
RANK_MARGIN = 5 * RUNS * ((2 * RUNS + 1) / 3) ** 0.5


def far_apart(a: Any, b: Any) -> bool:
    """Whether two arrays differ by more than rounding could explain."""
    return bool(a.shape == b.shape and (abs(a - b) > 0.05 * np.maximum(1, abs(a))).any())


def varies(runs: list[dict[Any, Any]], name: Any) -> bool:
    return not all(np.array_equal(run[name], runs[0][name], equal_nan=True) for run in runs)


def differs_in_size(eager: list[dict[Any, Any]], compiled: list[dict[Any, Any]], name: Any) -> bool:
    """A rank test of whether the sum of the magnitudes tends to be over 5% larger on one side."""
    a, b = (np.array([abs(run[name]).sum(dtype=float) for run in runs]) for runs in (eager, compiled))
    return bool(abs((a[:, None] > 1.05 * b).sum() - (b[:, None] > 1.05 * a).sum()) > RANK_MARGIN)


def wrong_draws(
    eager: list[dict[Any, Any]], compiled: list[dict[Any, Any]], gradients: Any
) -> dict[Any, str]:
    """Takes each run's arrays by name, and says for each wrong one what is wrong with it."""

    def count(runs: list[dict[Any, Any]], holds: Any, a: Any, b: Any, lag: int = 0) -> int:
        return sum(bool(holds(run[a], runs[i - lag][b])) for i, run in enumerate(runs))

    def equal_only_when_compiled(a: Any, b: Any, lag: int) -> bool:
        return (
            count(compiled, np.array_equal, a, b, lag) + count(eager, far_apart, a, b, lag) >= RUNS + MARGIN
        )

    def same_zeros(a: Any, b: Any) -> bool:
        return bool(np.array_equal(a == 0, b == 0))

    def loses_mask(a: Any, b: Any) -> bool:
        is_drawn = count(eager, same_zeros, a, a, lag=1) <= RUNS - MARGIN
        return is_drawn and count(eager, same_zeros, a, b) - count(compiled, same_zeros, a, b) >= MARGIN

    faults = {}
    names = list(eager[0])
    for i, name in enumerate(names):
        if equal_only_when_compiled(name, name, lag=1):
            faults[name] = "draws the same numbers in every call"
        elif any(equal_only_when_compiled(name, other, lag=0) for other in names[:i]):
            faults[name] = "gives two draws the same numbers"
        elif name in gradients and any(loses_mask(name, other) for other in names if other not in gradients):
            faults[name] = "uses another random mask in backward than in forward"
        elif count(eager, far_apart, name, name, lag=1) >= RUNS / 4 and differs_in_size(
            eager, compiled, name
        ):
            faults[name] = "draws from another distribution"
    return faults
