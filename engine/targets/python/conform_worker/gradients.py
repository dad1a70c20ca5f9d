"""Observes gradients and autograd state, and estimates how much rounding and ties can change a gradient."""

from __future__ import annotations

import contextlib
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from conform_worker.adapter import Adapter
from conform_worker.observe import decode, dtype_of, encode, is_number, values_of, wire_dtype
from conform_worker.run import Run

# The two runs of a pair perturb each element in opposite directions. They therefore land on both sides of a
# point where the function is not differentiable, such as 0 for `abs`.
PERTURBED_PAIRS = 4
JITTERED_RUNS = 4

# The smallest and largest relative perturbation. float64 gets those of float32, because even a float64
# program may compute in float32.
STEPS = {"float16": (0.6 * 2.0**-10, 2.0**-10), "bfloat16": (0.6 * 2.0**-7, 2.0**-7)}
STEP = (2.0**-23, 3 * 2.0**-23)

Tensors = list[dict[str, Any]]


def is_writable(adapter: Adapter, tensor: Any) -> bool:
    try:
        adapter.noop_write(tensor)
    except Exception:
        return False
    return True


def autograd_of(adapter: Adapter, run: Run) -> list[dict[str, Any]]:
    """Lists the tensors that require a gradient, and whether autograd allows writes to each.

    Call this last, because even a write that changes no value changes the autograd graph.
    """
    tensors = enumerate(run.inputs + run.outputs)
    needing_gradient = [
        (i, tensor) for i, tensor in tensors if not is_number(tensor) and adapter.needs_gradient(tensor)
    ]
    return [{"tensor": i, "writable": is_writable(adapter, tensor)} for i, tensor in needing_gradient]


def gradients_of(adapter: Adapter, run: Run, given: Tensors) -> Tensors:
    """Returns the gradients of the leaves and of the results that retain theirs.

    The key "input" holds a tensor's position among the inputs and then the outputs.
    """
    found = []
    for i, tensor in enumerate(given):
        if not tensor["requires_grad"]:
            continue
        gradient = run.inputs[i].grad
        if gradient is None:
            found.append({**tensor, "input": i, "bits": [0] * len(tensor["bits"])})
        else:
            found.append({"input": i, **encode(adapter, gradient, adapter.placement(gradient))})
    for i in run.module.RETAINED:
        result = run.outputs[i]
        gradient = result if result.grad is None else result.grad
        encoded = encode(adapter, gradient, adapter.placement(gradient)) | {"input": len(given) + i}
        found.append(encoded | {"bits": [0] * len(encoded["bits"])} if gradient is result else encoded)
    return found


class Perturbation:
    """Changes each float by a few units in the last place."""

    def __init__(self, adapter: Adapter, number: int) -> None:
        self.adapter = adapter
        self.random = np.random.default_rng(number // 2)
        self.sign = 1 if number % 2 else -1

    def steps(self, dtype: str, shape: Any) -> NDArray[Any]:
        sizes = self.random.uniform(*STEPS.get(dtype, STEP), shape) * self.random.choice([-1, 1], shape)
        return np.asarray(self.sign * sizes)

    def of_input(self, tensor: dict[str, Any]) -> dict[str, Any]:
        if wire_dtype(tensor["dtype"]) == "int64" or tensor["is_number"]:
            return tensor
        values = values_of(tensor)
        moved = values + np.where(values == 0, 1, values) * self.steps(tensor["dtype"], values.shape)
        return {
            **tensor,
            "bits": np.where(np.isfinite(values), moved, values).astype(values.dtype).view("int64"),
        }

    def of_root(self, root: Any) -> Any:
        """Scales a tensor that backward starts from, which perturbs the gradient that flows in from it."""
        if is_number(root) or not self.adapter.needs_gradient(root):
            return root
        dtype = dtype_of(root)
        weights = 1 + self.steps(dtype, tuple(root.shape))
        return root * self.adapter.tensor(np.asarray(weights, wire_dtype(dtype)), dtype)


def eager_gradients(
    adapter: Adapter,
    module: ModuleType,
    given: Tensors,
    copies: bool,
    perturbation: Perturbation | None = None,
    rounding: contextlib.AbstractContextManager[Any] | None = None,
) -> Tensors:
    """Runs the case eagerly and returns its gradients, or an empty list if it raises.

    With `copies`, the gradients are computed as if no saved tensor had been overwritten.
    """
    inputs = map(perturbation.of_input, given) if perturbation else given
    try:
        tensors = [decode(adapter, tensor) for tensor in inputs]
        adapter.seed()  # Every run draws the same numbers, so that only rounding moves its gradients.
        with adapter.restoring_modes(), rounding or contextlib.nullcontext():
            with adapter.saving_copies() if copies else contextlib.nullcontext():
                run = Run(module, tensors)
                run.forward(module.f)
            run.backward(perturbation.of_root if perturbation else lambda root: root)
        return gradients_of(adapter, run, given)
    except Exception:
        return []


def differ_beyond_last_place(eager: Tensors, compiled: Tensors) -> bool:
    """A difference in the last place or two is always accepted, so it needs no call of `spreads_of`."""
    pairs = [(values_of(a), values_of(b)) for a, b in zip(eager, compiled)]
    return any(a.shape == b.shape and not np.allclose(b, a, STEP[1], 0, equal_nan=True) for a, b in pairs)


def spreads_of(adapter: Adapter, module: ModuleType, given: Tensors, eager: dict[str, Any]) -> Tensors:
    """Returns, for each element of the eager gradients, the largest change that a perturbed run causes.

    The spread is infinite where a perturbed run yields NaN, or if no perturbed run succeeds.
    """

    def run(**how: Any) -> Tensors:
        return eager_gradients(adapter, module, given, "error" in eager, **how)

    # Each pair holds the gradients of a perturbed run and the gradients that they are compared with.
    pairs = [
        (run(perturbation=Perturbation(adapter, n)), eager["gradients"]) for n in range(2 * PERTURBED_PAIRS)
    ]
    # Perturbing the inputs misses the rounding of a value that hardly depends on them, such as a saturated
    # tanh. So the result of every op is perturbed as well.
    if (intercepting := adapter.jittering_ops(0)) and (control := run(rounding=intercepting)):
        pairs += [
            (run(rounding=adapter.jittering_ops(seed)), control) for seed in range(1, JITTERED_RUNS + 1)
        ]
    spreads = []
    for place, gradient in enumerate(eager["gradients"]):
        values = values_of(gradient)
        moves = [
            abs(values_of(moved[place]) - values_of(base[place]))
            for moved, base in pairs
            if moved and len(moved[place]["bits"]) == len(base[place]["bits"]) == values.size
        ]
        spread = np.max(moves or [np.full(values.shape, np.inf)], axis=0)
        bits = np.nan_to_num(spread.astype("float64"), nan=np.inf, posinf=np.inf).view("int64").tolist()
        spreads.append({**gradient, "dtype": "float64", "bits": bits})
    return spreads
