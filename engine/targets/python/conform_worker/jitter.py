"""Perturbs numbers slightly, to estimate how much rounding could change a result."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

# A small tensor that holds only small multiples of STEP is assumed to be exact, and is not perturbed: `x ==
# 3` has to stay true.
STEP = 1 / 64
MAX_EXACT_ELEMENTS = 1 << 16

# A model's weights are perturbed a block at a time, with the same random steps for each block, to save time
# and memory. The length is a prime, so that the rows of a matrix get different steps.
BLOCK = 65_537


def amplitude(epsilon: float, terms: float = 1) -> float:
    """Returns the relative size of the perturbation for a sum of `terms` numbers.

    It grows with `terms`, because any order of summation is correct. It doesn't grow for 16-bit floats, which
    are summed in float32.
    """
    return epsilon if epsilon > 1e-4 else 4 * epsilon * max(1, math.sqrt(terms) / 8)


def jittered(values: NDArray[Any], dtype: str, seed: int) -> NDArray[Any]:
    """Returns perturbed values. The seeds `n` and `-n` move each element in opposite directions."""
    if values.dtype.kind not in "fc" or values.size == 0:
        return values
    limits = np.finfo(values.dtype)
    epsilon = 2**-7 if dtype == "bfloat16" else float(limits.eps)
    flat = values.reshape(-1)
    with np.errstate(all="ignore"):
        if values.size <= MAX_EXACT_ELEMENTS:
            sizes = np.abs(flat)
            if sizes.max() / STEP * epsilon < 0.25 and not (sizes % STEP).any():
                return values
        steps = np.random.default_rng(abs(seed)).uniform(-1, 1, min(values.size, BLOCK))
        factors = 1 + steps * math.copysign(amplitude(epsilon), seed)
        moved = flat.copy()
        for start in range(0, values.size, BLOCK):
            block = moved[start : start + BLOCK]
            np.copyto(block, block * factors[: block.size], "same_kind", np.abs(block) < limits.max / 2)
    return moved.reshape(values.shape)
