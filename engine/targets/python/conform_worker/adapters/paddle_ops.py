"""Lists Paddle's tensor ops, from the definitions in its Python interface."""

from __future__ import annotations

import inspect
import re
from collections.abc import Iterator
from typing import Any

import paddle

from conform_worker.catalogue import NO_SIGNATURE, RANDOM, Op, Parameter, parameters_of, why_left_out

MODULES = (("", paddle), ("F.", paddle.nn.functional), ("linalg.", paddle.linalg), ("fft.", paddle.fft))

# The modules that define ops. Ops that are written in C++ belong to none of them.
OP_MODULES = re.compile(
    r"paddle\.(tensor\.(attribute|creation|einsum|linalg|logic|manipulation|math|ops|random|search|stat|"
    r"layer_function_generator)|nn\.functional\.\w+|fft|signal)$"
)

# Paddle doesn't mark which ops are views.
VIEWS = re.compile(
    r"^(as_(real|complex|strided)|diagonal|flatten|narrow|reshape|slice|(un)?squeeze|strided_slice|t|transpose|"
    r"unbind|unfold|view(_as\w*)?|permute|moveaxis|swap(axes|dims)|unflatten|real|imag)$"
)
RANDOM_OPS = re.compile(r"class_center_sample|top_p_sampling|cauchy_|geometric_")
SIZED_BY_DATA = re.compile(r"unique|nonzero|masked_select|bincount|argwhere|sequence_mask")
METHODS = ("astype", "clone", "contiguous", "detach", "fill_", "zero_", "fill_diagonal_")


def is_tensor_op(name: str, function: Any) -> bool:
    """Whether it is a kernel's C++ binding, or a function of an op module that returns tensors."""
    if not inspect.isroutine(function):
        return False
    module_name = getattr(function, "__module__", None) or ""
    if inspect.isbuiltin(function):
        return hasattr(paddle._C_ops, name) or name in paddle.tensor.tensor_method_func
    result = str(getattr(function, "__annotations__", {}).get("return", ""))
    returns_tensors = "Tensor" in result or (not result and name in paddle.tensor.tensor_method_func)
    return (
        bool(OP_MODULES.match(module_name)) and returns_tensors and not name.startswith(("create_", "from_"))
    )


def forms_of(name: str, spelling: str, function: Any) -> Iterator[Op]:
    parameters = parameters_of(function)
    if parameters is None and inspect.isbuiltin(function):
        tensor = Parameter("x", ("tensor",))
        signatures = [[tensor], [tensor, tensor._replace(name="y")], [tensor, Parameter("axis", ("int",))]]
    else:
        signatures = [parameters] if parameters else []
    form = "in-place" if name.endswith("_") else "view" if VIEWS.match(name) else "pure"
    is_random = getattr(function, "__module__", "") == "paddle.tensor.random" or RANDOM_OPS.search(name)
    left_out = why_left_out(name) or (RANDOM if is_random else "" if signatures else NO_SIGNATURE)
    op = Op(name, spelling, form, signatures, left_out, bool(SIZED_BY_DATA.search(name)))
    yield op
    if spelling == "function" and form != "in-place" and any(p.name == "out" for p in parameters or ()):
        yield op._replace(form="out")


def tensor_ops() -> Iterator[Op]:
    for prefix, module in MODULES:
        for name in sorted(set(module.__all__)):
            function = getattr(module, name, None)
            if not name.startswith("_") and is_tensor_op(name, function):
                yield from forms_of(prefix + name, "function", function)
    for name in sorted(set(paddle.tensor.tensor_method_func)):
        function = getattr(paddle.tensor, name, None)
        if hasattr(paddle.Tensor, name) and is_tensor_op(name, function):
            yield from forms_of(name, "method", function)
    for name in METHODS:
        yield from forms_of(name, "method", getattr(paddle.Tensor, name))
    yield from (Op(name, "attribute", "view", [[Parameter("x", ("tensor",))]]) for name in ("T", "mT"))
