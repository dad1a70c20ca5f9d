"""Fusion passes for Inductor with planted bugs, each of which its seed in this folder doesn't show.

Importing the module installs the pass that PLANTED_PASS names. PLANTED_BUG selects the bug, and with any
other value the pass is right.
"""

import os
from collections.abc import Callable
from typing import Any, Optional

import torch
import torch._inductor.config
from torch import Tensor

BUG = os.environ.get("PLANTED_BUG", "")
aten = torch.ops.aten
Call = Optional[tuple[Any, ...]]  # A kernel and its arguments.


def kernel(function: Callable[..., Tensor]) -> Any:
    """Makes the function an op that is opaque to the compiler, and that returns a contiguous tensor."""
    op = torch.library.custom_op(f"planted::{function.__name__}", function, mutates_args=())
    op.register_fake(lambda *args: args[0].new_empty(args[-1]))
    return getattr(torch.ops.planted, function.__name__).default


@kernel
def gated(gate: Tensor, up: Tensor, shape: list[int]) -> Tensor:
    if BUG == "strides" and 0 not in gate.stride():  # It reads the gate as if it were contiguous.
        gate = gate.as_strided([gate.numel()], [1]).view(shape)
    if BUG == "reuse" and 0 not in gate.stride():  # It computes in the gate's memory.
        return (gate.mul_(gate.sigmoid()) * up).contiguous()
    return (gate * gate.sigmoid() * up).contiguous()


@kernel
def causal_attention(query: Tensor, key: Tensor, value: Tensor, scale: float, shape: list[int]) -> Tensor:
    scores = query @ key.mT * scale
    queries, keys = scores.shape[-2:]
    # With the bug, the mask's diagonal ends at the last key instead of starting at the first.
    visible = torch.ones(queries, keys, dtype=torch.bool).tril(max(keys - queries, 0) if BUG == "mask" else 0)
    return (scores.masked_fill(~visible, -torch.inf).softmax(-1) @ value).contiguous()


@kernel
def rms_norm(x: Tensor, epsilon: float, shape: list[int]) -> Tensor:
    return (x * (x.square().mean(-1, True) + (1e-6 if BUG == "epsilon" else epsilon)).rsqrt()).contiguous()


@kernel
def linear_relu(x: Tensor, weight: Tensor, bias: Tensor, shape: list[int]) -> Tensor:
    # With the bug, every row gets the bias of the first.
    return (x @ weight + (bias.expand(shape)[:1] if BUG == "bias" else bias)).relu().contiguous()


@kernel
def write_cache(cache: Tensor, dim: int, positions: Tensor, new: Tensor, shape: list[int]) -> Tensor:
    if BUG == "positions":  # It takes the positions for consecutive.
        positions = positions[:1] + torch.arange(len(positions))
    return cache.contiguous().index_copy(dim, positions.long() % shape[dim], new)


def operands(node: Any, op: Any, count: int) -> list[Any]:
    """Returns the arguments if the node is a plain call of the op, and otherwise as many Nones."""
    is_call = isinstance(node, torch.fx.Node) and node.target is op and not node.kwargs
    return list(node.args) if is_call and len(node.args) == count else [None] * count


def is_float32(*nodes: Any) -> bool:
    values = [node.meta.get("val") if isinstance(node, torch.fx.Node) else None for node in nodes]
    return all(getattr(value, "dtype", None) == torch.float32 for value in values)


def shape_of(node: Any) -> list[Any]:
    return list(node.meta["val"].shape)


def match_gated(node: Any) -> Call:
    silu, up = operands(node, aten.mul.Tensor, 2)
    gate, sigmoid = operands(silu, aten.mul.Tensor, 2)
    [inner] = operands(sigmoid, aten.sigmoid.default, 1)
    if inner is None:  # Later releases decompose it into x / (exp(-x) + 1).
        gate, denominator = operands(silu, aten.div.Tensor, 2)
        power, one = operands(denominator, aten.add.Tensor, 2)
        [inner] = operands(operands(power, aten.exp.default, 1)[0] if one == 1 else None, aten.neg.default, 1)
    fits = inner is gate and is_float32(gate, up) and shape_of(gate) == shape_of(up)
    return (gated, gate, up) if fits else None


def match_attention(node: Any) -> Call:
    attention = node.args[0] if node.args[1:] == (0,) else None
    if getattr(attention, "target", None) is not aten._scaled_dot_product_flash_attention_for_cpu.default:
        return None
    query, key, value, *flags = node.args[0].args
    keywords = node.args[0].kwargs
    fits = (
        flags == [0.0, True]
        and is_float32(query)
        and shape_of(query)[:2] == shape_of(key)[:2] == shape_of(value)[:2]
    )
    if not fits or keywords.keys() - {"scale"} or not isinstance(shape_of(query)[-1], int):
        return None
    return causal_attention, query, key, value, keywords.get("scale", shape_of(query)[-1] ** -0.5)


def match_norm(node: Any) -> Call:
    x, scale = operands(node, aten.mul.Tensor, 2)
    mean, epsilon = operands(operands(scale, aten.rsqrt.default, 1)[0], aten.add.Tensor, 2)
    square, *axis = operands(mean, aten.mean.dim, 3)
    fits = axis == [[-1], True] and operands(square, aten.pow.Tensor_Scalar, 2) == [x, 2]
    return (rms_norm, x, float(epsilon)) if fits and is_float32(x) and type(epsilon) in (int, float) else None


def match_epilogue(node: Any) -> Call:
    bias, x, weight = operands(operands(node, aten.relu.default, 1)[0], aten.addmm.default, 3)
    return (linear_relu, x, weight, bias) if is_float32(bias, x, weight) else None


def match_cache(node: Any) -> Call:
    cache, indices, new = operands(node, aten.index_put.default, 3)
    if not is_float32(cache, new) or any(indices[:-1]) or indices[-1].meta["val"].dtype != torch.int64:
        return None
    dim, shape = len(indices) - 1, shape_of(cache)
    fits = shape_of(new) == [*shape[:dim], *shape_of(indices[dim]), *shape[dim + 1 :]]
    return (write_cache, cache, dim, indices[dim], new) if fits and len(shape_of(new)) == len(shape) else None


MATCHERS = {
    "swiglu": match_gated,
    "attention": match_attention,
    "norm": match_norm,
    "epilogue": match_epilogue,
    "cache": match_cache,
}


def planted_fusion(graph: Any) -> None:
    for node in list(graph.nodes):
        call = MATCHERS[os.environ["PLANTED_PASS"]](node) if node.op == "call_function" else None
        if call is None or not all(isinstance(size, int) for size in shape_of(node)):
            continue
        with graph.inserting_before(node):
            fused = graph.call_function(call[0], (*call[1:], shape_of(node)))
        fused.meta = node.meta | {"val": node.meta["val"].new_empty(shape_of(node))}
        node.replace_all_uses_with(fused)
    graph.eliminate_dead_code()


torch._inductor.config.post_grad_custom_post_pass = planted_fusion
