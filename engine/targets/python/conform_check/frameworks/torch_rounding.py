"""PyTorch's eager mode with other roundings, for the referee."""

from __future__ import annotations

import contextlib
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map

from conform_check.jitter import MOST_EXACT_ELEMENTS, STEP, amplitude

# They round nothing, and some backward passes look for their results among their operands.
SELECTING = {
    *("amax", "amin", "aminmax", "max", "min", "maximum", "minimum", "median", "nanmedian", "kthvalue"),
    *("sort", "topk", "cummax", "cummin", "where", "masked_fill", "masked_fill_", "clamp", "relu", "relu_"),
    *("clone", "cat", "stack", "index", "index_select", "gather", "embedding", "roll", "flip", "neg", "abs"),
    *("full", "full_like", "fill_", "scalar_tensor", "index_put", "index_put_", "index_copy_", "lift_fresh"),
}
CASTING = {"_to_copy", "copy_", "to"}
UNWRITTEN = {"empty", "empty_like", "empty_strided", "new_empty", "new_empty_strided", "empty_permuted"}


def tensors_in(values: Any) -> list[Any]:
    plain = (torch.Tensor, torch.nn.Parameter)
    return [t for t in tree_leaves(values) if type(t) in plain and t.layout == torch.strided and t.numel()]


def is_inexact(tensor: Any) -> bool:
    return bool(tensor.is_floating_point() or tensor.is_complex())


def rounded_results(op: Any, operands: list[Any], result: Any) -> list[Any]:
    name = op.overloadpacket.__name__
    if name in SELECTING or "as_strided" in name or torch.Tag.inplace_view in op.tags:
        return []
    theirs = set() if op._schema.is_mutable else {t.untyped_storage().data_ptr() for t in operands}
    results = [
        t for t in tensors_in(result) if is_inexact(t) and t.untyped_storage().data_ptr() not in theirs
    ]
    if name in CASTING:
        return [t for t in results if any(t.element_size() < source.element_size() for source in operands)]
    return results


def looks_exact(tensor: Any) -> bool:
    if tensor.numel() > MOST_EXACT_ELEMENTS or tensor.is_complex():
        return False
    steps = tensor.double() / STEP
    return not steps.frac().any() and steps.abs().max() * torch.finfo(tensor.dtype).eps < 0.25


class Jittered(TorchDispatchMode):  # type: ignore[misc]
    """Moves each result by a few units in the last place, and fills memory that nothing has written."""

    def __init__(self, seed: int) -> None:
        super().__init__()
        self.generator = torch.Generator().manual_seed(seed)

    def __torch_dispatch__(self, op: Any, _types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = op(*args, **kwargs or {})
        if op.overloadpacket.__name__ in UNWRITTEN:
            return result.fill_(float("nan") if is_inexact(result) else 113)
        operands = tensors_in((args, kwargs))
        for tensor in rounded_results(op, operands, result):
            with contextlib.suppress(RuntimeError):  # Some dtypes have no arithmetic.
                if not looks_exact(tensor):
                    self.jitter(tensor, max((t.numel() for t in operands), default=0) / tensor.numel())
        return result

    def jitter(self, tensor: Any, terms: float) -> None:
        limits = torch.finfo(tensor.dtype)
        reach = amplitude(limits.eps, terms)
        factors = torch.empty(tensor.shape, dtype=torch.float64 if limits.bits == 64 else torch.float32)
        factors = factors.uniform_(1 - reach, 1 + reach, generator=self.generator).to(tensor.device)
        tensor.copy_(torch.where(tensor.abs() < limits.max / 2, tensor * factors, tensor))


class Wide(TorchDispatchMode):  # type: ignore[misc]
    """Computes each op in float64, and rounds its results once."""

    def __torch_dispatch__(self, op: Any, _types: Any, args: Any = (), kwargs: Any = None) -> Any:
        def widened(value: Any) -> Any:
            is_float = isinstance(value, torch.Tensor) and value.is_floating_point()
            return value.to(torch.float64, copy=True) if is_float else value

        kwargs = kwargs or {}
        if op.namespace != "aten" or op._schema.is_mutable or torch.Tag.nondeterministic_seeded in op.tags:
            return op(*args, **kwargs)
        result = op(*args, **kwargs)
        if rounded := rounded_results(op, tensors_in((args, kwargs)), result):
            with contextlib.suppress(RuntimeError):  # Not every kernel has float64.
                exact = op(*tree_map(widened, args), **tree_map(widened, kwargs))
                for place, tensor in enumerate(tree_leaves(result)):
                    if any(tensor is other for other in rounded):
                        tensor.copy_(tree_leaves(exact)[place])
        return result
