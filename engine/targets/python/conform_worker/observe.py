"""Encodes and decodes tensors for conform-diff.

Each element is widened to int64, float64 or complex64, and is sent as the integer that has the same 64 bits.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from conform_worker.adapter import Adapter, Placement

MAX_ELEMENTS = 1 << 22


class Unobservable(Exception):
    """The results of a run can't be compared."""


def float32_of_bfloat16(bits: NDArray[Any]) -> NDArray[Any]:
    """NumPy has no bfloat16, so Paddle returns its bits as uint16. They are the upper half of a float32."""
    return (bits.ravel().astype("uint32") << 16).view("float32").reshape(bits.shape)


def wire_dtype(dtype: str) -> str:
    if dtype.startswith("complex"):
        return "complex64"
    return "float64" if "float" in dtype else "int64"


def values_of(tensor: dict[str, Any]) -> NDArray[Any]:
    return np.array(tensor["bits"], dtype="int64").view(wire_dtype(tensor["dtype"]))


def expand_rule(tensor: dict[str, Any]) -> None:
    """Fills in the elements of an input that was sent as a NumPy expression, which conform-diff wrote."""
    if "rule" in tensor:
        values = np.ravel(eval(tensor.pop("rule"), {"np": np}))
        tensor["bits"] = values.astype(wire_dtype(tensor["dtype"])).view("int64")


def decode(adapter: Adapter, tensor: dict[str, Any]) -> Any:
    values = values_of(tensor)
    if tensor.get("is_number"):
        return bool(values[0]) if tensor["dtype"] == "bool" else values.item()
    made = adapter.tensor(values.reshape(tensor["shape"]), tensor["dtype"])
    if tensor.get("requires_grad"):
        adapter.make_leaf(made)
    return made


def is_number(value: object) -> bool:
    return isinstance(value, (bool, int, float))


def as_tensor(adapter: Adapter, value: Any) -> Any:
    """Converts a Python number to a 0-d tensor, and returns a tensor unchanged."""
    return adapter.tensor(np.array(value), np.array(value).dtype.name) if is_number(value) else value


def dtype_of(tensor: Any) -> str:
    return str(tensor.dtype).rpartition(".")[2]


def encode(adapter: Adapter, tensor: Any, placement: Placement) -> dict[str, Any]:
    if math.prod(placement.shape) > MAX_ELEMENTS:
        raise Unobservable(f"a result has shape {list(placement.shape)}, too large to compare")
    dtype = dtype_of(tensor)
    bits = adapter.values(tensor).astype(wire_dtype(dtype)).ravel().view("int64").tolist()
    if len(bits) != math.prod(placement.shape):
        raise RuntimeError(f"a result of shape {list(placement.shape)} has {len(bits)} elements")
    return {"dtype": dtype, "shape": placement.shape, "strides": placement.strides, "bits": bits}


def byte_span(placement: Placement) -> tuple[int, int]:
    """Returns the address of a non-empty tensor's first byte, and the address one past its last."""
    address, element_size, shape, strides = placement
    reaches = [(size - 1) * strides[dim] * element_size for dim, size in enumerate(shape)]
    return address + sum(r for r in reaches if r < 0), address + sum(
        r for r in reaches if r > 0
    ) + element_size


def shared_pairs(placements: Sequence[Placement]) -> list[tuple[int, int]]:
    """Returns the pairs of tensors that have a byte in common."""
    # These arrays are never read, so the addresses may be a device's.
    footprints = {
        i: np.asarray(
            SimpleNamespace(
                __array_interface__={
                    "version": 3,
                    "data": (p.address, True),
                    "typestr": f"|V{p.element_size}",
                    "shape": p.shape,
                    "strides": tuple(stride * p.element_size for stride in p.strides),
                }
            )
        )
        for i, p in enumerate(placements)
        if p.address and 0 not in p.shape
    }
    # A pack has hundreds of tensors, so only those whose address ranges overlap get the exact test.
    spans = sorted((*byte_span(placements[i]), i) for i in footprints)
    pairs = []
    for position, (_, end, i) in enumerate(spans):
        for start, _, j in spans[position + 1 :]:
            if start >= end:
                break
            if np.shares_memory(footprints[i], footprints[j]):
                pairs.append((min(i, j), max(i, j)))
    return sorted(pairs)


def outputs_in(result: Any, expected: bool) -> list[Any]:
    """Returns a function's result as a list. `expected` says that the function should return something."""
    outputs = [] if result is None else list(result) if isinstance(result, (tuple, list)) else [result]
    if (expected and result is None) or any(output is None for output in outputs):
        # In a repro, any use of the None raises AttributeError too.
        raise AttributeError("the function returned None in place of a tensor")
    return outputs


def observe(adapter: Adapter, inputs: list[Any], outputs: list[Any]) -> dict[str, Any]:
    tensors = [as_tensor(adapter, value) for value in inputs + outputs]
    placements = [adapter.placement(tensor) for tensor in tensors]
    encoded = [encode(adapter, tensor, placements[i]) for i, tensor in enumerate(tensors)]
    return {
        "inputs": encoded[: len(inputs)],
        "outputs": encoded[len(inputs) :],
        "aliases": shared_pairs(placements),
    }
