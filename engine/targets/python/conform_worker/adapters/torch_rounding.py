"""Runs PyTorch's eager mode with different rounding, to show how much rounding can change a result."""

from __future__ import annotations

import contextlib
import math
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode, is_traceable_wrapper_subclass_type
from torch.utils._pytree import tree_leaves, tree_map, tree_map_only

from conform_worker.jitter import MAX_EXACT_ELEMENTS, STEP, amplitude
from conform_worker.settings import Attribute, applied

# These ops select or copy values without rounding. They must not be perturbed, because some backward passes
# find the selected element by comparing the result with the operand.
SELECTING = {
    *("amax", "amin", "aminmax", "max", "min", "maximum", "minimum", "median", "nanmedian", "kthvalue"),
    *("sort", "topk", "cummax", "cummin", "where", "masked_fill", "masked_fill_", "clamp", "relu", "relu_"),
    *("clone", "cat", "stack", "index", "index_select", "gather", "embedding", "roll", "flip", "neg", "abs"),
    *("full", "full_like", "fill_", "scalar_tensor", "index_put", "index_put_", "index_copy_", "lift_fresh"),
}
# These ops may subtract numbers near 1 internally, so even a tiny result can have the rounding error of 1.
# For a backward op, that error is multiplied by the incoming gradient. engine/ops/exactness.h has the same
# rule for the engine's ops.
CANCELLING = {
    *(
        "gelu",
        "silu",
        "mish",
        "elu",
        "celu",
        "softplus",
        "hardswish",
        "glu",
        "tanh",
        "sigmoid",
        "erf",
        "erfc",
    ),
    *("expm1", "log1p", "sinh", "asinh", "atanh", "logaddexp", "log_sigmoid", "log_softmax", "softmax"),
}
SMALL_OPERAND = 1e-3
TF32_EPSILON = 2**-10
MATRIX_PRODUCTS = {"mm", "bmm", "addmm", "baddbmm", "addbmm"}
CASTING = {"_to_copy", "copy_", "to"}
ALLOCATING = {"empty", "empty_like", "empty_strided", "new_empty", "new_empty_strided", "empty_permuted"}


def tensors_in(values: Any) -> list[Any]:
    plain = (torch.Tensor, torch.nn.Parameter)
    return [t for t in tree_leaves(values) if type(t) in plain and t.layout == torch.strided and t.numel()]


def is_inexact(tensor: Any) -> bool:
    return bool(tensor.is_floating_point() or tensor.is_complex())


def rounded_results(op: Any, operands: list[Any], result: Any) -> list[Any]:
    name = op.overloadpacket.__name__
    if name in SELECTING or "as_strided" in name or torch.Tag.inplace_view in op.tags:
        return []
    if "c10d" in op.namespace:  # A collective is still writing its result when it returns.
        return []
    operand_storages = set() if op._schema.is_mutable else {t.untyped_storage().data_ptr() for t in operands}
    results = [
        t
        for t in tensors_in(result)
        if is_inexact(t) and t.untyped_storage().data_ptr() not in operand_storages
    ]
    if name in CASTING:
        return [t for t in results if any(t.element_size() < source.element_size() for source in operands)]
    return results


def looks_exact(tensor: Any) -> bool:
    if tensor.numel() > MAX_EXACT_ELEMENTS or tensor.is_complex():
        return False
    steps = tensor.double() / STEP
    return not steps.frac().any() and steps.abs().max() * torch.finfo(tensor.dtype).eps < 0.25


def cancelled_size(op: Any, operands: list[Any]) -> float:
    """The size of the numbers that may cancel inside the op."""
    name, backward, _ = op.overloadpacket.__name__.strip("_").partition("_backward")
    if name not in CANCELLING or not operands or not is_inexact(operands[0]):
        return 0
    largest = float(operands[0].abs().nan_to_num(0, 0).max())
    if backward:
        return largest
    return 0 if name in ("sigmoid", "softmax") else min(1, largest / SMALL_OPERAND)


def may_use_tf32(op: Any, result: Any) -> bool:
    """Whether the settings allow TF32. It then depends on the algorithm, which the compiler may change."""
    name = op.overloadpacket.__name__
    if not result.is_cuda or result.dtype != torch.float32:
        return False
    if "convolution" in name:
        return bool(torch.backends.cudnn.conv.fp32_precision == "tf32")
    return name in MATRIX_PRODUCTS and torch.backends.cuda.matmul.fp32_precision == "tf32"


def with_memory(tensor: Any) -> Any:
    """Autograd's zero tensors have no memory, and under a dispatch mode a kernel would crash reading them."""
    return torch.zeros_like(tensor) if tensor._is_zerotensor() else tensor


