"""Describes a framework's tensor ops, which are the only functions that a case may call."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable
from typing import Any, NamedTuple


class Parameter(NamedTuple):
    name: str
    kinds: tuple[str, ...]  # The accepted types: "tensor", "tensors", "int", "ints", "float" and so on.
    optional: bool = False
    keyword_only: bool = False
    length: int | None = None  # The required length, if the parameter is a list of integers.


class Op(NamedTuple):
    """Corresponds to FrameworkOp in engine/eager/framework.h, and adds the parameters of each overload."""

    name: str
    spelling: str
    form: str
    overloads: list[list[Parameter]]
    left_out: str = ""
    sized_by_data: bool = False


RANDOM = "it draws random numbers"
NO_SIGNATURE = "it has no signature from which to generate arguments"

# These ops are recognized by name, because no schema marks them. calls.py uses the patterns too, so they
# affect verdicts. adaptive_log_softmax returns uninitialized memory if its labels are floats.
UNINITIALIZED = re.compile(r"empty|^resize_|adaptive_log_softmax")
DEPENDS_ON_LAYOUT = re.compile(r"as_strided|^set_|^resize")

LEFT_OUT = {
    "it returns uninitialized memory": UNINITIALIZED,
    "its result depends on how a compiler lays memory out": DEPENDS_ON_LAYOUT,
    "it is for sparse, quantized, nested, named or distributed tensors": re.compile(
        r"sparse|quantiz|nested|^q_|int_repr|_indices_copy|^(c?(row|col)_)?(indices|values)(_copy)?$|coalesce|"
        r"dense|^h?spmm|^smm|^sspaddmm|name|^align_|shard_|qparams"
    ),
    "it is specific to one library or device": re.compile(
        r"cudnn|miopen|mkldnn|fbgemm|pin_memory|flash|^(cpu|cuda)$"
    ),
    "it is an internal part of another op": re.compile(
        r"^native_|backward|^batch_norm_|^(embedding_bag|ctc_loss|nll_loss_nd|(\w+_)?norm_except_dim)$|fused_|slice_inverse"
    ),
    "eager mode accepts invalid offsets": re.compile(r"^segment_reduce$"),
    "it controls or computes gradients": re.compile(r"_grad_?$"),
}


def why_left_out(name: str) -> str:
    return next((why for why, pattern in LEFT_OUT.items() if pattern.search(name)), "")


KINDS_BY_ANNOTATION = {
    "tensors": r"(Sequence|[Ll]ist|[Tt]uple)\[(\w+\.)?Tensor",
    "tensor": r"(?<![\[.\w])(\w+\.)?Tensor|(Optional|Union)\[(\w+\.)?Tensor",
    "ints": r"(Sequence|[Ll]ist|[Tt]uple)\[int|Shape|Size|BroadcastingList",
    "int": r"(?<!\[)\bint\b|(Optional|Union)\[int",
    "float": r"\bfloat\b|Numeric|Number",
    "bool": r"\bbool\b",
    "str": r"\bstr\b|Literal|Mode\b|Norm",
    "dtype": r"DType|dtype",
}
KINDS_BY_DEFAULT = {bool: "bool", int: "int", float: "float", str: "str"}


def parameters_of(function: Callable[..., Any]) -> list[Parameter] | None:
    """Reads the parameters from the function's Python signature. Returns None if it has no signature."""
    try:
        signature = inspect.signature(function)
    except (TypeError, ValueError):
        return None
    parameters: list[Parameter] = []
    for name, parameter in signature.parameters.items():
        if parameter.kind is parameter.VAR_KEYWORD:
            continue
        text = str(parameter.annotation)
        kinds = tuple(kind for kind, pattern in KINDS_BY_ANNOTATION.items() if re.search(pattern, text))
        optional = parameter.default is not parameter.empty
        if type(parameter.default) in KINDS_BY_DEFAULT and kinds in ((), ("tensor",)):
            kinds = (KINDS_BY_DEFAULT[type(parameter.default)],)
        if not kinds and not optional:
            kinds = ("tensor",) if not parameters else ("tensor", "int", "ints")
        parameters.append(Parameter(name, kinds, optional, parameter.kind is parameter.KEYWORD_ONLY))
    return parameters
