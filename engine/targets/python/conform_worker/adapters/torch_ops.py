"""Lists PyTorch's tensor ops, from ATen's schemas."""

from __future__ import annotations

import inspect
from collections.abc import Iterator
from typing import Any

import torch

from conform_worker.catalogue import NO_SIGNATURE, RANDOM, Op, Parameter, parameters_of, why_left_out

# The prefix in a case file, the module, and the prefix of the ops' schemas.
MODULES = (
    ("", torch, ""),
    ("F.", torch.nn.functional, ""),
    ("linalg.", torch.linalg, "linalg_"),
    ("fft.", torch.fft, "fft_"),
    ("special.", torch.special, "special_"),
)

# Tensor ops for which ATen has no schema of the same name.
CASTS = (
    "bool",
    "byte",
    "char",
    "short",
    "int",
    "long",
    "half",
    "bfloat16",
    "float",
    "double",
    "cfloat",
    "cdouble",
)
CONSTRUCTORS = (("tensor", "function"), ("as_tensor", "function"), ("new_tensor", "method"))
ATTRIBUTES = ("T", "mT", "H", "mH", "real", "imag")

KINDS = {
    "Tensor": ("tensor",),
    "List[Tensor]": ("tensors",),
    "List[Optional[Tensor]]": ("tensors",),
    "number": ("float", "int"),
    "List[number]": ("floats",),
    "List[float]": ("floats",),
    "int": ("int",),
    "SymInt": ("int",),
    "List[int]": ("ints",),
    "float": ("float",),
    "bool": ("bool",),
    "str": ("str",),
    "ScalarType": ("dtype",),
    "MemoryFormat": ("memory_format",),
}


def is_tensor_op(overload: Any) -> bool:
    """Whether the overload does nothing but return or write tensors.

    An overload that takes a string but no tensor is excluded, because the string may be a path.
    """
    schema = overload._schema
    types = [str(argument.type) for argument in schema.arguments if not argument.is_out]
    return (
        torch._C._dispatch_has_kernel(overload.name())
        and all("Tensor" in str(result.type) for result in schema.returns)
        and bool(schema.returns or schema.is_mutable)
        and not {"Storage", "Stream"} & set(types)
        and (any("Tensor" in kind for kind in types) or not any("str" in kind for kind in types))
    )


def overloads_of(name: str) -> list[Any]:
    packet = getattr(torch.ops.aten, name, None)
    if not isinstance(packet, torch._ops.OpOverloadPacket):
        return []
    return [overload for key in packet.overloads() if is_tensor_op(overload := getattr(packet, key))]


def parameter_of(argument: Any) -> Parameter:
    text = str(argument.real_type).replace("List[SymInt]", "List[int]")
    nullable = text.startswith("Optional[")
    kinds = KINDS.get(text[len("Optional[") : -1] if nullable else text, ())
    optional = argument.has_default_value()
    return Parameter(
        argument.name,
        (*kinds, "none") if nullable and not optional else kinds,
        optional,
        argument.kwarg_only,
        argument.N,
    )


def forms_of(name: str, spelling: str, function: Any, overloads: list[Any]) -> Iterator[Op]:
    schemas = [overload._schema for overload in overloads]
    without_out = [schema for schema in schemas if not any(argument.is_out for argument in schema.arguments)]
    has_varargs = inspect.isfunction(function) and without_out and inspect.getfullargspec(function).varargs
    if inspect.isfunction(function) and not has_varargs and (own := parameters_of(function)):
        signatures = [own]
        has_out = any(parameter.name == "out" for parameter in own)
    else:
        signatures = [[parameter_of(argument) for argument in schema.arguments] for schema in without_out]
        # The out= of a generated overload has no Python binding.
        has_out = any(
            torch.Tag.generated not in overload.tags and any(a.is_out for a in overload._schema.arguments)
            for overload in overloads
        )
    if spelling == "method":
        signatures = [sorted(parameters, key=lambda p: p.name != "self") for parameters in signatures]

    tags = {tag for overload in overloads for tag in overload.tags}
    is_view = any(result.alias_info for schema in without_out for result in schema.returns)
    form = "in-place" if name.endswith("_") else "view" if is_view else "pure"
    # A layer such as attention is random only for some arguments, so that is checked for each call.
    is_random = torch.Tag.nondeterministic_seeded in tags and not name.startswith("F.")
    left_out = why_left_out(name) or (RANDOM if is_random else "" if signatures else NO_SIGNATURE)
    op = Op(name, spelling, form, signatures, left_out, torch.Tag.dynamic_output_shape in tags)
    yield op
    if has_out and spelling == "function" and form != "in-place" and not name.startswith(("F.", "_")):
        yield op._replace(form="out")


def tensor_ops() -> Iterator[Op]:
    in_python = {*torch.functional.__all__, "lobpcg"} - {"broadcast_shapes"}
    layers = {f.__name__ for f in torch.overrides.get_overridable_functions()[torch.nn.functional]}
    for prefix, module, schema_prefix in MODULES:
        for name in dir(module):
            if name.startswith("_") and not name.startswith("_foreach_"):
                continue
            function = vars(module).get(name)
            if not inspect.isroutine(function):
                continue
            overloads = overloads_of(schema_prefix + name) or (
                overloads_of(function.__name__) if prefix else []
            )
            if overloads or name in {"": in_python, "F.": layers}.get(prefix, ()):
                yield from forms_of(prefix + name, "function", function, overloads)
    for name in dir(torch.Tensor):
        method = getattr(torch.Tensor, name)
        if not name.startswith("_") and callable(method) and (overloads := overloads_of(name)):
            yield from forms_of(name, "method", method, overloads)
    only_self = [[Parameter("self", ("tensor",))]]
    yield from (Op(name, "method", "pure", only_self) for name in CASTS)
    yield from (Op(name, spelling, "pure", [], NO_SIGNATURE) for name, spelling in CONSTRUCTORS)
    yield from (Op(name, "attribute", "view", only_self) for name in ATTRIBUTES)