def plain_cond(pred: Any, true_fn: Any, false_fn: Any, operands: Any = ()) -> Any:
    return (true_fn if pred else false_fn)(*operands)


def plain_while_loop(cond_fn: Any, body_fn: Any, carried_inputs: Any) -> Any:
    while cond_fn(*carried_inputs):
        carried_inputs = body_fn(*carried_inputs)
    return carried_inputs


class Rounding(TorchDispatchMode):  # type: ignore[misc]
    """Intercepts each op on ordinary tensors and runs it unchanged, without entering higher-order ops.

    Merely intercepting ops can change a result, and the compiler, which also intercepts them, then has the
    same bug. A run under this class is therefore the control: its changes don't count as rounding noise.
    """

    supports_higher_order_operators = True

    def __enter__(self) -> Any:
        # Under a dispatch mode, `cond` and `while_loop` pass no gradient to the tensors that their functions
        # capture, so they are replaced by plain Python.
        self.control_flow = contextlib.ExitStack()
        plain = [Attribute("torch:cond", plain_cond), Attribute("torch:while_loop", plain_while_loop)]
        self.control_flow.enter_context(applied(plain))
        return super().__enter__()

    def __exit__(self, *error: object) -> None:
        super().__exit__(*error)
        self.control_flow.close()

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if isinstance(op, torch._ops.HigherOrderOperator):
            return op(*args, **kwargs or {})
        # Let a subclass such as DTensor unwrap itself. The op then comes back with the inner tensor.
        if any(map(is_traceable_wrapper_subclass_type, types)):
            return NotImplemented
        if op is torch.ops.aten._efficientzerotensor.default:
            op = torch.ops.aten.zeros.default
        return self.run(op, *tree_map_only(torch.Tensor, with_memory, (args, kwargs or {})))

    def run(self, op: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        return op(*args, **kwargs)


class Jittered(Rounding):
    """Perturbs each result by a few units in the last place, and fills uninitialized memory.

    The seeds `n` and `-n` move each element in opposite directions, and so to both sides of a point where a
    function is not differentiable.
    """

    def __init__(self, seed: int) -> None:
        super().__init__()
        self.generator = torch.Generator().manual_seed(abs(seed))
        self.sign = math.copysign(1, seed)
        self.product_epsilon = 0.0  # The precision of the latest matrix product.

    def run(self, op: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        operands = tensors_in((args, kwargs))
        cancelled = cancelled_size(op, operands)
        if op is torch.ops.aten._softmax_backward_data.default:
            args = (args[0], self.as_in_fused_attention(args[1]), *args[2:])
        result = op(*args, **kwargs)
        if op.overloadpacket.__name__ in ALLOCATING:
            return result.fill_(float("nan") if is_inexact(result) else 113)
        for tensor in rounded_results(op, operands, result):
            terms = max((t.numel() for t in operands), default=0) / tensor.numel()
            epsilon = TF32_EPSILON if may_use_tf32(op, tensor) else torch.finfo(tensor.dtype).eps
            if op.overloadpacket.__name__ in MATRIX_PRODUCTS:
                self.product_epsilon = epsilon
            with contextlib.suppress(RuntimeError):  # Some dtypes have no arithmetic.
                self.jitter(tensor, amplitude(epsilon, terms), cancelled)
        return result

    def as_in_fused_attention(self, weights: Any) -> Any:
        """Perturbs a softmax's result as much as the latest matrix product, if that was less precise.

        The backward pass of fused attention computes the softmax's gradient from the attention's output. If
        that output is float16, the gradient has only that precision, even if the softmax ran in float32.
        """
        if self.product_epsilon > torch.finfo(weights.dtype).eps:
            weights = weights.clone()
            self.jitter(weights, amplitude(self.product_epsilon), 0)
        return weights

    def jitter(self, tensor: Any, relative: float, cancelled: float) -> None:
        limits = torch.finfo(tensor.dtype)
        wide = torch.float64 if limits.bits == 64 else torch.float32
        steps = torch.empty(tensor.shape, dtype=wide, device="cpu").uniform_(-1, 1, generator=self.generator)
        if not cancelled and looks_exact(tensor):
            return
        sizes = tensor.abs()
        reach = sizes.to(wide) * relative + cancelled * amplitude(torch.finfo(wide).eps)
        moved = torch.addcmul(tensor, steps.to(tensor.device), reach, value=self.sign)
        tensor.copy_(torch.where(sizes < limits.max / 2, moved, tensor))


class Wide(Rounding):
    """Computes each op in float64, and rounds its results once."""

    def run(self, op: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        def widened(value: Any) -> Any:
            is_float = isinstance(value, torch.Tensor) and value.is_floating_point()
            return value.to(torch.float64, copy=True) if is_float else value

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
